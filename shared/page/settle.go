package page

import (
	"context"

	"github.com/sluice/sluice/shared/table"
)

// Finishing reports whether a write has left the page with nothing to do but Settle.
func (p *Page) Finishing() bool {
	return p != nil && p.Empty() && p.Sealed() && !p.Gated && !p.Retired()
}

// Settle brings a page's index entry up to date, and retires the page if it is
// finished. It reports whether the page is now retired or gone. It may be
// skipped or repeated: a page that needs it stays in the index or before First.
func (s *Store) Settle(ctx context.Context, head Head, p *Page) (bool, error) {
	p, err := s.Flush(ctx, p)
	switch {
	case err != nil:
		return false, err
	case p == nil || p.Retired():
		return true, nil
	case p.Sheet != "":
		return false, s.settleSheet(ctx, head, p)
	case p.Finishing():
		if retired, err := s.retire(ctx, head, p); err != nil || retired {
			return retired, err
		}
	}
	return false, s.reindex(ctx, p)
}

func (s *Store) reindex(ctx context.Context, p *Page) error {
	var update table.Update
	for _, hold := range p.spent[:min(len(p.spent), maxSources)] {
		update.Do(hold.removal()...)
	}
	if err := p.placeExactly(&update, s.clock.Now()); err != nil || len(update.Actions) == 0 {
		return err
	}
	_, err := s.update(ctx, p.Address, update)
	return err
}

func (s *Store) settleSheet(ctx context.Context, head Head, sheet *Page) error {
	root, err := s.Read(ctx, sheet.Root())
	switch {
	case err != nil:
		return err
	case root.Barren() || root.Retired() && !sheet.Empty() && s.isLateCopy(ctx, sheet):
		return s.table.Delete(ctx, sheet.Key())
	case sheet.Empty() && root.Finishing():
		// This comes first, so that after a crash the sheet is still in the index.
		if _, err := s.retire(ctx, head, root); err != nil {
			return err
		}
	}
	return s.reindex(ctx, sheet)
}

// isLateCopy tells a sheet that was made anew while its page was being erased
// from one that was merely read before its last ack.
func (s *Store) isLateCopy(ctx context.Context, sheet *Page) bool {
	again, err := s.Read(ctx, sheet.Address)
	return err == nil && again != nil && !again.Empty()
}

// retire needs a page that is Finishing, and checks its sheets.
func (s *Store) retire(ctx context.Context, head Head, p *Page) (bool, error) {
	if p.Sheets > 1 {
		// Usually the newest sheet is still busy, which saves reading them all.
		newest, err := s.Read(ctx, p.Child(p.Sheets))
		if err != nil || newest != nil && !newest.Empty() {
			return false, err
		}
	}
	tree, err := s.Grow(ctx, p)
	if err != nil || len(tree) == 0 || !tree.Empty() {
		return false, err
	}
	if p.Lane.Kind == Keyed {
		if err := s.releaseKey(ctx, head, p, s.clock.Now()); err != nil {
			return false, err
		}
	}
	update := table.Update{Conditions: []table.Condition{table.Equal(attrNonce, p.item[attrNonce])}}
	update.Do(entry{p.Epoch.RetiredPartition(), p.numbered(table.TimeKey(tree.TouchedAt()))}.actions()...)
	update.Do(table.Set(table.AttrOwner, table.String(head.Owner)))
	_, err = s.update(table.Staged(ctx), p.Address, update)
	return err == nil, err
}

// Advance retires the finished pages at the start of a lane, before end, and
// raises First past them. It looks at up to limit pages and returns the new First.
func (s *Store) Advance(ctx context.Context, head Head, lane Lane, end, limit int64) (int64, error) {
	start := head.Lanes[lane].First
	first, end := start, min(end, start+limit)
	for batch, stuck := int64(2), false; first < end && !stuck; batch = min(4*batch, 100) {
		pages, err := s.ReadAll(ctx, Run(head.Address(lane, first), min(first+batch, end)))
		if err != nil {
			return start, err
		}
		for _, p := range pages {
			if p, err = s.SealIfBehind(ctx, head, p); err != nil {
				return start, err
			}
			done := p == nil || p.Retired()
			if p.Finishing() {
				if done, err = s.retire(ctx, head, p); err != nil {
					return start, err
				}
			}
			if stuck = !done; stuck {
				break
			}
			first++
		}
	}
	if first == start {
		return first, nil
	}
	return first, s.Raise(ctx, head, lane, First, first)
}
