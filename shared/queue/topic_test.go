package queue_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

func TestATopicFillsEachSubscriberOnce(t *testing.T) {
	onBothTables(t, `{"priority": "body.n"}`, func(t *testing.T, q subject) {
		orders, refunds := q.topic("orders.eu", `{"replaySeconds": 60}`), q.topic("refunds", `{}`)
		result, err := orders.tryPublish("", object(`{"n":0}`))
		require.NoError(t, err)
		require.Equal(t, new(0), result.Subscribers)

		q.subscribe("orders.eu", `{"filter": "body.n == 1"}`).subscribe("orders.*", `{"filter": "body.n <= 2"}`).subscribe("refunds", ``)
		paused := q.queue("paused", `{"active": false}`).subscribe("orders.eu", `{}`)
		q.queue("unrelated", `{}`).subscribe("other.*", `{}`)
		for range 2 {
			result, err = orders.cold().tryPublish("k", object(`{"n":1}`), object(`{"n":2}`), object(`{"n":3}`))
			require.NoError(t, err)
			require.Equal(t, new(2), result.Subscribers)
		}
		refunds.publish(later(5, "delayed"))

		subscribers, err := q.engine.Subscribers(q.ctx, orders.ref)
		require.NoError(t, err)
		require.Len(t, subscribers, 3)
		require.Equal(t, wire.Subscription{Topic: "orders.eu", Queue: "paused", Project: "default", Pending: new(int64(3))}, subscribers[0])
		require.EqualValues(t, 3, paused.purge(""))
		require.Equal(t, []string{`{"n":2}`, `{"n":1}`}, q.drain())
		q.requireCounts(0, 0, 1)
		status := orders.status()
		require.Equal(t, []int64{4, 4, 0}, []int64{status.Published, status.Consumed, status.Pending})
		require.Len(t, orders.replay(wire.ReplayRequest{}), 4)
	})
}

func TestEverySubscriberGetsItOnceAfterACrash(t *testing.T) {
	atEveryCrash(t, `{}`, func(q, crasher subject) {
		topic := q.topic("t", `{}`)
		other := q.subscribe("t", `{}`).queue("other", `{"ordered": true}`).subscribe("t", `{}`)
		_, _ = crasher.at(topic.ref).tryPublish("", texts("a", "b")...)
		var want []string
		if topic.status().Published > 0 {
			want = []string{"a", "b"}
		}
		q.queue("too-late", `{}`).subscribe("t", `{}`)
		got := q.drain()
		q.wait(30)
		q.maintain()
		require.Equal(q.t, want, append(got, q.drain()...))
		require.Equal(q.t, want, other.drain())
		q.named("too-late").requireCounts(0, 0, 0)
		topic.requireCounts(0, 0, 0)
	})
}

func TestATopicRefusesWhileAnyLimitIsReached(t *testing.T) {
	onBothTables(t, `{"capacity": 2}`, func(t *testing.T, q subject) {
		topic := q.topic("t", `{"capacity": 3}`)
		roomy := q.subscribe("t", `{"filter": "body != 'skip'"}`).queue("roomy", `{}`).subscribe("t", `{}`)
		topic.publish(texts("a", "b")...)
		_, err := topic.tryPublish("", text("c"))
		require.ErrorIs(t, err, problem.QueueFull)
		require.ErrorContains(t, err, "subscriber q ")
		topic.publish(text("skip"))
		q.drain()
		_, err = topic.tryPublish("", text("c"))
		require.ErrorContains(t, err, "subscriber roomy ")
		require.Equal(t, []string{"a", "b", "skip"}, roomy.drain())
		q.requireCounts(0, 0, 0)
	})
}

func TestSubscriptionsEndWithEitherSide(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		topic := q.topic("t", `{}`)
		q.subscribe("t", `{"filter": "true"}`).subscribe("t", `{}`).subscribe("t*", `{}`)
		subscription, err := q.engine.Subscription(q.ctx, topic.ref, q.ref)
		require.NoError(t, err)
		require.Equal(t, "true", subscription.Filter, "a setting left out keeps its value")
		topic.put(`{"team": "edited"}`).publish(text("a"))
		require.ErrorIs(t, q.engine.Delete(q.ctx, topic.ref, false), problem.NotEmpty)
		require.Equal(t, []string{"a"}, q.drain())

		require.NoError(t, q.engine.Delete(q.ctx, q.ref, false))
		q.put(`{}`)
		topic.publish(text("b"))
		q.requireCounts(0, 0, 0)
		require.ErrorIs(t, q.engine.Unsubscribe(q.ctx, topic.ref, q.ref), problem.NotFound)
		q.subscribe("t", `{}`)
		require.NoError(t, q.engine.Delete(q.ctx, topic.ref, true))
		require.NoError(t, q.engine.Delete(q.ctx, q.ref, false))
		q.letRetentionFinish()
		require.Len(t, q.rows(), 1, "only retention's place-marker is left")
	})
}
