package queue

import (
	"context"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/page"
)

// picker says where a message goes, if it is to leave its queue.
type picker func(offer) (page.Move, bool)

// moveOut moves the unfinished messages of a page that choose picks, in as many
// writes as it takes, and counts them.
func (e *Engine) moveOut(ctx context.Context, dest *catalog.Record, tree page.Tree, choose picker) (count int, err error) {
	for conflicts := 0; len(tree) > 0; {
		now := e.now()
		var change *page.Change
		var ledger *page.Page
		assigned, complete := 0, true
		for _, p := range tree {
			if change == nil {
				ledger = p
				change, assigned, complete = planMoves(tree[0], p, now, choose)
			} else if other, _, _ := planMoves(tree[0], p, now, choose); other != nil {
				complete = false
				break
			}
		}
		if change == nil {
			return count, nil
		}
		if err := e.noteReach(ctx, dest, ledger); err != nil {
			return count, err
		}
		applied, err := e.apply(ctx, dest, tree[0], change)
		if err != nil {
			return count, err
		}
		if !applied.OK {
			if conflicts++; conflicts == page.MaxAttempts {
				return count, errContended
			}
		} else if count += assigned; complete {
			return count, nil
		}
		if tree, err = e.pages.ReadTree(ctx, tree[0].Address); err != nil {
			return count, err
		}
	}
	return count, nil
}

// planMoves returns nil if choose picks nothing on a ledger.
func planMoves(root, ledger *page.Page, now time.Time, choose picker) (change *page.Change, assigned int, complete bool) {
	offers := waitingOffers(ledger, 0)
	for i := range ledger.Holds {
		if hold := &ledger.Holds[i]; hold.State != page.Moving {
			offers = append(offers, heldOffers(ledger, hold)...)
		}
	}
	slices.SortFunc(offers, func(a, b offer) int { return a.offset - b.offset })
	change, complete = ledger.Change(now), true
	for _, o := range offers {
		move, chosen := choose(o)
		if !chosen {
			continue
		}
		terms := movingTerms(o.terms(page.Moving, now), move, now)
		if complete = change.Assign(o.offset, o.from, terms, root.EntryAt(o.offset).MaxWeight()); !complete {
			break
		}
		assigned++
	}
	if assigned == 0 {
		return nil, 0, true
	}
	return change, assigned, complete
}
