package queue

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/page"
)

// share is a number of messages that is counted once, under a name that every attempt agrees on.
type share struct {
	name  string
	count int
}

// tallyKeyed counts what went to keyed lanes, which are too many to add up.
func (p *publication) tallyKeyed(ctx context.Context, segments []*stored) error {
	var targets []*catalog.Record
	var shares [][]share
	// common has, by target, the place of the share for all that has no dedupId.
	common := map[int]int{}
	for _, s := range segments {
		if at := s.landing.Position.Page; at.Lane.Kind != page.Keyed || at.Epoch != s.target.Head.Epoch {
			continue
		}
		t := slices.IndexFunc(targets, func(target *catalog.Record) bool { return target.Head.Epoch == s.target.Head.Epoch })
		if t < 0 {
			t, targets, shares = len(targets), append(targets, s.target), append(shares, nil)
		}
		// One with a dedupId stands alone, so that a duplicate can count it for a winner that crashed.
		i, started := common[t]
		if !started || s.plan.By != "" {
			i, shares[t] = len(shares[t]), append(shares[t], share{name: "published/" + s.Name()})
		}
		if shares[t][i].count += s.Count; s.plan.By == "" {
			common[t] = i
		}
	}
	return fan.Each(ctx, len(targets), func(t int) error {
		tallying := *p
		tallying.dest, tallying.remembered = targets[t], nil
		return tallying.tally(ctx, page.Published, shares[t]...)
	})
}

// tally adds to one of p.dest's counting lanes.
func (p *publication) tally(ctx context.Context, kind page.LaneKind, shares ...share) error {
	_, err := p.commitLane(ctx, len(shares), func(i int) (*stored, error) {
		draft := p.draft(p.scoped(shares[i].name))
		draft.Count = shares[i].count
		s, err := p.store(ctx, draft, &run{lane: page.Lane{Kind: kind}}, runPlan{})
		if err == nil {
			s.shared = true
		}
		return s, err
	})
	if errors.Is(err, errOutlived) {
		return nil
	}
	return err
}
