package upload

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/sluice/sluice/shared/wire"
)

type state string

const (
	// stateSent reaches the disk before the batch leaves, so no batch can be stored and forgotten.
	stateSent state = "sent"
	// stateStored may be lost in a crash: sending again under the same key stores nothing.
	stateStored state = "stored"
	// stateRefused frees the batch's records to be corrected.
	stateRefused state = "refused"
	// stateFinished says that the input was published to its end.
	stateFinished state = "finished"
)

// entry is a line of the journal. A batch is Count records from the First, counting from 0.
type entry struct {
	Run    string `json:"run"`
	State  state  `json:"state"`
	First  int64  `json:"first"`
	Count  int    `json:"count,omitzero"`
	Digest string `json:"digest,omitempty"`
	To     target `json:"to"`
}

// target is where a journal's batches went.
type target struct {
	Name string `json:"name"`
	// CreatedAt is zero if the queue was yet to be made by the first batch.
	CreatedAt time.Time `json:"createdAt,omitzero"`
}

func (t target) String() string {
	if t.CreatedAt.IsZero() {
		return t.Name
	}
	return t.Name + " created at " + t.CreatedAt.Format(time.RFC3339)
}

func (t target) becomes(now target) bool {
	return t.Name == now.Name && (t.CreatedAt.IsZero() || t.CreatedAt.Equal(now.CreatedAt))
}

// journal remembers which batches of an input were sent and answered.
type journal struct {
	path string
	lock *flock.Flock
	// run makes this upload's idempotency keys unlike any other's.
	run string
	to  target
	// earlier has the batches of earlier runs that were not refused, by their first record.
	earlier  map[int64]entry
	finished bool

	mu   sync.Mutex
	file *os.File
}

var errBusy = errors.New("another sluice is publishing the same input to the same place")

func lockJournal(path string) (*journal, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	j := &journal{path: path, lock: flock.New(path + ".lock"), run: rand.Text(), earlier: map[int64]entry{}}
	if locked, err := j.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, errBusy
	}
	return j, nil
}

func (j *journal) load() (err error) {
	if j.file, err = os.OpenFile(j.path, os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return err
	}
	content, err := io.ReadAll(j.file)
	if err != nil {
		return err
	}
	// A line that a crash cut short was never acted on.
	whole := content[:bytes.LastIndexByte(content, '\n')+1]
	const start = `{"run":`
	if n := min(len(content), len(start)); string(content[:n]) != start[:n] {
		return fmt.Errorf("%s is not a journal", j.path)
	}
	for line := range bytes.Lines(whole) {
		var e entry
		if err := wire.Unmarshal(line, &e); err != nil || e.Run == "" {
			return fmt.Errorf("%s is damaged or not a journal, so what was published is unknown; delete it to publish everything again", j.path)
		}
		j.run, j.to, j.finished = e.Run, e.To, e.State == stateFinished
		switch e.State {
		case stateSent, stateStored:
			j.earlier[e.First] = e
		case stateRefused:
			delete(j.earlier, e.First)
		case stateFinished:
		}
	}
	return j.truncate(int64(len(whole)))
}

func (j *journal) truncate(size int64) error {
	if err := j.file.Truncate(size); err != nil {
		return err
	}
	_, err := j.file.Seek(size, io.SeekStart)
	return err
}

// restart forgets the earlier runs.
func (j *journal) restart() error {
	j.run, j.earlier, j.finished = rand.Text(), map[int64]entry{}, false
	return j.truncate(0)
}

func (j *journal) key(first int64) string {
	return wire.DurableKeyPrefix + j.run + "-" + strconv.FormatInt(first, 10)
}

func (j *journal) record(e entry, s state) error {
	e.Run, e.To, e.State = j.run, j.to, s
	line, err := wire.Marshal(e)
	if err != nil {
		return err
	}
	j.mu.Lock()
	_, err = j.file.Write(append(line, '\n'))
	j.mu.Unlock()
	if err == nil && s == stateSent {
		err = j.file.Sync()
	}
	if err != nil {
		return fmt.Errorf("write the journal: %w", err)
	}
	return nil
}

func (j *journal) close(discard bool) error {
	var err error
	if j.file != nil {
		err = j.file.Close()
	}
	if discard {
		err = errors.Join(err, os.Remove(j.path))
		_ = os.Remove(j.lock.Path()) // Windows refuses while it is held.
	}
	return errors.Join(err, j.lock.Unlock())
}
