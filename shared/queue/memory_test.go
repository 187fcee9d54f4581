package queue_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

// batchWatching tells how many parts of segments each batch reads.
type batchWatching struct {
	table.Table
	saw func(parts int)
}

func (b batchWatching) BatchGet(ctx context.Context, keys []table.Key, consistency table.Consistency) ([]table.Item, error) {
	if strings.HasPrefix(keys[0].PK, "s:") {
		b.saw(len(keys))
	}
	return b.Table.BatchGet(ctx, keys, consistency)
}

func TestReadingAheadCountsTheWholePartOfEachStraggler(t *testing.T) {
	const parts, perPart = 80, 32
	q, batch := inMemory(t, `{}`), slices.Repeat(texts(strings.Repeat("x", 3400)), perPart)
	for range parts {
		q.publish(batch...)
		q.done(q.lease(perPart)[1:]...)
	}
	var most int
	reader := q.through(batchWatching{q.table, func(parts int) { most = max(most, parts) }})
	require.Len(t, reader.browse(wire.BrowseRequest{Paging: wire.Paging{Limit: 1000}}), parts)
	require.Positive(t, most)
	require.LessOrEqual(t, most*perPart*len(batch[0].Body), wire.MaxRequestBytes)
}

func TestOnePageOfStragglersIsReadAFewPartsAtATime(t *testing.T) {
	const perPart, perSegment, segments = 8, 256, 3
	q, batch := inMemory(t, `{}`), slices.Repeat(texts(strings.Repeat("x", 15_000)), perSegment)
	for range segments {
		q.publish(batch...)
		for part := range slices.Chunk(q.lease(perSegment), perPart) {
			q.done(part[1:]...)
		}
	}
	var most int
	reader := q.through(batchWatching{q.table, func(parts int) { most = max(most, parts) }})
	require.Len(t, reader.browse(wire.BrowseRequest{Paging: wire.Paging{Limit: 1000}}), segments*perSegment/perPart)
	require.Positive(t, most)
	require.LessOrEqual(t, most*perPart*len(batch[0].Body), segment.MaxBytes)
}

func TestATopicPacksFewCopiesOfALargePublishAtATime(t *testing.T) {
	const subscribers = 8
	q := inMemory(t, `{}`)
	topic := q.topic("news", `{}`)
	for i := range subscribers {
		q.queue(fmt.Sprint("s", i), `{}`).subscribe("news", `{}`)
	}
	var mu sync.Mutex
	var storing, most int
	count := func(change int) {
		mu.Lock()
		defer mu.Unlock()
		storing += change
		most = max(most, storing)
	}
	topic.through(intercepted{q.table, func(w write) error {
		if w.is("put", "s:") {
			count(1)
			defer count(-1)
			// Long enough for the others to catch up, if they may.
			time.Sleep(200 * time.Millisecond)
		}
		return w.send()
	}}).publish(slices.Repeat([]wire.Outgoing{{Data: make([]byte, wire.MaxMessageBytes)}}, 4)...)
	require.LessOrEqual(t, most, 4)
	for i := range subscribers {
		q.named(fmt.Sprint("s", i)).requireCounts(4, 0, 0)
	}
}
