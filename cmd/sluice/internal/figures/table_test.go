package figures_test

import (
	"context"
	"sync"
	"time"

	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/memory"
)

// What DynamoDB gives one call and one partition.
const (
	callTime        = 5 * time.Millisecond
	writesPerSecond = 1000
	readsPerSecond  = 3000
	// burst is how far ahead of those rates a partition may get. DynamoDB states no figure.
	burst = 100 * time.Millisecond
)

// remote is a table that takes callTime over each call. A call that takes a
// partition past its limit waits its turn, as a throttled and retried one would.
type remote struct {
	intercepted
	mu sync.Mutex
	// freeAt is, by partition and kind of unit, when the units spent so far are paid for.
	freeAt map[string]time.Time
}

func newRemote() *remote {
	r := &remote{freeAt: map[string]time.Time{}}
	r.intercepted = intercepted{memory.New(), r.delay}
	return r
}

// budget is one kind of unit, and how many a partition gives a second.
type budget struct {
	kind      string
	perSecond float64
}

var reads, writes = budget{"r", readsPerSecond}, budget{"w", writesPerSecond}

// spend returns how long the units have to wait for their turn.
func (r *remote) spend(b budget, partitions []string, unitsEach float64) (wait time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	for _, partition := range partitions {
		debt := max(r.freeAt[b.kind+partition].Sub(now), 0)
		r.freeAt[b.kind+partition] = now.Add(debt + time.Duration(unitsEach/b.perSecond*float64(time.Second)))
		wait = max(wait, debt-burst)
	}
	return wait
}

// delay queues for one unit of each partition, and settles the difference once the cost is known.
func (r *remote) delay(ctx context.Context, b budget, do func(context.Context), partitions ...string) {
	time.Sleep(callTime/2 + r.spend(b, partitions, 1))
	ctx, meter := table.WithMeter(ctx)
	do(ctx)
	usage := meter.Usage()
	r.spend(b, partitions, (usage.ReadUnits+usage.WriteUnits)/float64(len(partitions))-1)
	time.Sleep(callTime / 2)
}

// intercepted is a table whose every call goes through a function.
type intercepted struct {
	table.Table
	call func(ctx context.Context, b budget, do func(context.Context), partitions ...string)
}

func (t intercepted) Get(ctx context.Context, key table.Key, c table.Consistency) (item table.Item, err error) {
	t.call(ctx, reads, func(ctx context.Context) { item, err = t.Table.Get(ctx, key, c) }, key.PK)
	return item, err
}

func (t intercepted) BatchGet(ctx context.Context, keys []table.Key, c table.Consistency) (items []table.Item, err error) {
	partitions := make([]string, len(keys))
	for i, key := range keys {
		partitions[i] = key.PK
	}
	t.call(ctx, reads, func(ctx context.Context) { items, err = t.Table.BatchGet(ctx, keys, c) }, partitions...)
	return items, err
}

func (t intercepted) Put(ctx context.Context, key table.Key, item table.Item, conditions ...table.Condition) (err error) {
	t.call(ctx, writes, func(ctx context.Context) { err = t.Table.Put(ctx, key, item, conditions...) }, key.PK)
	return err
}

func (t intercepted) Update(ctx context.Context, key table.Key, update table.Update) (old table.Item, err error) {
	t.call(ctx, writes, func(ctx context.Context) { old, err = t.Table.Update(ctx, key, update) }, key.PK)
	return old, err
}

func (t intercepted) Delete(ctx context.Context, key table.Key, conditions ...table.Condition) (err error) {
	t.call(ctx, writes, func(ctx context.Context) { err = t.Table.Delete(ctx, key, conditions...) }, key.PK)
	return err
}

func (t intercepted) Query(ctx context.Context, span table.Span) (rows table.Rows, err error) {
	t.call(ctx, reads, func(ctx context.Context) { rows, err = t.Table.Query(ctx, span) }, span.Partition)
	return rows, err
}

func (t intercepted) QueryIndex(ctx context.Context, span table.Span) (entries table.Entries, err error) {
	t.call(ctx, reads, func(ctx context.Context) { entries, err = t.Table.QueryIndex(ctx, span) }, span.Partition)
	return entries, err
}
