package page

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/table"
)

// resendLimit is how long the put that made a page could be sent again. That would make
// it anew with its nonce, and a publish that is under way could land there. So a page
// that is erased sooner leaves a plug for a few minutes.
const resendLimit = time.Minute

// Erase deletes a page that is retired or purged, with its segments and sheets.
// The page goes last, so an erase that is cut short can be repeated.
func (s *Store) Erase(ctx context.Context, p *Page, segments *segment.Store) error {
	if !p.Sealed() {
		// A publish that raced with the purge must not land after the segments are listed.
		var err error
		if p, err = s.Seal(ctx, p.Address); err != nil || p == nil {
			return err
		}
	}
	if p.Lane.Kind == Keyed && !p.Retired() {
		// The lane goes with its last page and no sooner, as appends take a missing lane's pages for sealed.
		if _, err := s.swapTail(table.Staged(ctx), Head{Epoch: p.Epoch}, p.Lane, tailOf(p), Tail{}); err != nil {
			return err
		}
	}
	entries, now := p.Entries(), s.clock.Now()
	err := fan.Each(ctx, len(entries), func(i int) error {
		return segments.Erase(ctx, entries[i].Ref, p.Epoch.Prefix(), Position{p.Address, entries[i].Start}.String(), now)
	})
	if err != nil {
		return err
	}
	tree, err := s.Grow(ctx, p)
	if err != nil {
		return err
	}
	sheets := slices.DeleteFunc(tree, func(p *Page) bool { return p.Sheet == "" })
	if err := fan.Each(ctx, len(sheets), func(i int) error { return s.table.Delete(table.Staged(ctx), sheets[i].Key()) }); err != nil {
		return err
	}
	if now.Sub(p.Born) < resendLimit {
		return s.table.Put(ctx, p.Key(), segment.Expiring(plug(p.Born), p.String(), p.Born.Add(resendLimit)))
	}
	return s.table.Delete(ctx, p.Key())
}

// KeyedLaneOf returns the epoch and the lane of a keyed lane's item.
func KeyedLaneOf(key table.Key) (Address, bool) {
	name, isLane := strings.CutPrefix(key.PK, lanePrefix)
	address, ok := ParseAddress(name + "-0")
	return address, isLane && ok
}

// CollectKeyedLane deletes a scanned lane if a stale writer opened it on a page that has since been erased.
func (s *Store) CollectKeyedLane(ctx context.Context, lane Address, item table.Item, cutoff time.Time) (bool, error) {
	tail, err := decodeTail(item[attrKeyedTail])
	if err != nil || !tail.born.Before(cutoff) {
		return false, err
	}
	if last, err := s.Read(ctx, lane.At(tail.Number)); err != nil || tail.Is(last) {
		return false, err
	}
	_, err = s.swapTail(ctx, Head{Epoch: lane.Epoch}, lane.Lane, tail, Tail{})
	return true, err
}

// CollectStray deletes a scanned page if it is one that a stale writer made
// before cutoff and that nothing leads to.
func (s *Store) CollectStray(ctx context.Context, p *Page, cutoff time.Time) (bool, error) {
	switch {
	case p.Sheet != "":
		root, err := s.Read(ctx, p.Root())
		if err != nil || !root.Barren() {
			return false, err
		}
		return true, s.table.Delete(ctx, p.Key())
	case p.Count > 0 || p.Retired() || !p.Born.Before(cutoff):
		return false, nil
	case p.Lane.Kind == Keyed:
		// A keyed lane that is still in this run needs each page, to open the next.
		tail, err := s.ReadTail(ctx, Head{Epoch: p.Epoch}, p.Lane)
		if err != nil || !p.Gated || tail.Open() && tail.Number < p.Number+1<<runBits {
			return false, err
		}
	}
	// If it is some lane's tail after all, the next publish treats it as sealed.
	err := s.table.Delete(ctx, p.Key(), table.Equal(attrCount, table.Int(0)), table.Equal(attrNonce, p.item[attrNonce]))
	return err == nil, table.IgnoreRefusal(err)
}
