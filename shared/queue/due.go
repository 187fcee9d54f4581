package queue

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/table"
)

const (
	// maxBarren bounds the index entries that one attempt follows to no avail.
	maxBarren = 64
	// maxPerKey keeps the changes to a keyed page within one update.
	maxPerKey = 100
)

// takeDue leases what the index leads to: retries, delayed messages and keyed lanes.
func (l *leasing) takeDue(ctx context.Context, s *survey, priority uint8, skipIndex bool) error {
	head, hint := s.dest.Head, l.hints.of(s.dest.Ref)
	lane := page.Lane{Kind: page.Ready, Priority: priority}
	front := head.Address(lane, hint.front(head, lane))
	// The front page is at hand, and shows its holds without the index's lag.
	extra := []page.Address{front}
	if s.pages[front] == nil {
		extra = nil
	}
	if skipIndex {
		_, err := l.takeFromLedgers(ctx, s, extra)
		return err
	}
	after := l.cursor.dueAfter(head, priority)
	found, asked := s.due[priority]
	for barren := 0; ; asked = false {
		if !asked {
			var err error
			if found, err = l.askIndex(ctx, head, priority, after, min(max(l.left.count, firstDueEntries), 100)); err != nil {
				return err
			}
		}
		due, more := l.dueEntries(found)
		addresses := slices.DeleteFunc(page.Addresses(due), func(a page.Address) bool { return slices.Contains(extra, a) })
		if after.IsZero() && len(addresses) == 0 {
			hint.setQuiet(head, priority, earliest(l.at.Add(indexLife), l.nextDue))
		}
		missed, err := l.takeFromLedgers(ctx, s, l.inTurn(s, addresses, extra))
		if barren, extra = barren+missed, nil; err != nil || l.full() {
			return err
		}
		if after = found.Next; !more {
			after = table.Cursor{}
		}
		if !more || barren >= maxBarren || l.examined >= filterBudget {
			l.cursor.setDue(head, priority, after)
			l.unexamined = l.unexamined || more && l.filter != nil
			return nil
		}
	}
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// dueEntries returns those that have come due, and whether more may follow them.
func (l *leasing) dueEntries(found table.Entries) ([]table.Cursor, bool) {
	now := table.TimeKey(l.at)
	for i, entry := range found.Entries {
		if entry.IndexSK > now {
			next, _ := table.ParseTimeKey(entry.IndexSK)
			l.nextDue = earliest(l.nextDue, next)
			return found.Entries[:i], false
		}
	}
	return found.Entries, !found.Next.IsZero()
}

// inTurn puts older pages first. Consumers that keep colliding spread out instead.
func (l *leasing) inTurn(s *survey, addresses, extra []page.Address) []page.Address {
	addresses = append(addresses, extra...)
	slices.SortStableFunc(addresses, func(a, b page.Address) int {
		if a.Lane.Kind == page.Keyed && b.Lane.Kind == page.Keyed {
			return 0
		}
		return cmp.Or(cmp.Compare(b.Lane.Kind, a.Lane.Kind), cmp.Compare(a.Number, b.Number))
	})
	if len(addresses) > 1 && l.hints.of(s.dest.Ref).isContended() {
		start := l.random() % uint64(len(addresses))
		return slices.Concat(addresses[start:], addresses[:start])
	}
	return addresses
}

// takeFromLedgers goes through pages and sheets in waves that just fill the
// reply, and counts those that gave nothing.
func (l *leasing) takeFromLedgers(ctx context.Context, s *survey, addresses []page.Address) (barren int, err error) {
	defer l.fitRoom(ctx)
	for len(addresses) > 0 && !l.full() {
		ahead := addresses[:min(len(addresses), max(l.left.count, 2*barren))]
		var wanted []page.Address
		for _, address := range ahead {
			wanted = append(wanted, address, address.Root())
		}
		if err := l.load(ctx, s, slices.Compact(wanted)); err != nil {
			return barren, err
		}
		wave := l.planWave(s, ahead)
		if err := l.makeRoomForWave(ctx, wave); err != nil || l.full() {
			return barren, err
		}
		results := make([]taken, len(wave))
		err := fan.Each(ctx, len(wave), func(i int) (err error) {
			results[i], err = l.takeHeld(ctx, wave[i])
			return err
		})
		for i, got := range results {
			if l.keep(got); len(got.messages) == 0 {
				barren++
			}
			if got.ledger != nil {
				s.pages[addresses[i]] = got.ledger
			}
		}
		if addresses = addresses[len(wave):]; err != nil {
			return barren, err
		}
	}
	return barren, nil
}

// planWave shares out what is left of the reply among the first ledgers.
func (l *leasing) planWave(s *survey, addresses []page.Address) []pick {
	var wave []pick
	left := l.left
	for _, address := range addresses {
		p := pick{dest: s.dest, root: s.pages[address.Root()], ledger: s.pages[address], left: left}
		if p.root != nil && p.ledger != nil {
			p.offers = dueOffers(p.ledger, l.at)
		}
		share := allowance{first: left.first}
		for _, o := range p.offers[:min(len(p.offers), left.count)] {
			share.count++
			share.bytes += p.root.EntryAt(o.offset).MaxWeight()
		}
		if len(p.offers) > 0 && (l.filter != nil || share.count == left.count || share.bytes >= left.bytes) {
			return append(wave, p)
		}
		p.left = share
		wave = append(wave, p)
		left = allowance{left.count - share.count, left.bytes - share.bytes, left.first && share.count == 0}
	}
	return wave
}

// dueOffers lists the held messages that may be leased now, in order.
func dueOffers(p *page.Page, now time.Time) []offer {
	keyed := p.Lane.Kind == page.Keyed
	var offers []offer
	for i := range p.Holds {
		hold := &p.Holds[i]
		live := hold.Due.After(now)
		if keyed && (p.Gated || live && hold.State == page.Leased) {
			return nil
		}
		if hold.State != page.Moving && (keyed || !live) {
			offers = append(offers, heldOffers(p, hold)...)
		}
	}
	slices.SortFunc(offers, func(a, b offer) int { return a.offset - b.offset })
	if blocked := slices.IndexFunc(offers, func(o offer) bool { return o.from.Due.After(now) }); blocked >= 0 {
		offers = offers[:blocked]
	}
	if keyed {
		return offers[:min(len(offers), maxPerKey)]
	}
	return offers
}

func heldOffers(p *page.Page, hold *page.Hold) []offer {
	offers := make([]offer, len(hold.Offsets))
	for i, offset := range hold.Offsets {
		offers[i] = offer{offset, hold, hold.Deliveries}
		if hold.State == page.Leased && isFollower(p, offset) {
			offers[i].deliveries--
		}
	}
	return offers
}

// isFollower reports whether an earlier message of the same key is unfinished.
// A follower could not have been handled, so its failure spends no delivery.
func isFollower(p *page.Page, offset int) bool {
	first, keyed := p.FirstInLine()
	return keyed && first.Offsets[0] != offset
}

// takeHeld leases from one page or sheet that may have something due, and tidies it if it has not.
func (l *leasing) takeHeld(ctx context.Context, p pick) (all taken, err error) {
	if p.ledger == nil {
		return all, nil
	}
	const attempts = 8
	hint := l.hints.of(p.dest.Ref)
	for conflicts := 0; conflicts < attempts; {
		if p.ledger, err = l.revive(ctx, p.dest, p.root, p.ledger, l.at); err != nil || p.ledger == nil {
			return all, err
		}
		if p.offers = dueOffers(p.ledger, l.at); len(p.offers) == 0 || p.left.count == 0 {
			break
		}
		if conflicts > 0 && p.ledger.Lane.Kind != page.Keyed && l.filter == nil {
			// Others are taking the lowest offsets too.
			p.offers = p.offers[l.random()%uint64(max(len(p.offers)-p.left.count+1, 1)):]
		}
		if p.ledger.Sheet == "" {
			p.root = p.ledger
		}
		got, err := l.pick(ctx, p)
		all.add(got, &p.left)
		if p.ledger = got.ledger; err != nil || p.ledger == nil {
			return all, err
		}
		if hint.setContended(got.conflict || conflicts > 0); got.conflict {
			conflicts++
		} else if !got.partial {
			return all, nil
		}
	}
	all.ledger = p.ledger
	// The bound of a page that consumers are still claiming from would rarely hold still to be raised.
	if len(all.messages) == 0 && len(p.offers) == 0 && p.ledger.BoundPassed(l.at) && (p.ledger.WaitingCount() == 0 || len(p.ledger.Skipped) > 0 || p.ledger.Barrier) {
		_, err := l.pages.Settle(ctx, p.dest.Head, p.ledger)
		l.chore(ctx, p.dest, "raising a page's bound", err)
	}
	for _, hold := range p.ledger.Holds {
		if hold.Due.After(l.at) {
			all.nextDue = earliest(all.nextDue, hold.Due)
		}
	}
	return all, nil
}
