package ordered

import (
	"context"

	"github.com/sluice/sluice/shared/table"
)

// Table implements table.Table on a Store.
type Table struct{ store Store }

// New returns the table that a store holds.
func New(store Store) *Table { return &Table{store: store} }

func (t *Table) read(ctx context.Context, read func(Reader) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return t.store.Read(ctx, read)
}

// Get implements table.Table.
func (t *Table) Get(ctx context.Context, key table.Key, consistency table.Consistency) (table.Item, error) {
	if err := key.Check(); err != nil {
		return nil, err
	}
	var item table.Item
	err := t.read(ctx, func(r Reader) (err error) {
		item, err = r.Get(rowKey(key))
		return err
	})
	if err != nil {
		return nil, err
	}
	table.Record(ctx, table.ReadUsage(table.ItemBytes(key, item), consistency))
	if err := table.CheckFormat(key, item); err != nil {
		return nil, err
	}
	return item, nil
}

// BatchGet implements table.Table.
func (t *Table) BatchGet(ctx context.Context, keys []table.Key, consistency table.Consistency) ([]table.Item, error) {
	return table.InBatches(keys, func(batch []table.Key, found map[table.Key]table.Item) error {
		return t.read(ctx, func(r Reader) (err error) {
			for _, key := range batch {
				if found[key], err = r.Get(rowKey(key)); err != nil {
					return err
				}
			}
			table.Record(ctx, table.BatchUsage(batch, found, consistency))
			return nil
		})
	})
}

// Query implements table.Table.
func (t *Table) Query(ctx context.Context, span table.Span) (table.Rows, error) {
	if err := span.Check(); err != nil {
		return table.Rows{}, err
	}
	return t.rows(ctx, rangeOf(rowSpace, span), span.Limit, table.Strong)
}

// Scan implements table.Table, in key order.
func (t *Table) Scan(ctx context.Context, cursor table.Cursor, limit int) (table.Rows, error) {
	all := Range{Low: rowSpace, High: rowSpace + pastAllText}
	return t.rows(ctx, all.Past(rowKey(cursor.Key)), limit, table.Eventual)
}

func (t *Table) rows(ctx context.Context, r Range, limit int, consistency table.Consistency) (table.Rows, error) {
	var rows []table.Row
	next, err := t.walk(ctx, r, limit, consistency, func(at table.Cursor, item table.Item) (int, error) {
		rows = append(rows, table.Row{Key: at.Key, Item: item})
		return table.ItemBytes(at.Key, item), table.CheckFormat(at.Key, item)
	})
	if err != nil {
		return table.Rows{}, err
	}
	return table.Rows{Rows: rows, Next: next}, nil
}

// QueryIndex implements table.Table. This index never lags.
func (t *Table) QueryIndex(ctx context.Context, span table.Span) (table.Entries, error) {
	if err := span.Check(); err != nil {
		return table.Entries{}, err
	}
	var entries []table.Cursor
	next, err := t.walk(ctx, rangeOf(indexSpace, span), span.Limit, table.Eventual, func(at table.Cursor, _ table.Item) (int, error) {
		entries = append(entries, at)
		return table.IndexEntry{PK: span.Partition, SK: at.IndexSK}.Bytes(at.Key), nil
	})
	if err != nil {
		return table.Entries{}, err
	}
	return table.Entries{Entries: entries, Next: next}, nil
}

// walk visits one reply's worth of a range. Like DynamoDB, it returns a cursor
// whenever it stops at a limit, without looking whether more follows.
func (t *Table) walk(ctx context.Context, r Range, limit int, consistency table.Consistency,
	visit func(table.Cursor, table.Item) (bytes int, err error),
) (table.Cursor, error) {
	var next table.Cursor
	total := 0
	err := t.read(ctx, func(reader Reader) error {
		for count := 1; ; count++ {
			entry, err := reader.First(r)
			if err != nil || entry.Item == nil {
				return err
			}
			at := cursorAt(entry.Key)
			size, err := visit(at, entry.Item)
			if total += size; err != nil || count == limit || total >= table.MaxReplyBytes {
				next = at
				return err
			}
			r = r.Past(entry.Key)
		}
	})
	table.Record(ctx, table.ReadUsage(total, consistency))
	return next, err
}
