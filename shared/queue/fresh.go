package queue

import (
	"context"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/wire"
)

const (
	// maxFreshPages bounds one attempt's way along a lane.
	maxFreshPages = 2000
	// barrierPages bounds the earlier pages that one attempt checks for a barrier.
	barrierPages = 500
)

// takeFresh leases messages that have never been leased, in order.
func (l *leasing) takeFresh(ctx context.Context, s *survey, priority uint8) error {
	head, lane := s.dest.Head, page.Lane{Kind: page.Ready, Priority: priority}
	state, hint := head.Lanes[lane], l.hints.of(s.dest.Ref)
	front := hint.front(head, lane)
	at := l.cursor.freshFrom(head.Address(lane, front))
	moveFront := front > state.Front+1
	for visited, ahead := 0, int64(1); at.Page.Number < state.Tail.End(); visited++ {
		if l.full() || visited == maxFreshPages || l.examined >= filterBudget {
			l.unexamined = true
			break
		}
		if _, known := s.pages[at.Page]; !known {
			if err := l.load(ctx, s, page.Run(at.Page, min(at.Page.Number+ahead, state.Tail.End()))); err != nil {
				return err
			}
			ahead = min(2*ahead, 32)
		}
		before := len(l.messages)
		p, finished, err := l.takeFromPage(ctx, s, &at, at.Page.Number > front)
		if err != nil {
			return err
		}
		if passed := p == nil || p.Passed(); passed && at.Page.Number == front {
			front++
			// Whoever drains a page moves the front. Others only step in if that seems to have failed.
			moveFront = moveFront || front > state.Front+1 || p == nil || p.Barrier || len(l.messages) > before && l.drained(p) ||
				l.at.Sub(page.Tree{p}.TouchedAt()) > time.Second
		} else if !passed && (!finished || !p.Sealed() || p.Barrier) {
			break
		}
		at = page.Position{Page: at.Page.At(at.Page.Number + 1)}
	}
	l.cursor.setFresh(at)
	if hint.sawFront(head, lane, front); moveFront {
		l.chore(ctx, s.dest, "moving the front", l.pages.Raise(ctx, head, lane, page.Front, front))
	}
	return nil
}

// drained reports whether this lease's last message was the page's last.
func (l *leasing) drained(p *page.Page) bool {
	return l.filter != nil || l.messages[len(l.messages)-1].ID == page.Position{Page: p.Address, Offset: p.Count - 1}.String()
}

// takeFromPage leases a page's waiting messages from at.Offset on, which it moves
// past those that a filter has ruled out. finished says that none is left to look at.
func (l *leasing) takeFromPage(ctx context.Context, s *survey, at *page.Position, outOfTurn bool) (p *page.Page, finished bool, err error) {
	if p, err = l.pages.SealIfBehind(ctx, s.dest.Head, s.pages[at.Page]); err != nil {
		return nil, false, err
	}
	if p != nil && p.Barrier && p.WaitingCount() > 0 {
		first, err := l.pages.Advance(ctx, s.dest.Head, p.Lane, p.Number, barrierPages)
		if err != nil || first < p.Number {
			return p, false, err
		}
	}
	if l.filter != nil {
		l.examined += filterPageCost
	}
	defer l.fitRoom(ctx)
	for conflicts := 0; p != nil && p.WaitingCount() > 0; {
		heaviest := heaviestWaiting(p)
		if err := l.makeRoom(ctx, p.WaitingCount(), heaviest); err != nil {
			return p, false, err
		}
		if l.full() || conflicts == page.MaxAttempts {
			l.unexamined = true
			return p, false, nil
		}
		var got taken
		if count := l.claimable(s.dest, p, heaviest); count > 0 {
			got, err = l.claim(ctx, s.dest, p, count)
		} else {
			offers := waitingOffers(p, at.Offset)
			if len(offers) == 0 {
				break
			}
			got, err = l.pick(ctx, pick{dest: s.dest, root: p, ledger: p, offers: offers, left: l.left, outOfTurn: outOfTurn})
		}
		if l.keep(got); err != nil {
			return p, false, err
		}
		if p = got.ledger; got.conflict {
			conflicts++
		} else if l.filter != nil {
			if at.Offset = got.next; l.examined >= filterBudget {
				l.unexamined = true
				return p, false, nil
			}
		}
	}
	return p, true, nil
}

func waitingOffers(p *page.Page, from int) []offer {
	waiting := p.Waiting()
	start, _ := slices.BinarySearch(waiting, from)
	offers := make([]offer, len(waiting)-start)
	for i, offset := range waiting[start:] {
		offers[i].offset = offset
	}
	return offers
}

func heaviestWaiting(p *page.Page) int {
	heaviest := 1
	for _, entry := range p.Entries() {
		if entry.Start+entry.Count > p.Next || len(p.Skipped) > 0 {
			heaviest = max(heaviest, entry.MaxWeight())
		}
	}
	return heaviest
}

// claimable is how many messages can be claimed unseen: whichever of the page's
// waiting messages the table picks, they are wanted and fit in the reply.
func (l *leasing) claimable(dest *catalog.Record, p *page.Page, heaviest int) int {
	if l.filter != nil || len(p.Skipped) > 0 || expired(dest, p.EntryAt(p.Next).At, l.at) {
		return 0
	}
	// Many small claims would cost more than reading first.
	const worthwhile = 32
	wanted, fitting := min(l.left.count, p.WaitingCount()), l.left.bytes/heaviest
	switch {
	case wanted == 1 && l.left.first:
		return 1
	case fitting < min(wanted, worthwhile):
		return 0
	}
	return min(wanted, fitting)
}

// claim is the usual lease: one write that other consumers do not conflict with, and the bodies.
func (l *leasing) claim(ctx context.Context, dest *catalog.Record, p *page.Page, count int) (taken, error) {
	if err := l.backlog.reserve(ctx); err != nil {
		return taken{}, err
	}
	hint, expected := l.hints.of(dest.Ref), page.Span(p.Next, p.Next+count)
	readExpected := func() error {
		_, err := l.readBodies(ctx, dest, p, l.withNeighbours(p, expected), segment.Cached)
		return err
	}
	var applied page.Applied
	tasks := []func() error{func() (err error) {
		applied, err = l.pages.Claim(ctx, p, count, l.leaseEnd(dest))
		return err
	}}
	if p.EntryAt(p.Next).Encrypted {
		// An unavailable key has to show before anything is claimed.
		if _, err := l.readBodies(ctx, dest, p, expected, segment.Cached); err != nil {
			return taken{}, err
		}
	} else if !hint.isContended() {
		// Alone on the page, a consumer knows what it will get. If this fails, so does the read below.
		tasks = append(tasks, func() error { _ = readExpected(); return nil })
	}
	if err := fan.All(ctx, tasks...); err != nil || !applied.OK {
		hint.setContended(true)
		return taken{ledger: applied.Page, conflict: true}, err
	}
	hold := &applied.Added[0]
	hint.setContended(hold.Offsets[0] != p.Next)
	return l.deliverClaim(ctx, dest, applied.Page, hold)
}

// withNeighbours adds the next few small messages to a read, since one call for
// several single segments costs no more units than a call for each.
func (l *leasing) withNeighbours(p *page.Page, offsets page.Offsets) page.Offsets {
	const group = 8
	end := offsets[len(offsets)-1] + 1
	for ; end%group != 0 && end < p.Count; end++ {
		if entry := p.EntryAt(end); entry.Count > 1 || entry.Traits() != 0 {
			break
		}
	}
	return page.Span(offsets[0], end)
}

func (l *leasing) deliverClaim(ctx context.Context, dest *catalog.Record, p *page.Page, hold *page.Hold) (taken, error) {
	got := taken{ledger: p}
	bodies, err := l.readBodies(ctx, dest, p, hold.Offsets, segment.Cached)
	if err != nil {
		l.giveBack(ctx, dest, newGrant(dest, p, hold), hold.Offsets, 0)
		return got, err
	}
	var damaged page.Offsets
	grants := make([]granted, 0, len(bodies))
	presenter := presenterOf(p)
	for i, offset := range hold.Offsets {
		if bodies[i] == nil {
			l.reportDamage(ctx, dest, p, offset)
			damaged = append(damaged, offset)
		} else {
			grants = append(grants, granted{offset, bodies[i].Weight(), presenter.present(bodies[i], offset, 1)})
		}
	}
	if len(damaged) > 0 {
		l.giveBack(ctx, dest, newGrant(dest, p, hold), damaged, damagedRest)
	}
	return got, l.hand(ctx, dest, &got, []page.Hold{*hold}, grants)
}

// giveBack releases messages that could not be delivered. If that fails too, their lease lapses.
func (l *leasing) giveBack(ctx context.Context, dest *catalog.Record, g grant, offsets page.Offsets, rest time.Duration) {
	release := wire.AckRequest{Outcome: wire.OutcomeRelease, Seconds: new(int(rest.Seconds()))}
	_, err := l.settle(ctx, dest, g, offsets, l.newVerdict(release))
	l.chore(ctx, dest, "releasing undelivered messages", err)
}
