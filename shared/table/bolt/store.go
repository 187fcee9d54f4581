package bolt

import (
	"context"
	"errors"
	"math"
	"sync"

	"go.etcd.io/bbolt"

	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/internal/ordered"
)

// generationBytes bounds the journal files, the layers' memory and the work of recovery.
const generationBytes = 16 << 20

const everyRecord = math.MaxUint64

var errClosed = errors.New("bolt: the table is closed")

type store struct {
	db      *bbolt.DB
	journal *journal

	mu         sync.RWMutex
	generation uint64
	active     *layer
	// previous is on its way into the file, and serves as a cache once there.
	previous *layer
	// saving ends when previous is in the file or saveErr is set.
	saving  sync.WaitGroup
	saveErr error
	closed  bool
}

func (s *store) view() *view { return &view{layers: [2]*layer{s.active, s.previous}, db: s.db} }

func (s *store) Read(_ context.Context, read func(ordered.Reader) error) error {
	return s.answer(s.look(read))
}

func (s *store) Write(ctx context.Context, decide func(ordered.Reader) ([]ordered.Entry, error)) error {
	return s.answer(s.apply(decide, table.IsStaged(ctx)))
}

// answer holds an outcome back, a refusal too, until the record that it rests on is durable.
func (s *store) answer(record uint64, outcome error) error {
	if err := s.journal.await(record); err != nil {
		return err
	}
	return outcome
}

func (s *store) look(read func(ordered.Reader) error) (uint64, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.closed {
		return 0, errClosed
	}
	v := s.view()
	defer v.close()
	err := read(v)
	return v.relied, err
}

func (s *store) apply(decide func(ordered.Reader) ([]ordered.Entry, error), staged bool) (uint64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.makeRoom(); err != nil {
		return 0, err
	}
	v := s.view()
	defer v.close()
	entries, err := decide(v)
	if err != nil {
		return v.relied, err
	}
	record := s.journal.add(entries)
	for _, entry := range entries {
		s.active.Set(entry.Key, change{item: entry.Item, record: record})
	}
	if staged {
		return v.relied, nil
	}
	return record, nil
}

// makeRoom turns to a new generation when this one is full. While the disk
// fails it refuses the write, so that memory stays bounded.
func (s *store) makeRoom() error {
	if s.closed {
		return errClosed
	}
	size, failed := s.journal.state()
	if size < generationBytes && !failed {
		return nil
	}
	if err := s.journal.await(everyRecord); err != nil || size < generationBytes {
		return err
	}
	// The next generation overwrites the previous one's records, so the file must have them.
	if s.saving.Wait(); s.saveErr != nil {
		if s.saveErr = checkpoint(s.db, s.previous, s.generation); s.saveErr != nil {
			return s.saveErr
		}
	}
	full, next := s.active, s.generation+1
	s.active, s.previous, s.generation = &layer{}, full, next
	s.journal.begin(next)
	s.saving.Go(func() { s.saveErr = checkpoint(s.db, full, next) })
	return nil
}

func (s *store) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	s.saving.Wait()
	return errors.Join(s.journal.await(everyRecord), s.journal.close(), s.db.Close())
}
