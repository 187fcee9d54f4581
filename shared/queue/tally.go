package queue

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/page"
)

// tallyKeyed counts what went to keyed lanes, which are too many to add up.
func (p *publication) tallyKeyed(ctx context.Context, segments []*stored) error {
	// A share is named after its first segment, which every attempt agrees on.
	type share struct {
		first *stored
		count int
	}
	var shares []share
	for _, s := range segments {
		if at := s.landing.Position.Page; at.Lane.Kind != page.Keyed || at.Epoch != s.target.Head.Epoch {
			continue
		}
		// One with a dedupId stands alone, so that a duplicate can count it for a winner that crashed.
		i := slices.IndexFunc(shares, func(other share) bool {
			return s.plan.By == "" && other.first.plan.By == "" && other.first.target.Ref == s.target.Ref
		})
		if i < 0 {
			i, shares = len(shares), append(shares, share{first: s})
		}
		shares[i].count += s.Count
	}
	return fan.Each(ctx, len(shares), func(i int) error {
		tallying := *p
		tallying.dest, tallying.remembered = shares[i].first.target, nil
		return tallying.tally(ctx, page.Published, "published/"+shares[i].first.Name(), shares[i].count)
	})
}

// tally adds to one of p.dest's counting lanes, once per name.
func (p *publication) tally(ctx context.Context, kind page.LaneKind, name string, count int) error {
	draft := p.draft(p.scoped(name))
	draft.Count = count
	s, err := p.store(ctx, draft, &run{lane: page.Lane{Kind: kind}}, runPlan{})
	if err != nil {
		return err
	}
	s.shared = true
	if err := p.commit(ctx, s); !errors.Is(err, errOutlived) {
		return err
	}
	return nil
}
