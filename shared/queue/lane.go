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

// commitLane stores count segments of one lane, and commits them in order. Each message
// with a dedupId is a segment, so there can be 1,000, and a call for each would take seconds.
func (p *publication) commitLane(ctx context.Context, count int, store func(i int) (*stored, error)) (done []*stored, err error) {
	for ahead := storesAhead; len(done) < count; {
		batch := make([]*stored, min(ahead, count-len(done)))
		err := fan.Each(ctx, len(batch), func(i int) (err error) {
			batch[i], err = store(len(done) + i)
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
		s.target, s.batch = target, batch
	}
	if !first.created {
		return p.pages.Read(ctx, window)
	}
	hint := p.hints.of(target.Ref)
	tail := hint.tail(target.Head, window.Lane)
	if first.tail != nil {
		tail = *first.tail
	}
	if !tail.Open() || tail.Number != window.Number || slices.ContainsFunc(batch, func(s *stored) bool { return !s.landsWith(first) }) {
		return nil, nil
	}
	var more []segment.Ref
	for _, s := range batch[1:] {
		more = append(more, s.Ref)
	}
	together := p.appendOf(ctx, first, window)
	if len(together.Delays) > 0 {
		together.Delays = []page.Delay{{Count: len(batch), Due: together.Delays[0].Due}}
	}
	seen, tail, err := p.pages.AppendTogether(ctx, target.Head, tail, together, more)
	hint.sawTail(target.Head, window.Lane, tail)
	return seen, err
}

// landsWith reports whether one write, and one hold if it is delayed, can serve for both.
func (s *stored) landsWith(first *stored) bool {
	return s.created && s.Count == 1 && !s.plan.Barrier && s.Window == first.Window &&
		slices.EqualFunc(s.plan.Delays, first.plan.Delays, func(a, b page.Delay) bool { return a.Due.Equal(b.Due) })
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
