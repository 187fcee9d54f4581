package queue_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/wire"
)

func TestPurgeTakesHiddenMessagesToo(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		q.publish(text("acked"), text("leased"), text("ready"), later(60, "delayed"))
		q.done(q.lease(1)...)
		leased := q.lease(1)
		require.EqualValues(t, 3, q.purge(""))
		q.requireCounts(0, 0, 0)
		require.Equal(t, &wire.PurgeStatus{InProgress: true, Removed: 3, StartedAt: start}, q.status().Purge)
		require.Equal(t, []wire.Verdict{wire.Gone}, q.ack(leased...))
		q.wait(1)
		q.maintain()
		require.Equal(t, &wire.PurgeStatus{Removed: 3, StartedAt: start, FinishedAt: start.Add(time.Second)}, q.status().Purge)
		for _, row := range q.rows() {
			require.Nil(t, row.Item["b"].Bytes(), "a body is left in %v", row.Key)
		}
		q.publish(text("x"))
		q.wait(100)
		require.Equal(t, []string{"x"}, q.drain())
		status := q.status()
		require.Equal(t, []int64{5, 2}, []int64{status.Published, status.Consumed})
	})
}

func TestARetriedPurgeTakesEffectOnce(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		q.publish(text("a"))
		require.EqualValues(t, 1, q.purge("k"))
		q.purge("another")
		q.publish(texts("b", "c")...)
		require.EqualValues(t, 1, q.cold().purge("k"))
		q.once("update", "q:", func(w write) error {
			require.NoError(t, w.send())
			q.publish(text("d"))
			return w.send()
		}).purge("")
		require.Equal(t, []string{"d"}, q.drain())
	})
}

func TestARetriedPublishDoesNotComeBackAfterAPurge(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		ids := q.publishAs("k", text("a"))
		q.purge("")
		require.Equal(t, ids, q.publishAs("k", text("a")))
		q.maintain()
		require.Equal(t, ids, q.publishAs("k", text("a")))
		require.Empty(t, q.drain())
	})
}

func TestErasingResumesAfterACrash(t *testing.T) {
	atEveryCrash(t, `{}`, func(q, crasher subject) {
		q.publish(text("a"), urgent(1, "b"), wire.Outgoing{Data: noise(400 << 10)})
		q.purge("")
		q.publish(text("kept"))
		_, _ = crasher.engine.Maintain(q.ctx)
		q.maintain()
		purge := q.status().Purge
		require.False(q.t, purge.InProgress)
		require.EqualValues(q.t, 3, purge.Removed)
		require.Equal(q.t, []string{"kept"}, q.drain())
		q.letRetentionFinish()
		require.Empty(q.t, q.leftovers())
	})
}

func TestStatusKeepsItsFiguresThroughErasing(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		require.Equal(t, wire.Status{Exact: true}, q.status())
		q.publishSingly(numbers(0, 3*pageSlots)...)
		q.wait(5)
		require.Equal(t, 5.0, q.status().OldestWaitingSeconds)
		leased := q.lease(1000)
		q.done(leased[1:]...)
		q.wait(2)
		q.done(leased[0])
		want := wire.Status{
			Exact: true, Published: 3 * pageSlots, Consumed: 3 * pageSlots, LastMessageID: leased[0].ID,
			LastPublishedAt: start, LastLeasedAt: start.Add(5 * time.Second), LastConsumedAt: start.Add(7 * time.Second),
		}
		require.Equal(t, want, q.status())
		q.letRetentionFinish()
		require.Empty(t, q.leftovers())
		require.Equal(t, want, q.status())
	})
}

func TestRetentionNeverErasesWhatIsUnfinished(t *testing.T) {
	onBothTables(t, `{"maxDeliveries": 0}`, func(t *testing.T, q subject) {
		q.publish(later(wire.MaxDelaySeconds, "delayed"))
		q.publishSingly(numbers(0, 3*pageSlots)...)
		q.done(q.lease(2*pageSlots + 1)[1:]...)
		q.letRetentionFinish()
		q.wait(wire.MaxDelaySeconds)
		q.letRetentionFinish()
		require.ElementsMatch(t, append(numbers(2*pageSlots+1, 3*pageSlots), "0", "delayed"), q.cold().drain())
		q.letRetentionFinish()
		require.Empty(t, q.leftovers())
	})
}
