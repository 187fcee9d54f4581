package upload

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

// prepare settles how many requests may be under way, and opens the journal.
func (r *run) prepare(ctx context.Context) error {
	settings, err := r.destination.Get(ctx)
	missing := errors.Is(err, problem.QueueNotFound) // Its project may create it on the first publish.
	if err != nil && !missing {
		return err
	}
	first, _ := r.cutter.cut(ctx, 1, true) // An error here comes again at the next cut.
	r.cutter.putBack(first)
	if r.Parallel == 0 {
		r.Parallel = defaultParallel
		// A topic may feed an ordered queue.
		if settings.Ordered || r.Kind == wire.Topic && len(first.messages) > 0 && first.messages[0].Key != "" {
			r.Parallel = 1
		}
	}
	if err := r.open(first); err != nil {
		return fmt.Errorf("open the journal: %w", err)
	}
	if !missing {
		r.pin.Do(func() { r.pinJournal(settings) })
	}
	if err := r.resume(settings, missing); err != nil {
		return errors.Join(err, r.journal.close(false))
	}
	return nil
}

// resume reads the journal. One that the user named may be another destination's,
// and would then pass over records that never came here, or be lost to its own.
func (r *run) resume(settings wire.Destination, missing bool) error {
	if err := r.journal.load(); err != nil {
		return err
	}
	earlier := r.journal.to
	r.journal.to = target{fmt.Sprintf("%s %s/%s", r.Kind, r.Client.ProjectName(), r.Name), settings.CreatedAt}
	if r.Journal != "" && !r.Restart && len(r.journal.earlier) > 0 && !earlier.becomes(r.journal.to) {
		return fmt.Errorf("%s is the journal of another destination, the %s; check the name and the URL, or name a new journal", r.Journal, earlier)
	}
	if r.Restart || missing {
		return r.journal.restart()
	}
	return nil
}

// open locks the journal that is named after the input and the deployment's URL.
func (r *run) open(first batch) (err error) {
	if r.Journal != "" {
		r.journal, err = lockJournal(r.Journal)
		return err
	}
	if r.input = r.Path; r.input == "" {
		start, err := first.entry(r.Spread)
		if err != nil {
			return err
		}
		r.input = start.Digest
	}
	r.journal, err = lockJournal(r.journalPath(r.Client.URL()))
	if errors.Is(err, errBusy) && r.Path == "" {
		r.input = rand.Text() // Two live streams may well start alike.
		r.journal, err = lockJournal(r.journalPath(r.Client.URL()))
	}
	return err
}

// pinJournal renames the journal after the destination's time of creation, once
// that is known. It then survives a change of URL, and does not apply to a new
// queue of the same name.
func (r *run) pinJournal(settings wire.Destination) {
	if r.Journal != "" {
		return
	}
	pinned := r.journalPath(strconv.FormatInt(settings.CreatedAt.UnixNano(), 10))
	if _, err := os.Stat(pinned); err != nil {
		if err := os.Rename(r.journal.path, pinned); err != nil && !errors.Is(err, os.ErrNotExist) {
			return // Windows renames no open file. The next run will.
		}
	}
	r.journal.path = pinned
}

func (r *run) journalPath(deployment string) string {
	name := sha256.Sum256(fmt.Appendf(nil, "%s\n%s/%s/%s\n%s", deployment, r.Client.ProjectName(), r.Kind, r.Name, r.input))
	return filepath.Join(r.JournalDir, fmt.Sprintf("%x", name[:16]))
}
