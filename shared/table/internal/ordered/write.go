package ordered

import (
	"context"
	"errors"

	"github.com/sluice/sluice/shared/table"
)

// Put implements table.Table.
func (t *Table) Put(ctx context.Context, key table.Key, item table.Item, conditions ...table.Condition) error {
	stamped, err := table.Stamp(key, item)
	if err != nil {
		return err
	}
	_, err = t.write(ctx, key, conditions, func(table.Item) (table.Item, error) { return stamped, nil })
	return err
}

// Update implements table.Table.
func (t *Table) Update(ctx context.Context, key table.Key, update table.Update) (table.Item, error) {
	if err := update.Check(); err != nil {
		return nil, err
	}
	return t.write(ctx, key, update.Conditions, func(old table.Item) (table.Item, error) {
		if old == nil {
			return nil, &table.ConditionError{}
		}
		if err := update.CheckAgainst(old); err != nil {
			return nil, err
		}
		item := update.Apply(old)
		return item, table.CheckSize(key, item)
	})
}

// Delete implements table.Table.
func (t *Table) Delete(ctx context.Context, key table.Key, conditions ...table.Condition) error {
	_, err := t.write(ctx, key, conditions, func(table.Item) (table.Item, error) { return nil, nil })
	return err
}

// write replaces an item by what change makes of it, and returns the old one.
func (t *Table) write(ctx context.Context, key table.Key, conditions []table.Condition,
	change func(old table.Item) (table.Item, error),
) (table.Item, error) {
	if err := errors.Join(ctx.Err(), key.Check(), table.CheckConditions(conditions)); err != nil {
		return nil, err
	}
	stored := rowKey(key)
	var before, after table.Item
	err := t.store.Write(ctx, func(r Reader) (entries []Entry, err error) {
		if before, err = r.Get(stored); err != nil {
			return nil, err
		}
		if err := table.CheckFormat(key, before); err != nil {
			return nil, err
		}
		if !table.Holds(before, conditions) {
			return nil, &table.ConditionError{Current: before}
		}
		if after, err = change(before); err != nil {
			return nil, err
		}
		return append(reindex(key, before.IndexEntry(), after.IndexEntry()), Entry{Key: stored, Item: after}), nil
	})
	if err != nil {
		table.Record(ctx, table.WriteUsage(key, before, before))
		return nil, err
	}
	table.Record(ctx, table.WriteUsage(key, before, after))
	return before, nil
}

func reindex(key table.Key, from, to table.IndexEntry) []Entry {
	if from == to {
		return nil
	}
	var entries []Entry
	if from != (table.IndexEntry{}) {
		entries = append(entries, Entry{Key: indexKey(from, key)})
	}
	if to != (table.IndexEntry{}) {
		entries = append(entries, Entry{Key: indexKey(to, key), Item: table.Item{}})
	}
	return entries
}
