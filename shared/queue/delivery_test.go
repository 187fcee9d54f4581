package queue_test

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

func TestHighestPriorityGoesFirstAndRetriesKeepIt(t *testing.T) {
	onBothTables(t, `{"priority": "body.tier * 2"}`, func(t *testing.T, q subject) {
		own := object(`{"tier":100}`)
		own.Priority = new(3)
		q.publish(text("fails"), object(`{"tier":1}`), own, object(`{"tier":2}`), object(`{"tier":1,"n":2}`))
		first := q.lease(1)
		q.settle(wire.OutcomeCancel, new(0), first...)
		q.publish(urgent(255, "top"))
		leased := q.lease(10)
		require.Equal(t, []string{"top", `{"tier":2}`, `{"tier":100}`, `{"tier":1}`, `{"tier":1,"n":2}`, "fails"}, bodies(leased))
		require.Equal(t, 4, leased[1].Priority)
	})
}

func TestEveryPriorityAtOnce(t *testing.T) {
	q := inMemory(t, `{}`)
	var messages []wire.Outgoing
	for p := range wire.MaxPriority + 1 {
		messages = append(messages, urgent(p, strconv.Itoa(p)))
	}
	q.publish(messages...)
	want := numbers(0, wire.MaxPriority+1)
	slices.Reverse(want)
	require.Equal(t, want, q.drain())
	q.letRetentionFinish()
	require.Equal(t, 1, q.cost(func(q subject) { q.cold().lease(1) }).Calls, "lanes that went quiet cost nothing")
}

func TestDelays(t *testing.T) {
	onBothTables(t, `{"delaySeconds": 60, "leaseSeconds": 300}`, func(t *testing.T, q subject) {
		q.publish(later(6*3600, "six hours"), text("default"), later(0, "now"))
		require.Equal(t, []string{"now"}, q.drain())
		q.requireCounts(0, 0, 2)
		q.wait(60)
		require.Zero(t, q.status().OldestWaitingSeconds)
		require.Equal(t, []string{"default"}, q.drain())
		q.wait(6*3600 - 61)
		require.Empty(t, q.drain())
		q.wait(1)
		require.Equal(t, 1, q.lease(1)[0].Deliveries)
	})
}

func TestEachMessageOfAPublishCanHaveItsOwnDelay(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		var messages []wire.Outgoing
		for n := 200; n > 0; n-- {
			messages = append(messages, later(n, strconv.Itoa(n)))
		}
		q.publishAs("k", messages...)
		for n := 1; n <= 200; n += 50 {
			q.wait(50)
			require.ElementsMatch(t, numbers(n, n+50), q.drain())
		}
	})
}

func TestAFilterLeavesTheRestInOrder(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		var rest, matching []string
		for n := range 3 * pageSlots {
			m := object(`{"n":%d,"pad":"x"}`, n)
			if q.publish(m); n%5 == 0 || n/pageSlots == 1 {
				matching = append(matching, fmt.Sprintf(`{"n":%d}`, n))
			} else {
				rest = append(rest, string(m.Body))
			}
		}
		request := wire.LeaseRequest{Max: 1000, Filter: "body.n % 5 == 0 || body.n >= 26 && body.n < 52", Select: []string{"n"}}
		leased := q.leaseWith(request)
		require.Equal(t, matching, bodies(leased))
		q.settle(wire.OutcomeRelease, nil, leased[0])
		require.Empty(t, q.leaseWith(wire.LeaseRequest{Filter: "body.n < 0"}))
		require.Equal(t, matching[:1], bodies(q.leaseWith(request)))
		q.done(leased[1:]...)
		q.requireCounts(int64(len(rest)), 1, 0)
		q.wait(69)
		q.maintain()
		others := q.cold().lease(1000)
		require.Equal(t, rest, bodies(others))
		require.False(t, slices.ContainsFunc(others, func(m wire.Message) bool { return m.Deliveries != 1 }))
	})
}

func TestAMatchBehindManyMissesIsReached(t *testing.T) {
	q := inMemory(t, `{}`)
	for range 100 {
		q.publish(slices.Repeat([]wire.Outgoing{object(`{"hit":false}`)}, 1000)...)
	}
	q.publish(object(`{"hit":true}`))
	request := wire.LeaseRequest{Filter: "body.hit"}
	for calls := 1; ; calls++ {
		result, err := q.cold().engine.Lease(q.ctx, q.ref, request)
		require.NoError(t, err)
		if request.Cursor = result.Cursor; len(result.Messages) > 0 {
			require.Greater(t, calls, 1, "each call does bounded work")
			require.Empty(t, result.Cursor)
			break
		}
		require.NotEmpty(t, result.Cursor)
		_, err = q.engine.Lease(q.ctx, q.ref, wire.LeaseRequest{Filter: "!body.hit", Cursor: result.Cursor})
		require.ErrorIs(t, err, problem.InvalidCursor)
	}
	q.requireCounts(100_000, 1, 0)
	q.publish(object(`{"hit":true}`))
	require.Len(t, q.leaseWith(wire.LeaseRequest{Filter: "body.hit", WaitSeconds: 1}), 1, "a poll goes on by itself")
}

func TestABadFilterIsRefused(t *testing.T) {
	q := inMemory(t, `{}`)
	_, err := q.engine.Lease(q.ctx, q.ref, wire.LeaseRequest{Filter: "body.n >"})
	require.ErrorIs(t, err, problem.InvalidExpression)
	require.ErrorIs(t, q.tryPut(`{"priority": "body.("}`), problem.InvalidExpression)
}

func TestAConsumerHoldsAtMostItsBacklog(t *testing.T) {
	onBothTables(t, `{"maxBacklog": 5}`, func(t *testing.T, q subject) {
		q.publish(texts(numbers(0, 100)...)...)
		as := func(consumer string, own int) []wire.Message {
			return q.cold().leaseWith(wire.LeaseRequest{Max: 100, Consumer: consumer, MaxBacklog: own})
		}
		held := as("a", 9)
		require.Len(t, held, 5)
		require.Len(t, as("b", 2), 2)
		require.Empty(t, as("a", 0))
		q.put(`{"maxBacklog": 3}`)
		q.done(held[0])
		q.settle(wire.OutcomeCancel, new(999), held[1])
		q.settle(wire.OutcomeExtend, new(999), held[2])
		require.Empty(t, as("a", 0))
		q.done(held[3])
		require.Len(t, as("a", 0), 1)
		q.wait(70)
		require.Len(t, as("a", 0), 2, "only the extended one is still held")
		q.purge("")
		q.publish(texts(numbers(0, 9)...)...)
		require.Len(t, as("a", 0), 3)
	})
}

func TestConcurrentLeasesShareOneBacklog(t *testing.T) {
	onBothTables(t, `{"maxBacklog": 7}`, func(t *testing.T, q subject) {
		q.publish(texts(numbers(0, 100)...)...)
		var group sync.WaitGroup
		for range 12 {
			group.Go(func() {
				_, err := q.cold().engine.Lease(q.ctx, q.ref, wire.LeaseRequest{Max: 2})
				assert.NoError(t, err)
			})
		}
		group.Wait()
		q.requireCounts(93, 7, 0)
	})
}

func TestAtMostOnceNeverDeliversAgain(t *testing.T) {
	onBothTables(t, `{"delivery": "at-most-once"}`, func(t *testing.T, q subject) {
		q.publish(text("a"), text("b"), later(1, "c"))
		q.wait(1)
		leased := q.lease(3)
		require.Len(t, leased, 3)
		q.requireCounts(0, 0, 0)
		q.done(leased[0])
		require.Equal(t, []wire.Verdict{wire.Gone}, q.ackWith(wire.AckRequest{Outcome: wire.OutcomeCancel}, leased[1]))
		q.wait(1000)
		require.Empty(t, q.lease(3))
	})
}

var barrier = wire.Outgoing{Body: text("barrier").Body, Barrier: true}

func TestABarrierWaitsForAllBeforeItAndHoldsBackAllAfterIt(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		q.publishSingly(numbers(0, pageSlots+2)...)
		q.publishAs("k", text("before"), barrier, text("after"), barrier)
		before := q.lease(1000)
		require.Len(t, before, pageSlots+3)
		q.done(before[1:]...)
		require.Empty(t, q.lease(9))
		require.Empty(t, q.leaseWith(wire.LeaseRequest{Filter: `body == "after"`}))
		q.requireCounts(3, 1, 0)
		q.done(before[0])
		leased := q.cold().lease(9)
		require.Equal(t, []string{"barrier"}, bodies(leased))
		q.settle(wire.OutcomeCancel, new(5), leased...)
		require.Empty(t, q.lease(9))
		q.wait(5)
		for _, want := range []string{"barrier", "after", "barrier"} {
			leased = q.lease(9)
			require.Equal(t, []string{want}, bodies(leased))
			q.done(leased...)
		}
		q.publish(urgent(1, "allowed again"))
	})
}

func TestABarrierIsRefusedWhereItCannotHold(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		for i, settings := range []string{`{"ordered": true}`, `{"children": 2}`, `{"priority": "1"}`, `{"delaySeconds": 1}`, `{"delivery": "at-most-once"}`} {
			_, err := q.queue("x"+strconv.Itoa(i), settings).tryPublish("", barrier)
			require.ErrorContains(t, err, "barrier cannot hold")
		}
		_, err := q.tryPublish("", barrier, urgent(1, ""))
		require.ErrorIs(t, err, problem.InvalidRequest)
		q.publish(urgent(1, "a"))
		_, err = q.tryPublish("", barrier)
		require.ErrorIs(t, err, problem.Conflict)
		q.drain()
		q.cold().publish(barrier)
		for _, passing := range []wire.Outgoing{urgent(1, ""), later(1, "")} {
			_, err = q.tryPublish("", passing)
			require.ErrorIs(t, err, problem.Conflict)
		}
		require.ErrorIs(t, q.tryPut(`{"priority": "1"}`), problem.Conflict)
		require.Equal(t, []string{"barrier"}, q.drain())
	})
}

func TestAnAckWakesAPollThatItsBacklogHeldBack(t *testing.T) {
	onBothTables(t, `{"maxBacklog":1}`, func(t *testing.T, q subject) {
		q.publish(texts("a", "b")...)
		held := q.lease(1)
		answer := q.poll(q.ctx)
		q.done(held...)
		require.Equal(t, []string{"b"}, <-answer, "the clock has not moved")
	})
}
