package bolt

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"go.etcd.io/bbolt"

	"github.com/sluice/sluice/shared/compact"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/internal/ordered"
)

// A value past blobBytes is stored apart under a rising number. Among the items
// it would be written again whenever a neighbour in its leaf changed.
const blobBytes = 2048

// layout is the version of the files' structure, apart from table.Format.
const layout = 1

var (
	itemsBucket = []byte("items")
	blobsBucket = []byte("blobs")
	// The sequence numbers of these two are the layout, and the first generation still to replay.
	layoutBucket  = []byte("layout")
	journalBucket = []byte("journal")
)

// prepare makes the buckets of a new file, and returns the first generation that the file lacks.
func prepare(db *bbolt.DB) (generation uint64, err error) {
	err = db.Update(func(tx *bbolt.Tx) error {
		for _, name := range [][]byte{itemsBucket, blobsBucket, layoutBucket, journalBucket} {
			if _, err := tx.CreateBucketIfNotExists(name); err != nil {
				return err
			}
		}
		if found := tx.Bucket(layoutBucket).Sequence(); found > layout {
			return fmt.Errorf("%w: the file has layout %d, and this build reads up to %d", table.ErrNewerFormat, found, layout)
		}
		generation = tx.Bucket(journalBucket).Sequence()
		return tx.Bucket(layoutBucket).SetSequence(layout)
	})
	return generation, err
}

// checkpoint moves a layer into the file, which then lacks only generations from next on.
func checkpoint(db *bbolt.DB, changes *layer, next uint64) error {
	err := db.Update(func(tx *bbolt.Tx) (err error) {
		f := fileOf(tx)
		f.blobs.FillPercent = 1
		changes.Scan(func(key string, c change) bool {
			err = f.put([]byte(key), c.item)
			return err == nil
		})
		return errors.Join(err, tx.Bucket(journalBucket).SetSequence(next))
	})
	if err != nil {
		return fmt.Errorf("bolt: write the data file: %w", err)
	}
	return nil
}

// file is the bbolt file within one transaction.
type file struct{ items, blobs *bbolt.Bucket }

func fileOf(tx *bbolt.Tx) file { return file{tx.Bucket(itemsBucket), tx.Bucket(blobsBucket)} }

func isBlob(stored []byte) bool { return len(stored) > 0 && stored[0] == tagBlob }

func (f file) put(key []byte, item table.Item) error {
	if old := f.items.Get(key); isBlob(old) {
		if err := f.blobs.Delete(old); err != nil {
			return err
		}
	}
	if item == nil {
		return f.items.Delete(key)
	}
	value := appendItem(nil, item)
	if len(value) <= blobBytes {
		return f.items.Put(key, value)
	}
	number, err := f.blobs.NextSequence()
	if err != nil {
		return err
	}
	pointer := binary.BigEndian.AppendUint64([]byte{tagBlob}, number)
	return errors.Join(f.blobs.Put(pointer, value), f.items.Put(key, pointer))
}

func (f file) get(key string) (table.Item, error) {
	stored := f.items.Get([]byte(key))
	if stored == nil {
		return nil, nil
	}
	if isBlob(stored) {
		stored = f.blobs.Get(stored)
	}
	// The clone outlives the transaction's memory map.
	r := compact.NewReader(bytes.Clone(stored))
	if item := readItem(r); item != nil && r.Close() == nil {
		return item, nil
	}
	return nil, fmt.Errorf("%w: %q", errDamaged, key)
}

func (f file) firstKey(r ordered.Range) (string, bool) {
	cursor := f.items.Cursor()
	var key []byte
	if !r.Descending {
		key, _ = cursor.Seek([]byte(r.Low + "\x00"))
	} else if key, _ = cursor.Seek([]byte(r.High)); key == nil {
		key, _ = cursor.Last()
	} else {
		key, _ = cursor.Prev()
	}
	return string(key), r.Has(string(key))
}
