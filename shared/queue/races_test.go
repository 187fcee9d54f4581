package queue_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

// These are the races of docs/architecture.md, in its order.

const pageSlots = 26

func TestRaceAStalePublisherCannotReviveAnErasedPage(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		q.publishSingly(numbers(0, pageSlots-1)...)
		// Each stands before a write to a page that is then finished and erased.
		appender := q.frozenBefore("update", "p:", func() {
			turner := q.frozenBefore("put", "p:", func() {
				q.publishSingly(numbers(0, 2*pageSlots)...)
				q.drain()
				q.wait(600)
				q.maintain()
			})
			turner.publish(text("fills the page"))
		})
		_, err := appender.tryPublish("", text("stale"))
		require.ErrorIs(t, err, problem.Unavailable, "it must not answer as if the message were stored")
		q.publish(text("a"))
		require.Equal(t, []string{"a"}, q.cold().drain())
		q.letRetentionFinish()
		require.Empty(t, q.leftovers())
	})
}

func TestRaceAWarmInstanceSeesAPurgeOrADeletion(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		for _, key := range []string{"", "k"} {
			q.publish(texts("leased", "waiting")...)
			leased := q.lease(1)
			q.cold().purge("")
			q.publishAs(key, text("after the purge"))
			require.Equal(t, []wire.Verdict{wire.Gone}, q.ack(leased...))
			q.maintain()
			leased = q.lease(9)
			require.Equal(t, []string{"after the purge"}, bodies(leased))

			require.NoError(t, q.cold().engine.Delete(q.ctx, q.ref, true))
			q.cold().put(`{}`)
			q.publishAs(key+key, text("in the new queue"))
			require.Equal(t, []wire.Verdict{wire.Gone}, q.ack(leased...))
			require.Equal(t, []string{"in the new queue"}, q.cold().drain())
		}
		require.NoError(t, q.cold().engine.Delete(q.ctx, q.ref, true))
		_, err := q.tryPublish("", text("nowhere"))
		require.ErrorIs(t, err, problem.QueueNotFound)
	})
}

func TestRaceAnAppendSentTwiceLandsOnce(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		q.publish(text("first"))
		q.once("update", "p:", func(w write) error {
			require.NoError(t, w.send())
			q.publishSingly(numbers(0, pageSlots)...)
			return w.send()
		}).publish(text("once"))
		require.Equal(t, slices.Concat([]string{"first", "once"}, numbers(0, pageSlots)), q.drain())
	})
}

func TestRaceRetriesThatOverlapAgreeOnOnePlace(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		q.publish(text("first"))
		var retried []string
		ids := q.frozenBefore("update", "p:", func() {
			q.publishSingly(numbers(0, 5*pageSlots)...)
			retried = q.put(`{"priority": "3"}`).publishAs("k", text("once"))
			q.put(`{"priority": null}`).publishSingly(numbers(0, pageSlots)...)
		}).publishAs("k", text("once"))
		require.Equal(t, retried, ids)
		require.Equal(t, slices.Concat([]string{"first"}, numbers(0, 5*pageSlots), []string{"once"}, numbers(0, pageSlots)), q.drain())
	})
}

func TestRaceTheCollectorNeverTakesABodyThatIsThenAppended(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		q.publish(text("keeps the page open"))
		_, err := q.frozenBefore("update", "p:", func() {
			q.wait(2 * 3600)
			report, err := q.engine.Maintain(q.ctx)
			require.NoError(t, err)
			require.Equal(t, 1, report.OrphansErased)
		}).tryPublish("", text("late"))
		require.Error(t, err)
		q.requireCounts(1, 0, 0)
		require.Equal(t, []string{"keeps the page open"}, q.drain())
	})
}

func TestRaceAClaimSentTwiceStrandsNothing(t *testing.T) {
	onBothTables(t, `{"leaseSeconds": 10}`, func(t *testing.T, q subject) {
		twice := func(w write) error {
			require.NoError(t, w.send())
			return w.send()
		}
		q.publish(texts("a", "b", "c", "d")...)
		require.Equal(t, []string{"a", "b"}, bodies(q.once("update", "p:", twice).lease(2)))
		q.requireCounts(2, 2, 0)
		q.wait(10)
		takenOver := q.once("update", "p:", twice).lease(1)
		require.Equal(t, []string{"a"}, bodies(takenOver))
		q.requireCounts(3, 1, 0)
		q.once("update", "p:", twice).settle(wire.OutcomeCancel, nil, takenOver...)
		q.requireCounts(3, 0, 1)
	})
}

func TestRaceATakeoverLosesToAnAckOrAnExtension(t *testing.T) {
	onBothTables(t, `{"leaseSeconds": 10}`, func(t *testing.T, q subject) {
		q.publish(texts("a", "b", "c")...)
		leased := q.lease(3)
		q.wait(10)
		taker := q.frozenBefore("update", "p:", func() {
			q.done(leased[0])
			q.settle(wire.OutcomeExtend, nil, leased[1])
		})
		require.Equal(t, []string{"c"}, bodies(taker.lease(3)))
	})
}

func TestRaceASweeperDoesNotRaiseTheBoundOverANewHold(t *testing.T) {
	onBothTables(t, `{"leaseSeconds": 10}`, func(t *testing.T, q subject) {
		q.publishSingly(numbers(0, 2*pageSlots)...)
		q.done(q.lease(pageSlots - 1)...)
		q.wait(10)
		q.frozenBefore("update", "p:", func() { require.Len(t, q.lease(1000), pageSlots+1) }).maintain()
		q.wait(10)
		require.Equal(t, numbers(pageSlots-1, 2*pageSlots), q.cold().drain())
	})
}

func largestPage(q subject) (bytes int) {
	for _, row := range q.rows() {
		if strings.HasPrefix(row.Key.PK, "p:") {
			bytes = max(bytes, table.ItemBytes(row.Key, row.Item))
		}
	}
	return bytes
}

func TestRaceManyHoldsDoNotGrowAPage(t *testing.T) {
	onBothTables(t, `{"leaseSeconds": 10}`, func(t *testing.T, q subject) {
		const count = 130
		q.publish(texts(numbers(0, count)...)...)
		leaseSingly := func() (leased []wire.Message) {
			for range count {
				leased = append(leased, q.lease(1)...)
			}
			require.ElementsMatch(t, numbers(0, count), bodies(leased))
			require.LessOrEqual(t, largestPage(q), 1024)
			q.requireCounts(0, count, 0)
			return leased
		}
		leaseSingly()
		q.wait(10)
		require.Len(t, q.lease(count), count)
		q.wait(10)
		for i, m := range leaseSingly() {
			q.settle(wire.OutcomeCancel, new(i%5), m)
		}
		require.LessOrEqual(t, largestPage(q), 1024)
		q.wait(5)
		require.ElementsMatch(t, numbers(0, count), q.drain())
		q.letRetentionFinish()
		require.Empty(t, q.leftovers())
	})
}

func TestAHandOverToASheetSurvivesACrash(t *testing.T) {
	atEveryCrash(t, `{"leaseSeconds": 10}`, func(q, crasher subject) {
		q.publish(texts(numbers(0, 50)...)...)
		var leased []wire.Message
		for range 19 {
			leased = append(leased, q.lease(1)...)
		}
		_, _ = crasher.engine.Lease(q.ctx, q.ref, wire.LeaseRequest{})
		require.EqualValues(q.t, 50, q.status().Pending)
		q.done(leased[:10]...)
		q.wait(10)
		require.ElementsMatch(q.t, numbers(10, 50), q.drain())
		q.letRetentionFinish()
		require.Empty(q.t, q.leftovers())
	})
}

func TestRaceALateAckDoesNotSucceedOnADeadLetter(t *testing.T) {
	onBothTables(t, `{"leaseSeconds": 10, "maxDeliveries": 1}`, func(t *testing.T, q subject) {
		q.publish(text("a"))
		leased := q.lease(1)
		q.wait(10)
		q.frozenBefore("put", "s:", func() { require.Equal(t, []wire.Verdict{wire.Lost}, q.ack(leased...)) }).maintain()
		require.Equal(t, []wire.Verdict{wire.Gone}, q.ack(leased...))
		require.Equal(t, []string{"a"}, q.dead().drain())
		require.Zero(t, q.status().Consumed)
	})
}

func TestRaceARefusalComesBeforeTheFirstCommit(t *testing.T) {
	onBothTables(t, `{"capacity": 2}`, func(t *testing.T, q subject) {
		_, err := q.tryPublish("big", text("a"), urgent(1, "b"), later(1, "c"))
		require.ErrorIs(t, err, problem.QueueFull)
		require.Empty(t, q.leftovers())
		admitted := []wire.Outgoing{text("a"), urgent(1, "b")}
		_, err = q.once("update", "p:", func(write) error { return errCrash }).tryPublish("k", admitted...)
		require.ErrorIs(t, err, errCrash)
		q.publish(text("fills it"))
		q.publishAs("k", admitted...)
		require.ElementsMatch(t, []string{"a", "b", "fills it"}, q.drain())
	})
}

func TestRaceAPublishIsNotLostToADeletionWithoutForce(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		deleter := q.frozenBefore("update", "q:default/queue/q", func() { q.publish(text("a")) })
		require.ErrorIs(t, deleter.engine.Delete(q.ctx, q.ref, false), problem.NotEmpty)
		require.Equal(t, []string{"a"}, q.drain())
	})
}
