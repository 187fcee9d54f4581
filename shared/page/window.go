package page

import (
	"context"
	"errors"
	"time"

	"github.com/sluice/sluice/shared/compact"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/table"
)

// WindowPages is how many pages a window has. Every attempt at one append walks
// the same window, and leaves a page only after seeing it sealed without the
// reference, so the reference lands once.
const WindowPages = 4

// ErrWindowSpent says that the reference is not in its window and never will be.
var ErrWindowSpent = errors.New("window is sealed")

func (a Append) among(pages []*Page) (*Page, error) {
	erased := false
	for _, p := range pages {
		if _, found := p.landing(a.Ref); found {
			return p, nil
		}
		// An empty page may be a stray in the place of an erased one.
		erased = erased || p == nil || p.Count == 0
	}
	if erased {
		return nil, a.StillStored()
	}
	return nil, nil
}

// HasSegment looks for a reference on one page, at half price. It can miss a recent one.
func (s *Store) HasSegment(ctx context.Context, address Address, ref segment.Ref) (bool, error) {
	item, err := s.table.Get(ctx, address.Key(), table.Eventual)
	return item[entryName(ref)].Exists(), err
}

// SealWindow seals the pages that a window has so far, and finds the reference
// on one of them or returns ErrWindowSpent. It is for a window that can get no
// more pages, or whose publishers have all run out of time.
func (s *Store) SealWindow(ctx context.Context, a Append) (Landing, error) {
	pages, err := s.ReadAll(ctx, Run(a.Window, a.Window.Number+WindowPages))
	if err != nil {
		return Landing{}, err
	}
	for i, p := range pages {
		if _, found := p.landing(a.Ref); !found && p != nil && !p.Sealed() {
			if p, err = s.Seal(ctx, p.Address); err != nil {
				return Landing{}, err
			}
			pages[i] = p
		}
		if position, found := p.landing(a.Ref); found {
			return Landing{Position: position, Page: p}, nil
		}
	}
	if _, err := a.among(pages); err != nil {
		return Landing{}, err
	}
	return Landing{}, ErrWindowSpent
}

// SpendWindow is SealWindow for a window that is in use: it turns the lane past it first.
func (s *Store) SpendWindow(ctx context.Context, head Head, a Append) (Landing, error) {
	lane := a.Window.Lane
	if a.Window.Epoch == head.Epoch {
		tail, err := s.ReadTail(ctx, head, lane)
		for attempt := 0; err == nil && tail.Number < a.Window.Number+WindowPages; attempt++ {
			var last *Page
			if attempt == MaxAttempts {
				err = ErrContended
			} else if tail.Open() {
				last, err = s.Seal(ctx, head.Address(lane, tail.Number))
			}
			if err == nil {
				tail, err = s.turn(ctx, head, lane, tail, last)
			}
		}
		if err != nil {
			return Landing{}, err
		}
	}
	return s.SealWindow(ctx, a)
}

// plugWindow makes the missing pages of a window in a purged keyed lane, sealed.
// Such a lane's tail is not in the head, so the purge does not stop it turning.
func (s *Store) plugWindow(ctx context.Context, head Head, window Address) error {
	if window.Lane.Kind != Keyed {
		return nil
	}
	item := plug(s.clock.Now())
	item[table.AttrOwner] = table.String(head.Owner)
	for _, address := range Run(window.At(window.Number+1), window.Number+WindowPages) {
		if err := table.IgnoreRefusal(s.table.Put(ctx, address.Key(), item, table.NoItem())); err != nil {
			return err
		}
	}
	return nil
}

// plug is an empty, sealed page that keeps another from being made in its place.
func plug(born time.Time) table.Item {
	return table.Item{
		attrNonce: table.Int(1), attrBorn: table.Int(compact.Millis(born)),
		attrSlots: table.Int(0), attrCount: table.Int(0), attrNext: table.Int(0),
	}
}
