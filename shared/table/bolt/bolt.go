// Package bolt is the embedded table: a bbolt file behind a journal.
//
// A write is decided in memory, and answered once the journal is synced; one
// sync serves all who wait. A full journal is moved into the file in the
// background, so an item that changes often is stored there once. A call that
// saw a write still on its way to disk waits for it too, so no answer rests on
// something that a crash could undo.
package bolt

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/sluice/sluice/shared/table/internal/ordered"
)

// ErrInUse means that another process has the folder open.
var ErrInUse = errors.New("the data folder is in use by another Sluice process; stop it or choose another folder")

// lockWait lets a process that was just killed release the folder.
const lockWait = time.Second

// Table implements table.Table.
type Table struct {
	*ordered.Table
	store *store
}

// Open opens the table in a folder, which it creates if missing, and recovers
// what an earlier process left in the journal.
func Open(dir string) (*Table, error) {
	s, err := openStore(dir)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", dir, err)
	}
	return &Table{Table: ordered.New(s), store: s}, nil
}

// Close syncs what is staged and releases the folder. Later calls fail.
func (t *Table) Close() error { return t.store.close() }

func openStore(dir string) (*store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	db, err := bbolt.Open(filepath.Join(dir, "sluice.db"), 0o600,
		&bbolt.Options{Timeout: lockWait, FreelistType: bbolt.FreelistMapType})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, ErrInUse
	} else if err != nil {
		return nil, err
	}
	log, err := openJournal(dir)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	generation, err := recoverJournal(db, log)
	if err != nil {
		return nil, errors.Join(err, log.close(), db.Close())
	}
	log.begin(generation)
	return &store{db: db, journal: log, generation: generation, active: &layer{}, previous: &layer{}}, nil
}

// recoverJournal moves both generations into the file and returns the next. That
// one is random, so records behind a torn one can never pass for new ones.
func recoverJournal(db *bbolt.DB, log *journal) (uint64, error) {
	first, err := prepare(db)
	if err != nil {
		return 0, err
	}
	var changes layer
	for _, generation := range []uint64{first, first + 1} {
		if err := log.replay(generation, func(e ordered.Entry) { changes.Set(e.Key, change{item: e.Item}) }); err != nil {
			return 0, err
		}
	}
	next := rand.Uint64()
	return next, checkpoint(db, &changes, next)
}
