package queue_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/wire"
)

func deduplicated(bodies []string) []wire.Outgoing {
	messages := texts(bodies...)
	for i := range messages {
		messages[i].DedupID = bodies[i]
	}
	return messages
}

func TestABatchWithDedupIDsSharesItsAppends(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		const count = 150
		var ids []string
		first := q.cost(func(q subject) { ids = q.publish(deduplicated(numbers(0, count))...) })
		require.Less(t, first.Calls, count*3/2, "a put each, and few appends")

		result, err := q.cold().tryPublish("", deduplicated(numbers(count-40, count+40))...)
		require.NoError(t, err)
		require.Equal(t, 40, result.Duplicates)
		require.Equal(t, ids[count-40:], result.IDs[:40])

		leased := q.lease(wire.MaxBatch)
		require.Equal(t, numbers(0, count+40), bodies(leased))
		for i, id := range append(ids, result.IDs[40:]...) {
			require.Equal(t, id, leased[i].ID)
		}
	})
}

func TestABatchWithDedupIDsIsFinishedInOrderAfterAnyCrash(t *testing.T) {
	atEveryCrash(t, `{}`, func(q, crasher subject) {
		messages := deduplicated(numbers(0, 30))
		_, _ = crasher.tryPublish("", messages...)
		q.publish(messages...)
		require.Equal(q.t, numbers(0, 30), q.drain())
	})
}

func TestDedupIDsShareTheirWritesInEveryKindOfLane(t *testing.T) {
	const count, subscribers = 130, 10
	messages := deduplicated(numbers(0, count))
	for i := range messages {
		messages[i].Key = "k"
	}
	for settings, callsEach := range map[string]float64{`{"delaySeconds": 1}`: 1.5, `{"ordered": true}`: 3.7} {
		t.Run(settings, func(t *testing.T) {
			onBothTables(t, settings, func(t *testing.T, q subject) {
				require.Less(t, float64(q.cost(func(q subject) { q.publish(messages...) }).Calls)/count, callsEach)
				q.wait(1)
				require.Equal(t, numbers(0, count), q.drain())
				require.EqualValues(t, count, q.status().Consumed)
			})
		})
	}
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		topic := q.topic("news", `{}`)
		for _, name := range numbers(0, subscribers) {
			q.queue("s"+name, `{}`).subscribe("news", `{}`)
		}
		require.Less(t, topic.cost(func(topic subject) { topic.publish(messages...) }).Calls, count*subscribers/2)
		require.Equal(t, numbers(0, count), q.named("s3").drain())
	})
}

func TestATopicsBatchWithDedupIDsReachesEachSubscriberOnceAfterAnyCrash(t *testing.T) {
	for name, finish := range map[string]func(subject){"by the retry": func(subject) {}, "by retention": func(q subject) { q.wait(40); q.maintain() }} {
		t.Run(name, func(t *testing.T) {
			atEveryCrash(t, `{}`, func(q, crasher subject) {
				topic, messages := q.topic("news", `{}`), deduplicated(numbers(0, 21))
				q.subscribe("news", `{}`)
				some := q.queue("some", `{}`).subscribe("news", `{"filter": "body.endsWith('0')"}`)
				_, _ = crasher.at(topic.ref).tryPublish("", messages...)
				finish(q)
				topic.publish(messages...)
				require.Equal(q.t, numbers(0, 21), q.drain())
				require.Equal(q.t, []string{"0", "10", "20"}, some.drain())
				require.Zero(q.t, topic.status().Pending)
			})
		})
	}
}
