package queue

import (
	"context"
	"errors"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

// Delete removes a destination, with its children and the dead-letter queue that
// it made. Unless forced, it refuses if any holds a message or a topic has subscribers.
func (e *Engine) Delete(ctx context.Context, ref catalog.Ref, force bool) error {
	dest, err := e.get(ctx, ref)
	if err != nil {
		return err
	}
	members, err := e.deletedWith(ctx, dest)
	if err != nil {
		return err
	}
	if !force {
		if err := e.checkUnused(ctx, members); err != nil {
			return err
		}
	}
	// The base goes last, so that a deletion that is cut short can be sent again.
	for _, group := range [][]*catalog.Record{members[1:], members[:1]} {
		err := fan.Each(ctx, len(group), func(i int) error {
			defer e.hints.forget(group[i].Ref)
			if force {
				return e.catalog.End(ctx, group[i], catalog.Ending{Delete: true})
			}
			if deleted, err := e.deleteIfEmpty(ctx, group[i]); err != nil || !deleted {
				return orRefusal(err, problem.New(problem.NotEmpty, "%s %s is in use; add force=true to delete it with its messages", group[i].Kind, group[i].Name))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	e.waiters.wake(dest, wire.MaxBatch)
	return e.catalog.Disown(ctx, dest)
}

// deletedWith returns a destination followed by those that go with it.
func (e *Engine) deletedWith(ctx context.Context, dest *catalog.Record) ([]*catalog.Record, error) {
	if dest.Kind == wire.Topic {
		return []*catalog.Record{dest}, nil
	}
	related, err := e.catalog.ReadAll(ctx, []catalog.Ref{dest.Ref.DeadLetters(), dest.Family()})
	if err != nil {
		return nil, err
	}
	if dest.Child > 0 && !dest.Draining && related[1].Live() {
		return nil, problem.New(problem.Conflict, "%s is a child of queue %s; lower that queue's children, or delete it", dest.Name, dest.Base)
	}
	members, err := e.members(ctx, dest, true)
	if dead := related[0]; dead.Live() && dead.DeadLetterOf == dest.Name {
		members = append(members, dead)
	}
	return members, err
}

func (e *Engine) checkUnused(ctx context.Context, members []*catalog.Record) error {
	if topic := members[0]; topic.Kind == wire.Topic {
		subscribers, err := e.catalog.Subscribers(ctx, topic)
		if err != nil || len(subscribers) > 0 {
			return orRefusal(err, problem.New(problem.NotEmpty, "topic %s has %d subscribers; remove them, or add force=true", topic.Name, len(subscribers)))
		}
	}
	return fan.Each(ctx, len(members), func(i int) error {
		member := members[i]
		if counted, err := e.census(ctx, member, member.Head, purgePages); err != nil || counted.pending() > 0 {
			return orRefusal(err, problem.New(problem.NotEmpty, "%s %s holds %d messages; add force=true to delete them with it", member.Kind, member.Name, counted.pending()))
		}
		return nil
	})
}

// deleteIfEmpty closes a destination's lanes, checks by strong reads that every
// page is finished, and deletes it unless a publish has opened a lane meanwhile.
func (e *Engine) deleteIfEmpty(ctx context.Context, dest *catalog.Record) (bool, error) {
	for _, lane := range dest.Head.SortedLanes() {
		if _, err := e.pages.Close(ctx, dest.Head, lane); err != nil && !errors.Is(err, page.ErrEpochOver) {
			return false, err
		}
	}
	closed, err := e.catalog.Read(ctx, dest.Ref)
	if err != nil || !closed.Live() || closed.Incarnation != dest.Incarnation {
		return err == nil, err
	}
	for _, lane := range closed.Head.SortedLanes() {
		tail := closed.Head.Lanes[lane].Tail
		first, err := e.pages.Advance(ctx, closed.Head, lane, tail.End(), 100*statusPages)
		if err != nil || tail.Open() || first < tail.End() {
			return false, err
		}
	}
	if hasKeyed(closed, closed.Head) {
		if empty, err := e.keysAreEmpty(ctx, closed); err != nil || !empty {
			return false, err
		}
	}
	if dest.Draining && !closed.Draining {
		return false, nil
	}
	err = e.catalog.End(ctx, closed, catalog.Ending{Delete: true, IfUntouched: true})
	if errors.Is(err, catalog.ErrTouched) {
		return false, nil
	}
	return err == nil, err
}

// indexLag is far more than the index usually lags.
const indexLag = 5 * time.Second

// keysAreEmpty counts keyed lanes, which only the index leads to. After a recent
// publish it gives the index time to show it, and counts again.
func (e *Engine) keysAreEmpty(ctx context.Context, dest *catalog.Record) (bool, error) {
	counted, err := e.census(ctx, dest, dest.Head, statusPages)
	if wait := counted.activity.PublishedAt.Add(indexLag).Sub(e.now()); err == nil && counted.pending() == 0 && wait > 0 {
		select {
		case <-e.clock.After(min(wait, indexLag)):
			counted, err = e.census(ctx, dest, dest.Head, statusPages)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err == nil && counted.pending() == 0, err
}
