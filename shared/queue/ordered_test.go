package queue_test

import (
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/queue"
	"github.com/sluice/sluice/shared/wire"
)

func TestAPublishDoesNotUnlockABusyKey(t *testing.T) {
	onBothTables(t, `{"ordered": true}`, func(t *testing.T, q subject) {
		q.publish(keyed("g", "a"))
		leased := q.lease(9)
		q.publish(keyed("g", "b"), keyed("h", "x"))
		require.Equal(t, []string{"x"}, q.cold().drain())
		q.requireCounts(1, 1, 0)
		q.done(leased...)
		require.Equal(t, []string{"b"}, q.drain())
	})
}

func TestAKeyKeepsItsOrderAfterALapse(t *testing.T) {
	onBothTables(t, `{"ordered": true}`, func(t *testing.T, q subject) {
		q.publish(keyed("g", "a"), keyed("g", "b"), keyed("g", "c"))
		old := q.lease(3)
		q.wait(70)
		first := q.lease(1)
		require.Equal(t, []wire.Verdict{wire.Lost}, q.ack(old[1]), "the old holder must not go on with b")
		q.wait(70)
		leased := q.lease(3)
		require.Equal(t, []string{"a", "a", "b", "c"}, bodies(append(first, leased...)))
		require.Equal(t, []int{3, 1, 1}, []int{leased[0].Deliveries, leased[1].Deliveries, leased[2].Deliveries})
	})
}

func TestADelayedTailDoesNotBlockAReadyHead(t *testing.T) {
	onBothTables(t, `{"ordered": true, "delaySeconds": 5}`, func(t *testing.T, q subject) {
		q.publish(keyed("g", "a"))
		q.wait(6)
		q.publish(keyed("g", "b"))
		q.wait(1)
		require.Equal(t, []string{"a"}, q.drain())
		q.wait(4)
		require.Equal(t, []string{"b"}, q.drain())
	})
}

func TestAPoisonMessageDoesNotTakeItsFollowersDown(t *testing.T) {
	for name, fail := range map[string]func(subject, []wire.Message){
		"cancelled": func(q subject, leased []wire.Message) { q.settle(wire.OutcomeCancel, nil, leased...) },
		"lapsed":    func(subject, []wire.Message) {},
	} {
		t.Run(name, func(t *testing.T) {
			onBothTables(t, `{"ordered": true, "maxDeliveries": 3}`, func(t *testing.T, q subject) {
				q.publish(keyed("g", "poison"), keyed("g", "fine"))
				for range 3 {
					leased := q.lease(9)
					require.Equal(t, []string{"poison", "fine"}, bodies(leased))
					fail(q, leased)
					q.wait(70)
				}
				leased := q.lease(9)
				require.Equal(t, []string{"fine"}, bodies(leased))
				require.Equal(t, 1, leased[0].Deliveries)
				require.Equal(t, []string{"poison"}, q.dead().drain())
			})
		})
	}
}

func TestAStuckKeyWithManyPagesBlocksNoOther(t *testing.T) {
	onBothTables(t, `{"ordered": true}`, func(t *testing.T, q subject) {
		var ids []string
		for _, body := range numbers(0, 3*pageSlots) {
			ids = append(ids, q.publish(keyed("stuck", body))...)
		}
		q.settle(wire.OutcomeCancel, new(600), q.lease(1)...)
		q.publish(keyed("free", "x"))
		require.Equal(t, []string{"x"}, q.drain())
		q.requireCounts(3*pageSlots-1, 0, 1)
		require.Equal(t, numbers(0, 3*pageSlots), bodies(q.browse(wire.BrowseRequest{Paging: wire.Paging{Limit: 7}})))
		q.wait(600)
		require.Equal(t, numbers(0, 3*pageSlots), q.drain())
		q.letRetentionFinish()
		require.Empty(t, q.leftovers())
		ids = append(ids, q.publish(keyed("stuck", "again"))...)
		require.Equal(t, []string{"again"}, q.drain())
		for i := 1; i < len(ids); i++ {
			earlier, _ := queue.Sequence(ids[i-1])
			next, _ := queue.Sequence(ids[i])
			require.Negative(t, earlier.Cmp(next))
		}
		require.EqualValues(t, 3*pageSlots+2, q.status().Consumed)
	})
}

func TestAKeysNextPageOpensAfterACrash(t *testing.T) {
	atEveryCrash(t, `{"ordered": true}`, func(q, crasher subject) {
		for _, body := range numbers(0, pageSlots+1) {
			q.publish(keyed("g", body))
		}
		_, _ = crasher.engine.Ack(q.ctx, q.ref, wire.AckRequest{Receipts: receipts(q.lease(1000))})
		q.wait(70)
		q.maintain()
		require.Contains(q.t, q.drain(), strconv.Itoa(pageSlots))
	})
}

func TestKeysRunInParallelAndEachInOrder(t *testing.T) {
	onBothTables(t, `{"ordered": true}`, func(t *testing.T, q subject) {
		const keys, each = 6, 30
		for _, body := range numbers(0, each) {
			var messages []wire.Outgoing
			for _, key := range numbers(0, keys) {
				messages = append(messages, keyed(key, body))
			}
			q.publish(messages...)
		}
		var mu sync.Mutex
		got := map[string][]string{}
		work := func() {
			for worker := q.cold(); ; {
				leased, err := worker.engine.Lease(q.ctx, q.ref, wire.LeaseRequest{Max: 7})
				if !assert.NoError(t, err) || len(leased.Messages) == 0 {
					return
				}
				mu.Lock()
				for i, body := range bodies(leased.Messages) {
					got[leased.Messages[i].Key] = append(got[leased.Messages[i].Key], body)
				}
				mu.Unlock()
				_, err = worker.engine.Ack(q.ctx, q.ref, wire.AckRequest{Receipts: receipts(leased.Messages)})
				assert.NoError(t, err)
			}
		}
		var group sync.WaitGroup
		for range 4 {
			group.Go(work)
		}
		group.Wait()
		work()
		for _, key := range numbers(0, keys) {
			require.Equal(t, numbers(0, each), got[key])
		}
	})
}

func TestAnOrderedQueueRefusesWhatWouldBreakOrder(t *testing.T) {
	q := inMemory(t, `{"ordered": true}`)
	one := wire.JSON(`1`)
	for _, m := range []wire.Outgoing{{Body: one}, {Body: one, Key: "g", Priority: new(1)}, {Body: one, Key: "g", DelaySeconds: new(1)}} {
		_, err := q.tryPublish("", m)
		require.ErrorIs(t, err, problem.InvalidRequest)
	}
	q.publish(wire.Outgoing{Body: one, Key: "g", Priority: new(0), DelaySeconds: new(0)})
	_, err := q.engine.Lease(q.ctx, q.ref, wire.LeaseRequest{Filter: "true"})
	require.ErrorIs(t, err, problem.InvalidRequest)
	require.ErrorIs(t, q.tryPut(`{"ordered": false}`), problem.NotEmpty)
	require.ErrorIs(t, q.tryPut(`{"children": 2}`), problem.NotEmpty)
	require.EqualValues(t, 1, q.purge(""))
	q.put(`{"ordered": false}`).letRetentionFinish()
	require.Empty(t, q.leftovers())
}

func TestALeaseTakesAHundredOfAKeyAndNoMore(t *testing.T) {
	q := inMemory(t, `{"ordered": true}`)
	var messages []wire.Outgoing
	for _, body := range numbers(0, 101) {
		messages = append(messages, keyed("k", body))
	}
	q.publish(messages...)
	leased := q.lease(wire.MaxBatch)
	require.Equal(t, numbers(0, 100), bodies(leased))
	q.done(leased...)
	require.Equal(t, numbers(100, 101), q.drain())
}
