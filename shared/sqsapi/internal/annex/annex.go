// Package annex keeps small JSON documents beside a queue. They are erased with it.
package annex

import (
	"context"
	"errors"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/document"
	"github.com/sluice/sluice/shared/table"
)

// Key addresses one of a queue's documents.
func Key(queue catalog.Record, name string) table.Key {
	return table.Key{PK: queue.Annex, SK: "sqs/" + name}
}

// Listed is a document that can ask to be in a partition of the index.
type Listed interface {
	// IndexPartition is empty to stay out.
	IndexPartition() string
}

// Read returns the zero value for a missing document.
func Read[T any](ctx context.Context, t table.Table, key table.Key) (T, error) {
	stored, err := document.Load[T](ctx, t, key)
	return stored.Value, err
}

// Edit changes a document, calling change again if another writer came between.
func Edit[T any](ctx context.Context, t table.Table, key table.Key, change func(*T) error) error {
	for {
		stored, err := document.Load[T](ctx, t, key)
		if err != nil {
			return err
		}
		if err := change(&stored.Value); err != nil {
			return err
		}
		if err := stored.Save(ctx, t, indexEntry(key, stored.Value)); !errors.Is(err, document.ErrChanged) {
			return err
		}
	}
}

func indexEntry(key table.Key, value any) table.Item {
	if listed, ok := value.(Listed); ok && listed.IndexPartition() != "" {
		return table.Item{table.AttrIndexPK: table.String(listed.IndexPartition()), table.AttrIndexSK: table.String(key.PK)}
	}
	return nil
}
