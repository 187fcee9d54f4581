package page

import (
	"context"
	"time"

	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/table"
)

// MaxDelays is the most Delays in one append, which then fills a page.
const MaxDelays = slots - 1

// Delay holds the next Count messages of an append until Due.
type Delay struct {
	Count int       `json:"n"`
	Due   time.Time `json:"t"`
}

// Append commits a segment to a lane.
type Append struct {
	Ref segment.Ref
	At  time.Time
	// Window is the first page in which it may land.
	Window Address
	// Delays cover all messages in Delayed and Keyed lanes, and none in others.
	Delays  []Delay
	Barrier bool
	// Private says that no other attempt knows of the segment.
	Private bool
	// Crowded says that publishers have lately collided in this lane.
	Crowded bool
	// StillStored is asked when a page of the window turns out to be erased. Had
	// the reference been there, the segment would have been erased first.
	StillStored func() error
	// InTime is asked just before each write that could commit.
	InTime func() error
}

// Landing is where an append ended up.
type Landing struct {
	Position
	// Page is the page as last seen.
	Page *Page
	// Collided says that another publisher filled a page first.
	Collided bool
}

// delayID names the hold of a segment's nth delay, alike for every attempt.
func delayID(ref segment.Ref, n int) Token {
	id, _ := parseToken(string(segment.Derive(ref.Name(), base36(int64(n))))[:10] + "A")
	return id
}

// Append finds the reference in its window or adds it there, and returns the
// lane's tail as last seen, even with an error.
func (s *Store) Append(ctx context.Context, head Head, tail Tail, a Append) (Landing, Tail, error) {
	if a.Window.Epoch != head.Epoch {
		if err := s.plugWindow(ctx, head, a.Window); err != nil {
			return Landing{}, tail, err
		}
		landing, err := s.SealWindow(ctx, a)
		return landing, tail, err
	}
	w := walk{store: s, head: head, tail: tail, Append: a, next: a.Window.Number, looks: 1}
	for range MaxAttempts {
		if p, err := w.step(ctx); err != nil || p != nil {
			position, _ := p.landing(a.Ref)
			return Landing{Position: position, Page: p, Collided: w.collided}, w.tail, err
		}
	}
	return Landing{}, w.tail, ErrContended
}

// walk is one attempt's way through a window.
type walk struct {
	Append
	store *Store
	head  Head
	tail  Tail
	// next is the first page not yet seen sealed without the reference.
	next int64
	// seen is the tail's page, once it has been read.
	seen *Page
	// looks is how often to read a tail that seems to be behind before acting on it.
	looks     int
	contended bool
	collided  bool
	// sealing says that this walk has sealed a page itself, and so is the one to turn it.
	sealing bool
	// more are segments of one message each that land right behind Ref, in the same write.
	more []segment.Ref
}

// step returns the page with the reference, or nil to go on.
func (w *walk) step(ctx context.Context) (p *Page, err error) {
	lane, end := w.Window.Lane, w.Window.Number+WindowPages
	switch {
	case w.looks > 0 && (w.tail.Number < w.next || lane.Kind == Keyed && w.tail.Number >= end):
		w.tail, err = w.store.ReadTail(ctx, w.head, lane)
		if w.looks--; !w.tail.Is(w.seen) {
			w.looks = 0
		}
		return nil, err
	case w.tail.Number == w.next-1 && w.tail.Is(w.seen):
		w.tail, err = w.store.turn(ctx, w.head, lane, w.tail, w.seen)
		return nil, err
	case w.next == end:
		return nil, ErrWindowSpent
	case w.tail.Number < w.next: // a keyed lane that was deleted, so all its pages are sealed
		return w.pass(ctx, end)
	case w.tail.Number > w.next:
		return w.pass(ctx, min(w.tail.Number, end))
	case !w.tail.Open():
		w.tail, err = w.store.open(ctx, w.head, lane, w.tail, w.tail.Base)
		return nil, err
	}
	return w.tryTail(ctx)
}

// pass looks for the reference on sealed pages, up to but not including end.
func (w *walk) pass(ctx context.Context, end int64) (*Page, error) {
	behind := Run(w.Window.At(w.next), end)
	w.next, w.seen = end, nil
	if w.Private {
		return nil, nil
	}
	pages, err := w.store.ReadAll(ctx, behind)
	if err != nil {
		return nil, err
	}
	return w.among(pages)
}

func (w *walk) tryTail(ctx context.Context) (*Page, error) {
	address := w.Window.At(w.next)
	p, err := w.write(ctx, address)
	if err != nil {
		return nil, err
	}
	if _, found := p.landing(w.Ref); found {
		return p, nil
	}
	if w.seen = p; !w.tail.Is(p) {
		if _, err := w.among([]*Page{p}); err != nil {
			return nil, err
		}
		stale := w.tail
		if w.tail, err = w.store.turn(ctx, w.head, address.Lane, stale, p); w.tail != stale {
			w.next++
		}
		return nil, err
	}
	if p.Sealed() {
		// Whoever filled the page is turning it, which takes two calls. Helping sooner only adds failed writes.
		w.next, w.looks, w.collided = w.next+1, 2, true
		if w.sealing {
			w.looks, w.collided = 0, false
		}
	}
	return nil, nil
}

// write makes one attempt on the tail's page, and returns the page as it then is.
func (w *walk) write(ctx context.Context, address Address) (*Page, error) {
	seen := w.seen
	if !w.tail.Is(seen) {
		seen = nil
	}
	if seen == nil && len(w.Delays) > 0 {
		// A hold has to know the index entry that it may have to lower.
		return w.store.Read(ctx, address)
	}
	if w.sealing = seen != nil && w.Barrier && seen.Count > 0; w.sealing {
		return w.store.Seal(ctx, address)
	}
	update, err := w.update(seen)
	if err != nil {
		return nil, err
	}
	if err := w.InTime(); err != nil {
		return nil, err
	}
	result, err := w.store.update(ctx, address, update)
	w.contended = true
	if err == nil {
		w.tail = w.store.turnIfFilled(ctx, w.head, address.Lane, w.tail, result)
	}
	return result.now, err
}

// turnIfFilled follows an append. That is committed, and the next publisher can turn the page if this fails.
func (s *Store) turnIfFilled(ctx context.Context, head Head, lane Lane, tail Tail, appended outcome) Tail {
	if appended.applied() && appended.now.Sealed() {
		if turned, err := s.turn(ctx, head, lane, tail, appended.now); err == nil {
			return turned
		}
	}
	return tail
}

func (w *walk) update(seen *Page) (table.Update, error) {
	now, born, more := w.store.clock.Now(), w.tail.born, int64(len(w.more))
	var update table.Update
	update.If(
		table.Equal(attrNonce, table.Int(w.tail.nonce)),
		table.AtLeast(attrSlots, table.Int(1+more)),
	)
	var count int64
	for _, ref := range append([]segment.Ref{w.Ref}, w.more...) {
		name := entryName(ref)
		update.If(table.Absent(name))
		update.Do(table.Sum(name, attrCount, packEntry(ref, w.At, born)+count))
		count += int64(ref.Count)
	}
	update.Do(table.Sum(attrCount, attrCount, count), stamp(attrPublishedAt, now, born))
	if w.Barrier {
		update.If(table.Equal(attrCount, table.Int(0)))
		update.Do(table.Set(attrBarrier, table.Int(1)), table.Set(attrSlots, table.Int(0)))
		return update, nil
	}
	update.If(table.AtMost(attrCount, table.Int(fullCount-1-more)))
	update.Do(table.Sum(attrSlots, attrSlots, -int64(w.slots())-more))
	if w.Window.Lane.Kind != Ready {
		update.Do(table.Sum(attrNext, attrCount, count))
	}
	if len(w.Delays) == 0 {
		return update, nil
	}
	start, soonest := 0, w.Delays[0].Due
	for n, delay := range w.Delays {
		name := string(delayPrefix) + delayID(w.Ref, n).String()
		update.Do(table.Sum(name, attrCount, int64(pack(delay.Count, delay.Due, born))+int64(start)))
		if start += delay.Count; delay.Due.Before(soonest) {
			soonest = delay.Due
		}
	}
	// Behind a key's other messages the bound need not move, unless they change meanwhile.
	if w.Window.Lane.Kind == Keyed && !w.contended {
		return update, seen.placeExactly(&update, now)
	}
	seen.keepBound(&update, soonest, now)
	return update, nil
}

// slots is the share of a page that the append takes. A batch takes more, to
// leave room for the holds of consumers that lease its messages singly, unless
// turning pages less often matters more.
func (a Append) slots() int {
	if a.Ref.Count > 8 && !a.Crowded {
		return max(len(a.Delays), 1) + 1
	}
	return max(len(a.Delays), 1)
}
