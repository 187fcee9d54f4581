// Package move runs SQS's message move tasks as redrives. A task's progress is in
// the table, so the schedule finishes what the request that started it could not.
package move

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/api"
	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/sqsapi/internal/annex"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

// Status is a task's state, in SQS's words.
type Status string

// The states.
const (
	Running   Status = "RUNNING"
	Completed Status = "COMPLETED"
	Cancelled Status = "CANCELLED"
	Failed    Status = "FAILED"
)

// Kept is how many of a queue's latest tasks are remembered.
const Kept = 10

const (
	runningPartition = "sqs/moves"
	// restPause is between looks at tasks that have all used up their second.
	restPause = 250 * time.Millisecond
)

var errResting = errors.New("the task has used up this second")

// Refusals of Start and Cancel.
var (
	ErrBusy       = errors.New("a move task is running already")
	ErrNotRunning = errors.New("no such move task is running")
)

// Task moves what a dead-letter queue held when it started.
type Task struct {
	ID     string
	Source catalog.Ref
	// Into is empty to send each message back to its own queue.
	Into string
	// Pattern is that of the key which started it.
	Pattern string
	// PerSecond is 0 for full speed. Otherwise a stretch has at most so many, and none starts before NextAt.
	PerSecond int
	NextAt    time.Time
	Status    Status
	Failure   string
	StartedAt time.Time
	ToMove    int64
	Moved     int64
	Skipped   int64
	Cursor    string
}

// history is newest first. Only the first can be running.
type history []Task

func (h history) running() bool { return len(h) > 0 && h[0].Status == Running }

func (h history) IndexPartition() string {
	if h.running() {
		return runningPartition
	}
	return ""
}

// Tasks are the move tasks of a deployment.
type Tasks struct{ api.Services }

func key(source catalog.Record) table.Key { return annex.Key(source, "moves") }

// Start records a task and works on it for about so long.
func (t Tasks) Start(ctx context.Context, source catalog.Record, task Task, budget time.Duration) error {
	status, err := t.Engine.Status(ctx, source.Ref, false)
	if err != nil {
		return err
	}
	task.Source, task.Status, task.StartedAt, task.ToMove = source.Ref, Running, t.Clock.Now(), status.Pending
	err = annex.Edit(ctx, t.Table, key(source), func(h *history) error {
		if h.running() {
			return ErrBusy
		}
		*h = slices.Insert((*h)[:min(len(*h), Kept-1)], 0, task)
		return nil
	})
	if err != nil {
		return err
	}
	for until := time.Now().Add(budget); time.Now().Before(until); {
		more, err := t.step(ctx, key(source))
		if err != nil && !errors.Is(err, errResting) {
			t.Logger.WarnContext(ctx, "move task left to the schedule", "queue", source.Ref.String(), "error", err)
		}
		if !more || task.PerSecond > 0 {
			break
		}
	}
	return nil
}

// List returns a queue's latest tasks, newest first.
func (t Tasks) List(ctx context.Context, source catalog.Record) ([]Task, error) {
	return annex.Read[history](ctx, t.Table, key(source))
}

// Cancel stops a running task after the stretch in progress, and says how many it has moved.
func (t Tasks) Cancel(ctx context.Context, source catalog.Record, id string) (moved int64, err error) {
	err = annex.Edit(ctx, t.Table, key(source), func(h *history) error {
		if !h.running() || (*h)[0].ID != id {
			return ErrNotRunning
		}
		(*h)[0].Status, moved = Cancelled, (*h)[0].Moved
		return nil
	})
	return moved, err
}

// Resume advances the running tasks in turn, until all have ended or about so long has passed.
func (t Tasks) Resume(ctx context.Context, budget time.Duration) error {
	var running []table.Key
	for entry, err := range table.EachEntry(ctx, t.Table, table.Span{Partition: runningPartition}) {
		if err != nil {
			return err
		}
		running = append(running, entry.Key)
	}
	var failures error
	inBudget, cancel := context.WithTimeout(ctx, budget)
	defer cancel()
	for resting := 0; len(running) > 0 && inBudget.Err() == nil; running = running[1:] {
		more, err := t.step(ctx, running[0])
		if errors.Is(err, errResting) {
			resting, more, err = resting+1, true, nil
		} else {
			resting = 0
		}
		if resting >= len(running) {
			select {
			case <-t.Clock.After(restPause):
			case <-inBudget.Done():
			}
			resting = 0
		}
		if failures = errors.Join(failures, err); more {
			running = append(running, running[0])
		}
	}
	return failures
}

// takeSecond gives each second of a task with a rate to one runner.
func (t Tasks) takeSecond(ctx context.Context, key table.Key, id string) error {
	return annex.Edit(ctx, t.Table, key, func(h *history) error {
		now := t.Clock.Now()
		if !h.running() || (*h)[0].ID != id || now.Before((*h)[0].NextAt) {
			return errResting
		}
		(*h)[0].NextAt = now.Add(time.Second)
		return nil
	})
}

// step moves one stretch. Two runners may take the same one: a redrive moves each message once.
func (t Tasks) step(ctx context.Context, key table.Key) (more bool, err error) {
	tasks, err := annex.Read[history](ctx, t.Table, key)
	if err != nil || !tasks.running() {
		return false, err
	}
	task := tasks[0]
	if task.PerSecond > 0 {
		if err := t.takeSecond(ctx, key, task.ID); err != nil {
			return false, err
		}
	}
	result, refusal, err := t.redrive(ctx, key, task)
	if err != nil {
		return false, err
	}
	err = annex.Edit(ctx, t.Table, key, func(h *history) error {
		if i := slices.IndexFunc(*h, func(other Task) bool { return other.ID == task.ID }); i >= 0 {
			(*h)[i].advance(task.Cursor, result, refusal)
		}
		more = h.running()
		return nil
	})
	return more && err == nil, err
}

// redrive tells a refusal, which ends the task, from a failure that may pass.
func (t Tasks) redrive(ctx context.Context, at table.Key, task Task) (result wire.RedriveResult, refusal string, err error) {
	source, err := t.Engine.Describe(ctx, task.Source)
	if err == nil && key(source) != at {
		return result, "the source queue was deleted", nil
	}
	if err == nil {
		starter := auth.Caller{Key: wire.Key{Queues: task.Pattern}}
		result, err = t.Engine.RedriveAtMost(ctx, task.Source, wire.RedriveRequest{Into: task.Into, Cursor: task.Cursor}, starter.Covers, cmp.Or(task.PerSecond, math.MaxInt))
	}
	if refused, ok := problem.As(err); ok && !refused.Code.Retryable() {
		return result, refused.Detail, nil
	}
	return result, "", err
}

func (task *Task) advance(from string, result wire.RedriveResult, refusal string) {
	task.Moved += int64(result.Moved)
	if task.Status != Running || task.Cursor != from {
		return
	}
	task.Cursor, task.Skipped = result.Cursor, task.Skipped+int64(result.Skipped)
	// Stopping at ToMove keeps a task from chasing messages that fail again.
	ended := result.Cursor == "" || task.Moved+task.Skipped >= task.ToMove
	switch {
	case refusal != "":
		task.Status, task.Failure = Failed, refusal
	case ended && task.Skipped > 0:
		task.Status, task.Failure = Failed, "CouldNotDetermineMessageSource"
	case ended:
		task.Status = Completed
	}
}
