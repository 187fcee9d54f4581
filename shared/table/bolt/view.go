package bolt

import (
	"github.com/tidwall/btree"
	"go.etcd.io/bbolt"

	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/internal/ordered"
)

// layer holds the writes of one journal generation.
type layer = btree.Map[string, change]

// change is a key's newest item, nil if deleted, and the journal record that says so.
type change struct {
	item   table.Item
	record uint64
}

// view reads the layers over the file, and notes the newest record that it relied on.
type view struct {
	layers [2]*layer
	db     *bbolt.DB
	tx     *bbolt.Tx
	opened file
	relied uint64
}

// file starts a transaction only when needed: most reads end in a layer.
func (v *view) file() (file, error) {
	if v.tx == nil {
		tx, err := v.db.Begin(false)
		if err != nil {
			return file{}, err
		}
		v.tx, v.opened = tx, fileOf(tx)
	}
	return v.opened, nil
}

func (v *view) close() {
	if v.tx != nil {
		_ = v.tx.Rollback() // fails only if already closed
	}
}

func (v *view) Get(key string) (table.Item, error) {
	for _, changes := range v.layers {
		if c, found := changes.Get(key); found {
			v.relied = max(v.relied, c.record)
			return c.item, nil
		}
	}
	f, err := v.file()
	if err != nil {
		return nil, err
	}
	return f.get(key)
}

func (v *view) First(r ordered.Range) (ordered.Entry, error) {
	f, err := v.file()
	if err != nil {
		return ordered.Entry{}, err
	}
	for {
		key, found := f.firstKey(r)
		for _, changes := range v.layers {
			nearer := r
			if found {
				nearer = r.Until(key)
			}
			if k, _, ok := ordered.FirstIn(changes, nearer); ok {
				key, found = k, true
			}
		}
		if !found {
			return ordered.Entry{}, nil
		}
		if item, err := v.Get(key); item != nil || err != nil {
			return ordered.Entry{Key: key, Item: item}, err
		}
		r = r.Past(key)
	}
}
