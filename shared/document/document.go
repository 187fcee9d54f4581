// Package document stores a Go value as one item, and replaces it only if
// nobody else has meanwhile.
package document

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"

	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

const (
	attrValue    = "doc"
	attrRevision = "rev"
)

// ErrChanged says that another writer came first.
var ErrChanged = errors.New("the item was changed by another writer")

// Document is a value with the revision that it was read at.
type Document[T any] struct {
	Key   table.Key
	Value T
	// Revision is absent while the item is missing.
	Revision table.Value
}

// Decode reads an item, which may be missing.
func Decode[T any](key table.Key, item table.Item) (Document[T], error) {
	d := Document[T]{Key: key, Revision: item[attrRevision]}
	if item == nil {
		return d, nil
	}
	if err := wire.Unmarshal(item[attrValue].Bytes(), &d.Value); err != nil {
		return d, fmt.Errorf("decode %s: %w", key.SK, err)
	}
	return d, nil
}

// Load reads strongly.
func Load[T any](ctx context.Context, t table.Table, key table.Key) (Document[T], error) {
	item, err := t.Get(ctx, key, table.Strong)
	if err != nil {
		return Document[T]{Key: key}, fmt.Errorf("read %s: %w", key.SK, err)
	}
	return Decode[T](key, item)
}

// Exists reports whether the item was stored.
func (d *Document[T]) Exists() bool { return d.Revision.Exists() }

// Save writes the value with any extra attributes, or returns ErrChanged.
func (d *Document[T]) Save(ctx context.Context, t table.Table, extra table.Item) error {
	item, err := encode(d.Value)
	if err != nil {
		return err
	}
	revision := item[attrRevision]
	maps.Copy(item, extra)
	err = t.Put(ctx, d.Key, item, d.unchanged())
	if current, refused := table.Refused(err); refused && !current[attrRevision].Equal(revision) {
		return ErrChanged
	} else if err != nil && !refused {
		return fmt.Errorf("write %s: %w", d.Key.SK, err)
	}
	d.Revision = revision
	return nil
}

// Replace writes a value whatever the item holds.
func Replace[T any](ctx context.Context, t table.Table, key table.Key, value T) error {
	item, err := encode(value)
	if err != nil {
		return err
	}
	return t.Put(ctx, key, item)
}

// encode adds a random revision, which tells a write that failed against its own success from a lost race.
func encode(value any) (table.Item, error) {
	encoded, err := wire.Marshal(value)
	return table.Item{attrValue: table.Bytes(encoded), attrRevision: table.String(rand.Text()[:12])}, err
}

// Delete removes the item unless another writer has changed it.
func (d *Document[T]) Delete(ctx context.Context, t table.Table) error {
	return table.IgnoreRefusal(t.Delete(ctx, d.Key, d.unchanged()))
}

func (d *Document[T]) unchanged() table.Condition { return table.Equal(attrRevision, d.Revision) }

// IgnoreChanged is for writes whose lost race means that someone else did the job.
func IgnoreChanged(err error) error {
	if errors.Is(err, ErrChanged) {
		return nil
	}
	return err
}
