package bolt

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/sluice/sluice/shared/compact"
	"github.com/sluice/sluice/shared/durable"
	"github.com/sluice/sluice/shared/table/internal/ordered"
)

// A record is a checksum of the rest, its generation, a length, and one write's entries.
const (
	generationAt = 4
	lengthAt     = 12
	headerBytes  = 16
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// journal makes writes durable in order, with one sync for all that wait.
//
// Generations take turns in two files and overwrite them in place, which syncs
// faster than appending. The generation in a record tells it from leftovers.
type journal struct {
	files [2]*os.File

	mu         sync.Mutex
	flushed    *sync.Cond
	generation uint64
	offset     int64  // of pending, in the generation's file
	pending    []byte // records not yet durable, those being flushed included
	appended   uint64 // how many records were ever added
	durable    uint64 // how many of them are on disk
	flushing   bool
	failed     bool // the last flush did
}

func openJournal(dir string) (*journal, error) {
	j := &journal{}
	j.flushed = sync.NewCond(&j.mu)
	for i := range j.files {
		file, err := os.OpenFile(filepath.Join(dir, fmt.Sprintf("journal.%d", i)), os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return nil, errors.Join(err, j.close())
		}
		j.files[i] = file
	}
	if err := durable.SyncDir(dir); err != nil {
		return nil, errors.Join(err, j.close())
	}
	return j, nil
}

func (j *journal) close() error { return errors.Join(j.files[0].Close(), j.files[1].Close()) }

// replay visits a generation's entries, up to the first record that is not whole.
func (j *journal) replay(generation uint64, visit func(ordered.Entry)) error {
	rest, err := io.ReadAll(j.files[generation%2])
	if err != nil {
		return err
	}
	for len(rest) >= headerBytes && binary.LittleEndian.Uint64(rest[generationAt:]) == generation {
		end := headerBytes + int(binary.LittleEndian.Uint32(rest[lengthAt:]))
		if end > len(rest) || crc32.Checksum(rest[generationAt:end], castagnoli) != binary.LittleEndian.Uint32(rest) {
			break
		}
		record := compact.NewReader(rest[headerBytes:end])
		for record.More() {
			visit(ordered.Entry{Key: record.Text(), Item: readItem(record)})
		}
		if record.Close() != nil {
			return errDamaged
		}
		rest = rest[end:]
	}
	return nil
}

// begin starts a generation. Nothing may be pending.
func (j *journal) begin(generation uint64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.generation, j.offset = generation, 0
}

// add queues a record and returns its number, for await.
func (j *journal) add(entries []ordered.Entry) uint64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	start := len(j.pending)
	j.pending = appendEntries(append(j.pending, make([]byte, headerBytes)...), entries)
	record := j.pending[start:]
	binary.LittleEndian.PutUint64(record[generationAt:], j.generation)
	binary.LittleEndian.PutUint32(record[lengthAt:], uint32(len(record)-headerBytes))
	binary.LittleEndian.PutUint32(record, crc32.Checksum(record[generationAt:], castagnoli))
	j.appended++
	return j.appended
}

// state returns the generation's size, and whether the last flush failed.
func (j *journal) state() (bytes int64, failed bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.offset + int64(len(j.pending)), j.failed
}

// await returns once a record and all before it are on disk.
func (j *journal) await(record uint64) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	for j.durable < min(record, j.appended) {
		if j.flushing {
			j.flushed.Wait()
		} else if err := j.flush(); err != nil {
			return fmt.Errorf("bolt: write the journal: %w", err)
		}
	}
	return nil
}

// flush unlocks while it writes. After a failure the records stay pending, and
// are written again, not just synced again: the kernel may have dropped them.
func (j *journal) flush() error {
	j.flushing = true
	j.mu.Unlock()
	// Requests that are ready to run get to share the sync. If there are none, this costs nothing.
	runtime.Gosched()
	j.mu.Lock()
	file, offset, records, last := j.files[j.generation%2], j.offset, j.pending, j.appended
	j.mu.Unlock()
	_, err := file.WriteAt(records, offset)
	if err == nil {
		err = durable.SyncData(file)
	}
	j.mu.Lock()
	j.flushing, j.failed = false, err != nil
	if err == nil {
		j.offset += int64(len(records))
		j.pending = j.pending[:copy(j.pending, j.pending[len(records):])]
		j.durable = last
	}
	j.flushed.Broadcast()
	return err
}
