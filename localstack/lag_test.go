package localstack_test

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/memory"
)

const indexLag = 200 * time.Millisecond

// laggingTable has an index that trails its writes, as DynamoDB's does and no
// emulator's. A suite that could not bear that would fail on sound deployments.
type laggingTable struct {
	*memory.Table
	index *memory.Table

	mu      sync.Mutex
	pending []lateWrite
}

type lateWrite struct {
	table.Row
	due time.Time
}

func newLaggingTable() *laggingTable { return &laggingTable{Table: memory.New(), index: memory.New()} }

func (l *laggingTable) wrote(ctx context.Context, key table.Key) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	item, err := l.Get(context.WithoutCancel(ctx), key, table.Strong)
	l.pending = append(l.pending, lateWrite{table.Row{Key: key, Item: item}, time.Now().Add(indexLag)})
	return err
}

func (l *laggingTable) Put(ctx context.Context, key table.Key, item table.Item, conditions ...table.Condition) error {
	return errors.Join(l.Table.Put(ctx, key, item, conditions...), l.wrote(ctx, key))
}

func (l *laggingTable) Update(ctx context.Context, key table.Key, update table.Update) (table.Item, error) {
	old, err := l.Table.Update(ctx, key, update)
	return old, errors.Join(err, l.wrote(ctx, key))
}

func (l *laggingTable) Delete(ctx context.Context, key table.Key, conditions ...table.Condition) error {
	return errors.Join(l.Table.Delete(ctx, key, conditions...), l.wrote(ctx, key))
}

func (l *laggingTable) QueryIndex(ctx context.Context, span table.Span) (table.Entries, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for ; len(l.pending) > 0 && time.Now().After(l.pending[0].due); l.pending = l.pending[1:] {
		// An item without attributes stands for a deleted one: neither is in the index.
		if err := l.index.Put(ctx, l.pending[0].Key, l.pending[0].Item); err != nil {
			return table.Entries{}, err
		}
	}
	return l.index.QueryIndex(ctx, span)
}
