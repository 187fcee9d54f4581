// Package upload publishes a stream of records exactly once, across any number of interruptions.
//
// Each batch is written to a journal before it is sent, under an idempotency
// key that the server never forgets. A later run reads the input again, checks
// each journalled batch against its digest, passes over those that were
// answered and repeats the others under their keys.
package upload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/sluice/sluice/cmd/sluice/internal/records"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

const (
	defaultParallel = 4
	// answerGrace is how long batches under way have to be answered after an interruption.
	answerGrace = 5 * time.Second
)

// ErrChanged says that the input is not what an earlier run published.
var ErrChanged = errors.New("the input or the options differ from what an earlier run published")

// Job is one input to publish.
type Job struct {
	Client *client.Client
	Kind   wire.Kind
	Name   string
	// Path is the input's absolute path, or empty for a stream.
	Path    string
	Records iter.Seq2[records.Record, error]
	Spread  bool
	// Batch is the most messages in a request: 1,000 if 0.
	Batch int
	// Parallel is the most requests under way. If 0 it is 4, or 1 where order matters.
	Parallel int
	// Journal is the journal's path. If empty, one in JournalDir is picked for this input and destination.
	Journal, JournalDir string
	// Restart ignores what earlier runs published.
	Restart bool
}

type run struct {
	Job
	destination client.Destination
	journal     *journal
	cutter      *cutter
	tally       tally
	// input identifies the input in the journal's name.
	input string
	pin   sync.Once
}

// Run publishes the records in order until they end, one is bad, a batch fails
// or ctx ends. The report is true in every case.
func Run(ctx context.Context, job Job) (Report, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	job.Batch = cmp.Or(job.Batch, wire.MaxBatch)
	r := &run{Job: job, destination: job.Client.Destination(job.Kind, job.Name), cutter: newCutter(ctx, job.Records, job.Path == "")}
	if err := r.prepare(ctx); err != nil {
		return Report{}, err
	}
	// Ctrl-C also kills whatever feeds a pipe, whose end must not then pass for the end of the data.
	err := cmp.Or(r.publish(ctx), ctx.Err())
	if err == nil {
		r.tally.Complete, err = true, r.journal.record(entry{}, stateFinished)
	}
	// The same stream piped again is new data, while a file's journal guards against publishing it twice.
	discard := r.Journal == "" && (r.Path == "" && err == nil || len(r.tally.Stored)+len(r.tally.Unanswered)+len(r.journal.earlier) == 0)
	return r.tally.Report, errors.Join(err, r.journal.close(discard))
}

func (r *run) publish(ctx context.Context) error {
	sending, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(answerGrace, abandon) })()
	going, halt := context.WithCancel(ctx)
	defer halt()
	var senders errgroup.Group
	slots := semaphore.NewWeighted(int64(r.Parallel))
	var ended error
	for ended == nil {
		var b batch
		if b, ended = r.nextBatch(going); len(b.messages) == 0 {
			continue
		}
		weight := int64(1)
		// A batch with a barrier travels alone, or it would not divide what is before it from what is after.
		if slices.ContainsFunc(b.messages, func(m wire.Outgoing) bool { return m.Barrier }) {
			weight = int64(r.Parallel)
		}
		if err := slots.Acquire(going, weight); err != nil {
			ended = err
			break
		}
		senders.Go(func() error {
			defer slots.Release(weight)
			err := r.send(sending, b)
			if err != nil {
				halt() // before the slot is free, so that no later batch overtakes this one
			}
			return err
		})
	}
	if errors.Is(ended, io.EOF) {
		ended = nil
	}
	return cmp.Or(senders.Wait(), ended)
}

// nextBatch returns the next records to send, which may be none, and what ended the input if it has ended.
func (r *run) nextBatch(ctx context.Context) (batch, error) {
	if err := ctx.Err(); err != nil {
		return batch{}, err
	}
	known, journalled := r.journal.earlier[r.cutter.position]
	if !journalled {
		return r.cutter.cut(ctx, r.roomBeforeJournalled(), false)
	}
	b, ended := r.cutter.cut(ctx, known.Count, true)
	if ended != nil && !errors.Is(ended, io.EOF) {
		return batch{}, ended
	}
	found, err := b.entry(r.Spread)
	switch {
	case err != nil:
		return batch{}, err
	case found.Digest != known.Digest:
		return batch{}, r.changed(b)
	case known.State == stateStored:
		r.tally.update(func(report *Report) {
			report.Earlier, report.Stored = report.Earlier+int64(known.Count), withSpan(report.Stored, b.span())
		})
		return batch{}, nil
	}
	b.repeat = true
	return b, nil
}

// roomBeforeJournalled keeps a new batch from running into one that was sent before.
func (r *run) roomBeforeJournalled() int {
	for n := 1; n < r.Batch && len(r.journal.earlier) > 0; n++ {
		if _, journalled := r.journal.earlier[r.cutter.position+int64(n)]; journalled {
			return n
		}
	}
	return r.Batch
}

// changed starts afresh if this is plainly another input under the same name, such as the next day's export.
func (r *run) changed(b batch) error {
	if b.first == 0 && (r.journal.finished || r.Path == "") {
		r.cutter.putBack(b)
		return r.journal.restart()
	}
	where := "which now ends sooner"
	if len(b.lines) > 0 {
		where = fmt.Sprintf("within lines %d to %d", b.span().From, b.span().To)
	}
	return fmt.Errorf("%w, %s; restore them to resume, or pass --restart to publish everything again", ErrChanged, where)
}

func (r *run) send(ctx context.Context, b batch) error {
	e, err := b.entry(r.Spread)
	if err == nil {
		err = r.journal.record(e, stateSent)
	}
	if err != nil {
		return err
	}
	result, err := r.destination.PublishBatch(ctx, wire.PublishRequest{Messages: b.messages, Spread: r.Spread}, r.journal.key(b.first))
	if err != nil {
		return r.failed(b, e, err)
	}
	r.tally.update(func(report *Report) {
		report.Published, report.Stored = report.Published+int64(e.Count), withSpan(report.Stored, b.span())
		report.Duplicates += int64(result.Duplicates)
		if result.Subscribers != nil && *result.Subscribers == 0 {
			report.Unheard += int64(e.Count)
		}
	})
	r.pin.Do(func() { // This publish has created the queue.
		if settings, err := r.destination.Get(ctx); err == nil {
			r.pinJournal(settings)
		}
	})
	return r.journal.record(e, stateStored)
}

func (r *run) failed(b batch, e entry, err error) error {
	refusal, refused := problem.As(err)
	if !refused || b.repeat || errors.Is(err, client.ErrMayHaveApplied) {
		r.tally.update(func(report *Report) { report.Unanswered = withSpan(report.Unanswered, b.span()) })
		return err
	}
	var index int
	if _, scanErr := fmt.Sscanf(refusal.Field, "messages[%d]", &index); scanErr == nil && index < len(b.lines) {
		err = fmt.Errorf("line %d: %w", b.lines[index], err)
	}
	return errors.Join(err, r.journal.record(e, stateRefused))
}
