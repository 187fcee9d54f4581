package queue

import (
	"context"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

// Configure edits a destination in place or, if create is set, makes a missing
// one. It reports whether it did the latter.
func (e *Engine) Configure(ctx context.Context, ref catalog.Ref, patch wire.Patch, create bool) (wire.Destination, bool, error) {
	for range page.MaxAttempts {
		edit, err := e.catalog.Prepare(ctx, ref, patch, create)
		if err == nil && edit.Before.Live() {
			err = e.checkEdit(ctx, edit.Before, edit.After)
		}
		if err != nil {
			return wire.Destination{}, false, err
		}
		dest, written, err := e.catalog.Commit(ctx, edit)
		if err != nil {
			return wire.Destination{}, false, err
		}
		if written {
			return dest.Destination, !edit.Before.Live(), e.followEdit(ctx, dest)
		}
	}
	return wire.Destination{}, false, errContended
}

// checkEdit refuses a change that the messages already in a queue could not live through.
func (e *Engine) checkEdit(ctx context.Context, before, after *catalog.Record) error {
	if obstacle := barrierObstacle(after); obstacle != "" {
		if pending, err := e.barrierPending(ctx, before); err != nil || pending {
			return orRefusal(err, problem.New(problem.Conflict, "queue %s has a barrier, which cannot hold %s; wait until it is acked", before.Name, obstacle))
		}
	}
	// More children would move keys to other queues, and so would fewer.
	if before.Ordered == after.Ordered && (!before.Ordered || before.Children == after.Children) {
		return nil
	}
	members, err := e.members(ctx, before, true)
	if err != nil {
		return err
	}
	if status, _, err := e.status(ctx, members); err != nil || status.Pending > 0 {
		return orRefusal(err, problem.New(problem.NotEmpty,
			"queue %s holds %d messages, whose order a change of ordered or children would break; drain or purge it first", before.Name, status.Pending))
	}
	return nil
}

func orRefusal(err error, refusal *problem.Error) error {
	if err != nil {
		return err
	}
	return refusal
}

// shrinkTime is how long an edit moves messages before it leaves the rest to retention.
const shrinkTime = 10 * time.Second

func (e *Engine) followEdit(ctx context.Context, dest *catalog.Record) error {
	e.hints.forget(dest.Family())
	e.hints.of(dest.Ref).saw(dest, e.now())
	e.waiters.wake(dest, wire.MaxBatch)
	if dest.Child == 0 && dest.DeadLetterQueue == dest.Ref.DeadLetters().Name {
		if _, err := e.catalog.DeadLetterQueue(ctx, dest); err != nil {
			return err
		}
	}
	children, err := e.catalog.SyncFamily(ctx, dest)
	end := e.now().Add(shrinkTime)
	for _, child := range children {
		e.hints.forget(child.Ref)
		for more := child.Draining; more && err == nil && e.now().Before(end); {
			var failure error
			more, failure = e.drain(ctx, child.Ref)
			e.chore(ctx, child, "removing a child", failure)
		}
	}
	return err
}

// Describe returns a destination.
func (e *Engine) Describe(ctx context.Context, ref catalog.Ref) (catalog.Record, error) {
	dest, err := e.get(ctx, ref)
	if err != nil {
		return catalog.Record{}, err
	}
	return *dest, nil
}

// List returns destinations in order of project, kind and name.
func (e *Engine) List(ctx context.Context, selection catalog.Selection, paging wire.Paging) (wire.List[catalog.Record], error) {
	return e.catalog.List(ctx, selection, paging)
}

// ConfigureProject edits a project or, if create is set, makes it. It reports whether it did the latter.
func (e *Engine) ConfigureProject(ctx context.Context, name string, patch wire.Patch, create bool) (wire.Project, bool, error) {
	project, created, err := e.catalog.ConfigureProject(ctx, name, patch, create)
	e.hints.destinations.Purge()
	return project, created, err
}

// Project returns a project.
func (e *Engine) Project(ctx context.Context, name string) (wire.Project, error) {
	return e.catalog.Project(ctx, name)
}

// Projects lists projects by name.
func (e *Engine) Projects(ctx context.Context, paging wire.Paging) (wire.List[wire.Project], error) {
	return e.catalog.Projects(ctx, paging)
}

// DeleteProject removes a project that has no destinations. Its keys are the caller's to revoke.
func (e *Engine) DeleteProject(ctx context.Context, name string) error {
	return e.catalog.DeleteProject(ctx, name)
}
