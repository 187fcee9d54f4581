package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/wire"
)

func (p *publication) report(result *wire.PublishResult, s *stored, members []int) {
	pageName := s.landing.Position.Page.String()
	for i, member := range members {
		result.IDs[member] = page.MessageID(pageName, s.landing.Offset+i)
		if p.heard != nil {
			p.heard[member] = slices.ContainsFunc(s.plan.Forwards, func(f forward) bool { return f.picks(i) })
		}
	}
	if s.duplicate {
		result.Duplicates += len(members)
	}
}

func (p *publication) newResult(count int) wire.PublishResult {
	return wire.PublishResult{IDs: make([]string, count)}
}

func (p *publication) finish(result wire.PublishResult, segments []*stored) wire.PublishResult {
	if p.dest.Kind == wire.Topic {
		reached := map[string]bool{}
		for _, s := range segments {
			for _, f := range s.plan.Forwards {
				reached[f.Annex] = true
			}
		}
		result.Subscribers = new(len(reached))
	}
	return result
}

// commitRuns publishes lanes side by side, and the runs of each in order. The
// ids of the segments derive from root, if there is one.
func (p *publication) commitRuns(ctx context.Context, root string, lanes [][]*run, repeats map[int]int) (wire.PublishResult, error) {
	done := make([][]*stored, len(lanes))
	err := fan.Each(ctx, len(lanes), func(l int) (err error) {
		done[l], err = p.commitLane(ctx, len(lanes[l]), func(i int) (*stored, error) { return p.storeRun(ctx, root, lanes[l][i]) })
		return err
	})
	if err != nil {
		return wire.PublishResult{}, err
	}
	result, segments := p.newResult(len(p.messages)), slices.Concat(done...)
	for i, r := range slices.Concat(lanes...) {
		p.report(&result, segments[i], r.members)
	}
	for repeat, first := range repeats {
		result.IDs[repeat] = result.IDs[first]
		result.Duplicates++
	}
	return p.finish(result, segments), p.tallyKeyed(ctx, segments)
}

// errRecordChanged says that a segment's record has been reloaded, and differs.
var errRecordChanged = errors.New("segment record changed")

func (p *publication) appendOf(ctx context.Context, s *stored, window page.Address) page.Append {
	// Another attempt may have stored it after this one began, and it must not seem older than it is.
	at := p.began
	if !s.created {
		at = p.now()
	}
	return page.Append{
		Ref: s.Ref, At: at, Window: window, Delays: s.plan.Delays, Barrier: s.plan.Barrier, Private: s.private(),
		StillStored: func() error {
			record, err := p.segments.Reload(ctx, s.Ref)
			if err == nil && record.Window != s.Window {
				s.Record, err = record, errRecordChanged
			}
			return err
		},
		InTime: p.inTime,
	}
}

func (p *publication) inTime() error {
	if p.now().Sub(p.began) > publishLimit {
		return errLate
	}
	return nil
}

// commit sees to it that a segment's reference is on exactly one page.
func (p *publication) commit(ctx context.Context, s *stored) (err error) {
	if s.target, err = p.child(ctx, s.plan.Child); err != nil {
		return err
	}
	for range page.MaxAttempts {
		if s.Window == "" {
			position, landed := page.ParsePosition(s.Landing)
			if s.landing.Position = position; !landed {
				return segment.ErrWithdrawn
			}
			return nil
		}
		switch err := p.tryAppend(ctx, s); {
		case err == nil:
			return p.committed(ctx, s)
		case errors.Is(err, page.ErrEpochOver):
			if err := p.retarget(ctx, s); err != nil {
				return err
			}
		case !errors.Is(err, errRecordChanged):
			return err
		}
	}
	return errContended
}

func (p *publication) tryAppend(ctx context.Context, s *stored) error {
	window, ok := page.ParseAddress(s.Window)
	if !ok {
		return fmt.Errorf("%w: window %q", segment.ErrDamaged, s.Window)
	}
	if window.Epoch != s.target.Head.Epoch {
		// Another attempt may know of a later purge than this one does.
		if err := p.retarget(ctx, s); err != nil {
			return err
		}
	}
	if s.tail == nil {
		tail, err := p.currentTail(ctx, s.target, window.Lane)
		if s.tail = &tail; err != nil {
			return err
		}
	}
	head, hint, appending := s.target.Head, p.hints.of(s.target.Ref), p.appendOf(ctx, s, window)
	appending.Crowded = hint.crowded(p.began)
	landing, tail, err := p.pages.Append(ctx, head, *s.tail, appending)
	s.landing, s.tail = landing, nil
	if hint.sawTail(head, window.Lane, tail); landing.Collided {
		hint.sawCollision(p.began)
	}
	if !errors.Is(err, page.ErrWindowSpent) {
		return err
	}
	// The walk ended at the lane's tail, but a keyed lane may have to be opened again.
	if window.Lane.Kind == page.Keyed {
		if tail, err = p.startTail(ctx, s.target, window.Lane); err != nil {
			return err
		}
	}
	record, err := p.segments.MoveWindow(ctx, s.Record, head.Address(window.Lane, tail.Number).String())
	if err != nil {
		return err
	}
	// Another attempt may have moved it first, to a later run of a keyed lane.
	if s.Record = record; window.Lane.Kind != page.Keyed {
		s.tail = &tail
	}
	return errRecordChanged
}

// currentTail is startTail for a segment that may have landed already, and so opens nothing.
func (p *publication) currentTail(ctx context.Context, target *catalog.Record, lane page.Lane) (page.Tail, error) {
	if lane.Kind == page.Keyed {
		return p.pages.ReadTail(ctx, target.Head, lane)
	}
	return p.startTail(ctx, target, lane)
}

// errOutlived says that the messages that a tally counts were purged first.
var errOutlived = errors.New("tally outlived its generation")

// retarget reads again the queue that a segment goes to.
func (p *publication) retarget(ctx context.Context, s *stored) error {
	window, _ := page.ParseAddress(s.Window)
	dest, err := p.reread(ctx)
	if err != nil {
		return err
	}
	s.target, s.tail = dest, nil
	if s.plan.Child > 0 && window.Epoch.Store != dest.Head.Epoch.Store {
		if s.target, err = (&publication{Engine: p.Engine, dest: dest}).child(ctx, s.plan.Child); err != nil {
			return err
		}
	}
	if window.Lane.IsTally() && window.Epoch != s.target.Head.Epoch {
		return errOutlived
	}
	return nil
}

// committed does what has to follow an append before the publish is answered.
func (p *publication) committed(ctx context.Context, s *stored) error {
	at, head := s.landing.Position.Page, s.target.Head
	switch {
	case at.Epoch != head.Epoch || at.Lane.IsTally():
		return nil
	case p.dest.Kind == wire.Topic:
		return p.forwardLanded(ctx, s)
	case s.plan.Barrier:
		if err := p.pages.Raise(ctx, head, at.Lane, page.Fence, at.Number+1); err != nil {
			return err
		}
	case at.Lane.Kind != page.Ready:
		p.hints.of(s.target.Ref).setQuiet(head, at.Lane.Priority, p.began)
	}
	if !s.duplicate {
		p.waiters.wake(s.target, s.Count)
	}
	return nil
}
