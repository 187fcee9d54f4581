package queue

import (
	"context"
	"slices"

	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/segment"
)

// storesAhead is how many of a lane's segments are stored together. More would
// outrun their window, unless one write appends them all.
const storesAhead = 6

// commitLane publishes the runs of one lane in order. Each message with a
// dedupId is a run, so there can be 1,000, and a call for each would take seconds.
func (p *publication) commitLane(ctx context.Context, root string, runs []*run) (done []*stored, err error) {
	for ahead := storesAhead; len(done) < len(runs); {
		next := runs[len(done):min(len(done)+ahead, len(runs))]
		batch := make([]*stored, len(next))
		err := fan.Each(ctx, len(next), func(i int) (err error) {
			batch[i], err = p.storeRun(ctx, root, next[i])
			return err
		})
		if err != nil {
			return nil, err
		}
		seen, err := p.landTogether(ctx, batch)
		if err != nil {
			return nil, err
		}
		ahead = storesAhead
		if _, landed := seen.Landing(batch[0].Ref); landed && batch[0].created {
			ahead = min(seen.Room(), page.MaxTogether)
		}
		if err := p.commitEach(ctx, batch, seen); err != nil {
			return nil, err
		}
		done = append(done, batch...)
	}
	return done, nil
}

// landTogether appends a batch by one write if it is all new, or looks for it by
// one read if it starts with a repeat. It returns the page that it saw, if any.
func (p *publication) landTogether(ctx context.Context, batch []*stored) (*page.Page, error) {
	first := batch[0]
	window, ok := page.ParseAddress(first.Window)
	if !ok || len(batch) == 1 || slices.ContainsFunc(batch, func(s *stored) bool { return s.plan.Child != first.plan.Child }) {
		return nil, nil
	}
	target, err := p.child(ctx, first.plan.Child)
	if err != nil || window.Epoch != target.Head.Epoch {
		return nil, err
	}
	for _, s := range batch {
		s.target = target
	}
	if !first.created {
		return p.pages.Read(ctx, window)
	}
	hint := p.hints.of(target.Ref)
	if window.Lane.Kind != page.Ready || slices.ContainsFunc(batch, func(s *stored) bool {
		return !s.created || s.Count > 1 || s.plan.Barrier || s.Window != first.Window
	}) {
		return nil, nil
	}
	tail := hint.tail(target.Head, window.Lane)
	if !tail.Open() || tail.Number != window.Number {
		return nil, nil
	}
	refs := make([]segment.Ref, len(batch))
	for i, s := range batch {
		refs[i] = s.Ref
	}
	if err := p.inTime(); err != nil {
		return nil, err
	}
	seen, tail, err := p.pages.AppendTogether(ctx, target.Head, window.Lane, tail, refs, p.began)
	hint.sawTail(target.Head, window.Lane, tail)
	return seen, err
}

// commitEach commits segments in order, without a call for those that are on seen.
func (p *publication) commitEach(ctx context.Context, batch []*stored, seen *page.Page) (err error) {
	for i := 0; err == nil && i < len(batch); i++ {
		if landing, landed := seen.Landing(batch[i].Ref); landed {
			batch[i].landing = landing
			err = p.committed(ctx, batch[i])
		} else {
			err = p.commit(ctx, batch[i])
		}
	}
	return err
}
