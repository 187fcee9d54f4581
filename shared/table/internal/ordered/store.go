// Package ordered builds a table.Table, with DynamoDB's limits and billing, on
// any ordered map from strings to items.
package ordered

import (
	"context"

	"github.com/tidwall/btree"

	"github.com/sluice/sluice/shared/table"
)

// Store is an ordered map. Each function passed to it sees one unchanging state.
type Store interface {
	Read(ctx context.Context, read func(Reader) error) error
	// Write applies the entries that decide returns, all or none.
	Write(ctx context.Context, decide func(Reader) ([]Entry, error)) error
}

// Reader reads a Store.
type Reader interface {
	// Get returns nil for a missing key.
	Get(key string) (table.Item, error)
	// First returns the first entry of a range; one with a nil item if there is none.
	First(r Range) (Entry, error)
}

// Entry is a key and its item. In a write, a nil item deletes the key.
type Entry struct {
	Key  string
	Item table.Item
}

// Range is the keys strictly between Low and High.
type Range struct {
	Low, High  string
	Descending bool
}

// Has reports whether the key is in the range.
func (r Range) Has(key string) bool { return r.Low < key && key < r.High }

// Past returns the part of the range that follows key.
func (r Range) Past(key string) Range {
	if r.Descending {
		r.High = min(r.High, key)
	} else {
		r.Low = max(r.Low, key)
	}
	return r
}

// Until returns the part of the range that precedes key, which must be in it.
func (r Range) Until(key string) Range {
	if r.Descending {
		r.Low = key
	} else {
		r.High = key
	}
	return r
}

// FirstIn finds the first key of a range in a tree.
func FirstIn[V any](tree *btree.Map[string, V], r Range) (key string, value V, found bool) {
	start, walk := r.Low, tree.Ascend
	if r.Descending {
		start, walk = r.High, tree.Descend
	}
	walk(start, func(k string, v V) bool {
		key, value, found = k, v, r.Has(k)
		return k == start
	})
	return key, value, found
}
