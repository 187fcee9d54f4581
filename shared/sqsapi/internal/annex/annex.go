// Package annex keeps small JSON documents beside a queue. They are erased with it.
package annex

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

const (
	attrDocument = "document"
	attrRevision = "revision"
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
func Read[T any](ctx context.Context, t table.Table, key table.Key) (document T, err error) {
	item, err := t.Get(ctx, key, table.Strong)
	if err != nil {
		return document, fmt.Errorf("read %s: %w", key.SK, err)
	}
	return decode[T](item)
}

// Write replaces a document.
func Write[T any](ctx context.Context, t table.Table, key table.Key, document T) error {
	item, err := encode(key, document)
	if err != nil {
		return err
	}
	return t.Put(ctx, key, item)
}

// Edit changes a document, calling change again if another writer came between.
func Edit[T any](ctx context.Context, t table.Table, key table.Key, change func(*T) error) error {
	old, err := t.Get(ctx, key, table.Strong)
	if err != nil {
		return fmt.Errorf("read %s: %w", key.SK, err)
	}
	for {
		document, err := decode[T](old)
		if err != nil {
			return err
		}
		if err := change(&document); err != nil {
			return err
		}
		item, err := encode(key, document)
		if err != nil {
			return err
		}
		err = t.Put(ctx, key, item, table.Equal(attrRevision, old[attrRevision]))
		var refused bool
		if old, refused = table.Refused(err); !refused {
			return err
		}
		if old[attrRevision].Equal(item[attrRevision]) {
			return nil // A resent write failed against its own success.
		}
	}
}

func decode[T any](item table.Item) (document T, err error) {
	if item != nil {
		err = wire.Unmarshal(item[attrDocument].Bytes(), &document)
	}
	return document, err
}

func encode(key table.Key, document any) (table.Item, error) {
	encoded, err := wire.Marshal(document)
	item := table.Item{attrDocument: table.Bytes(encoded), attrRevision: table.String(rand.Text())}
	if listed, ok := document.(Listed); ok && listed.IndexPartition() != "" {
		item[table.AttrIndexPK], item[table.AttrIndexSK] = table.String(listed.IndexPartition()), table.String(key.PK)
	}
	return item, err
}
