package queue_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

func TestLeasesGoInPublishOrderAcrossPages(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		require.Equal(t, []wire.Message{}, q.lease(1))
		q.publishSingly(numbers(0, 60)...)
		q.publish(texts(numbers(60, 200)...)...)
		var got []string
		for size := 1; len(got) < 200; size++ {
			leased := q.cold().lease(size)
			require.Len(t, leased, min(size, 200-len(got)))
			got = append(got, bodies(leased)...)
			q.requireCounts(int64(200-len(got)), int64(len(got)), 0)
		}
		require.Equal(t, numbers(0, 200), got)
	})
}

func TestALapsedLeaseComesBackFirstAndOnlyTheNewReceiptCounts(t *testing.T) {
	onBothTables(t, `{"leaseSeconds": 10}`, func(t *testing.T, q subject) {
		q.publish(texts("a", "b", "c", "d")...)
		old := q.lease(3)
		q.wait(9)
		q.requireCounts(1, 3, 0)
		q.wait(1)
		q.requireCounts(4, 0, 0)
		again := q.cold().lease(2)
		require.Equal(t, []string{"a", "b"}, bodies(again))
		require.Equal(t, 2, again[0].Deliveries)
		require.Equal(t, []wire.Verdict{wire.Lost, wire.Lost, wire.OK}, q.ack(old...), "nobody has taken c over")
		require.Equal(t, []wire.Verdict{wire.Lost}, q.ackWith(wire.AckRequest{Outcome: wire.OutcomeExtend}, old[0]))
		q.done(again...)
		require.Equal(t, []wire.Verdict{wire.Gone, wire.Gone, wire.Gone, wire.Gone}, q.ack(old[0], old[2], again[0], again[1]))
		require.Equal(t, []string{"d"}, q.drain())
	})
}

func TestAnExtensionKeepsTheReceipt(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		q.publish(texts("a", "b", "c")...)
		leased := q.leaseWith(wire.LeaseRequest{Max: 3, LeaseSeconds: 2})
		q.wait(1)
		q.settle(wire.OutcomeExtend, new(5), leased[0], leased[1])
		q.settle(wire.OutcomeExtend, new(6), leased[1])
		q.wait(3)
		require.Equal(t, []string{"c"}, bodies(q.lease(3)))
		require.Equal(t, []wire.Verdict{wire.OK, wire.OK, wire.Lost}, q.ack(leased...))
		q.requireCounts(0, 1, 0)
	})
}

func TestCancelBacksOffByDoubling(t *testing.T) {
	onBothTables(t, `{"backoffSeconds": {"min": 10, "max": 60}}`, func(t *testing.T, q subject) {
		q.publish(text("a"))
		leased := q.lease(1)
		for i, limits := range [][2]int{{10, 10}, {10, 20}, {20, 40}, {30, 60}, {30, 60}} {
			q.settle(wire.OutcomeCancel, nil, leased...)
			require.Equal(t, []wire.Verdict{wire.Lost}, q.ack(leased...))
			q.wait(limits[0] - 1)
			require.Empty(t, q.lease(1))
			q.requireCounts(0, 0, 1)
			q.wait(limits[1] - limits[0] + 1)
			leased = q.lease(1)
			require.Equal(t, i+2, leased[0].Deliveries)
		}
		q.settle(wire.OutcomeCancel, new(0), leased...)
		require.Equal(t, []string{"a"}, q.drain())
	})
}

func TestReleaseSpendsNoDelivery(t *testing.T) {
	onBothTables(t, `{"maxDeliveries": 3}`, func(t *testing.T, q subject) {
		q.publish(texts("a", "b")...)
		for range 5 {
			leased := q.lease(1)
			require.Equal(t, []string{"a"}, bodies(leased))
			require.Equal(t, 1, leased[0].Deliveries)
			q.settle(wire.OutcomeRelease, nil, leased...)
		}
	})
}

func TestManyWorkersSettleTheirPartsOfOneBatchAtOnce(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		q.publish(texts(numbers(0, 50)...)...)
		outcomes := []wire.Outcome{wire.OutcomeDone, wire.OutcomeDone, wire.OutcomeCancel, wire.OutcomeExtend, wire.OutcomeRelease}
		var group sync.WaitGroup
		for i, m := range q.lease(50) {
			group.Go(func() {
				result, err := q.engine.Ack(q.ctx, q.ref, wire.AckRequest{Receipts: []string{m.Receipt}, Outcome: outcomes[i%len(outcomes)]})
				assert.NoError(t, err)
				assert.Equal(t, []wire.Verdict{wire.OK}, result.Results)
			})
		}
		group.Wait()
		q.requireCounts(10, 10, 10)
		require.EqualValues(t, 20, q.status().Consumed)
	})
}

func TestABadReceiptIsRefusedAndChangesNothing(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		other := q.queue("other", `{}`)
		other.publish(text("x"))
		q.publish(text("a"))
		good := q.lease(1)[0].Receipt
		bad := []string{"", "nonsense", other.lease(1)[0].Receipt, good[1:], good + "A", strings.Repeat("A", 100_000)}
		for i := range len(good) {
			bad = append(bad, good[:i]+map[bool]string{true: "B", false: "A"}[good[i] == 'A']+good[i+1:])
		}
		for _, receipt := range bad {
			_, err := q.engine.Ack(q.ctx, q.ref, wire.AckRequest{Receipts: []string{good, receipt}})
			require.ErrorIs(t, err, problem.InvalidReceipt)
			require.ErrorContains(t, err, "receipts[1]")
		}
		q.requireCounts(0, 1, 0)
	})
}

func TestLeaseAndAckLimits(t *testing.T) {
	q := inMemory(t, `{}`)
	q.publish(text("a"))
	most := wire.LeaseRequest{Max: wire.MaxBatch, LeaseSeconds: wire.MaxLeaseSeconds, WaitSeconds: wire.MaxWaitSeconds, MaxBacklog: 100_000}
	for _, over := range []wire.LeaseRequest{
		{Max: most.Max + 1}, {Max: -1}, {LeaseSeconds: most.LeaseSeconds + 1}, {WaitSeconds: most.WaitSeconds + 1}, {WaitSeconds: -1}, {MaxBacklog: most.MaxBacklog + 1},
	} {
		_, err := q.engine.Lease(q.ctx, q.ref, over)
		require.ErrorIs(t, err, problem.InvalidRequest)
	}
	one := receipts(q.leaseWith(most))
	for _, over := range []wire.AckRequest{
		{}, {Receipts: slices.Repeat(one, wire.MaxBatch+1)}, {Receipts: one, Outcome: "nack"}, {Receipts: one, Seconds: new(1)},
		{Receipts: one, Outcome: wire.OutcomeExtend, Seconds: new(wire.MaxLeaseSeconds + 1)},
		{Receipts: one, Outcome: wire.OutcomeCancel, Seconds: new(wire.MaxDelaySeconds + 1)},
	} {
		_, err := q.engine.Ack(q.ctx, q.ref, over)
		refusal, ok := problem.As(err)
		require.True(t, ok)
		require.Less(t, refusal.Status, 500)
	}
	q.requireCounts(0, 1, 0)
	_, err := q.engine.Ack(q.ctx, q.ref, wire.AckRequest{Receipts: slices.Repeat(one, wire.MaxBatch), Outcome: wire.OutcomeCancel, Seconds: new(wire.MaxDelaySeconds)})
	require.NoError(t, err)
	q.requireCounts(0, 0, 1)
}

func TestAnInactiveQueueCollectsButLeasesNothing(t *testing.T) {
	onBothTables(t, `{"active": false}`, func(t *testing.T, q subject) {
		q.publish(text("a"))
		require.Empty(t, q.lease(1))
		q.cold().put(`{"active": true}`)
		require.Equal(t, []string{"a"}, q.drain())
	})
}

// poll starts a long poll, and returns once it is asleep.
func (s subject) poll(ctx context.Context) <-chan []string {
	answer := make(chan []string, 1)
	go func() {
		result, _ := s.engine.Lease(ctx, s.ref, wire.LeaseRequest{WaitSeconds: 20})
		answer <- bodies(result.Messages)
	}()
	s.clock.AwaitTimers(1)
	return answer
}

// runClock lets time pass in step with a poll, until it answers.
func (s subject) runClock(answer <-chan []string) []string {
	for {
		asleep := make(chan struct{})
		go func() {
			s.clock.AwaitTimers(1)
			close(asleep)
		}()
		select {
		case got := <-answer:
			s.clock.After(time.Millisecond) // lets the goroutine above end
			return got
		case <-asleep:
			s.clock.Advance(50 * time.Millisecond)
		}
	}
}

func TestALongPollWakesAtOnceInItsOwnProcess(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		answer := q.poll(q.ctx)
		q.publish(text("a"))
		require.Equal(t, []string{"a"}, <-answer, "the clock has not moved")
	})
}

func TestALongPollFindsWhatOthersPublishAndWhatFallsDue(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		answer := q.poll(q.ctx)
		q.cold().publish(later(7, "a"))
		require.Equal(t, []string{"a"}, q.runClock(answer))
		require.Equal(t, 7*time.Second, q.clock.Now().Sub(start))
	})
}

func TestAnIdleLongPollOnlyReadsAndAtMostTwiceASecond(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		q.publish(text("a"))
		q.drain()
		ctx, meter := table.WithMeter(q.ctx)
		require.Empty(t, q.runClock(q.poll(ctx)))
		require.Equal(t, 20*time.Second, q.clock.Now().Sub(start))
		require.Zero(t, meter.Usage().WriteUnits)
		require.LessOrEqual(t, meter.Usage().Calls, 40)
	})
}

func TestAnAbandonedOrDrainedPollLeasesNothing(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		ctx, hangUp := context.WithCancel(q.ctx)
		answer := q.poll(ctx)
		hangUp()
		require.Empty(t, <-answer)
		answer = q.poll(q.ctx)
		q.engine.Drain()
		require.Empty(t, <-answer)
		q.publish(text("a"))
		q.requireCounts(1, 0, 0)
	})
}

func TestNothingStaysInFlightAfterWorkersCrash(t *testing.T) {
	atEveryCrash(t, `{"leaseSeconds": 10}`, func(q, crasher subject) {
		q.publishSingly(numbers(0, 30)...)
		var acked []string
		for range 2 {
			leased, _ := crasher.engine.Lease(q.ctx, q.ref, wire.LeaseRequest{Max: 15})
			if _, err := crasher.engine.Ack(q.ctx, q.ref, wire.AckRequest{Receipts: receipts(leased.Messages)}); err == nil {
				acked = append(acked, bodies(leased.Messages)...)
			}
		}
		q.wait(10)
		status := q.status()
		require.Zero(q.t, status.InFlight)
		rest := q.drain()
		require.EqualValues(q.t, 30, status.Consumed+int64(len(rest)))
		require.False(q.t, slices.ContainsFunc(rest, func(body string) bool { return slices.Contains(acked, body) }))
		q.letRetentionFinish()
		require.Empty(q.t, q.leftovers())
	})
}

func TestADamagedSegmentIsReportedAndBlocksNothing(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		id := q.publish(text("damaged"))[0]
		for _, row := range q.rows() {
			if strings.HasPrefix(row.Key.PK, "s:") {
				_, err := q.table.Update(q.ctx, row.Key, table.Update{Actions: []table.Action{table.Set("b", table.Bytes([]byte("junk")))}})
				require.NoError(t, err)
			}
		}
		q.publishSingly("a", "b")
		require.Equal(t, []string{"a"}, bodies(q.lease(1)))
		require.Contains(t, q.logs.String(), id)
		q.wait(600)
		require.Equal(t, []string{"a", "b"}, q.drain())
		q.requireCounts(0, 0, 1)
		require.NoError(t, q.engine.DeleteMessage(q.ctx, q.ref, id))
		q.requireCounts(0, 0, 0)
	})
}
