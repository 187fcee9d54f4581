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
