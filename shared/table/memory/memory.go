// Package memory is a table that lives in memory, for tests and simulations.
// It has no goroutines or randomness, and Scan returns rows in key order.
package memory

import (
	"context"
	"sync"

	"github.com/tidwall/btree"

	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/internal/ordered"
)

// Table implements table.Table.
type Table struct{ *ordered.Table }

// New returns an empty table.
func New() *Table { return &Table{ordered.New(&store{})} }

type store struct {
	mu    sync.RWMutex
	items btree.Map[string, table.Item]
}

func (s *store) Read(_ context.Context, read func(ordered.Reader) error) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return read(s)
}

func (s *store) Write(_ context.Context, decide func(ordered.Reader) ([]ordered.Entry, error)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	entries, err := decide(s)
	for _, entry := range entries {
		if entry.Item == nil {
			s.items.Delete(entry.Key)
		} else {
			s.items.Set(entry.Key, entry.Item)
		}
	}
	return err
}

func (s *store) Get(key string) (table.Item, error) {
	item, _ := s.items.Get(key)
	return item, nil
}

func (s *store) First(r ordered.Range) (ordered.Entry, error) {
	if key, item, found := ordered.FirstIn(&s.items, r); found {
		return ordered.Entry{Key: key, Item: item}, nil
	}
	return ordered.Entry{}, nil
}
