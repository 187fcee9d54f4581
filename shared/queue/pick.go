package queue

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/rule"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/wire"
)

// damagedRest keeps a message that cannot be read out of the way of the others.
const damagedRest = 10 * time.Minute

// offer is a message that could be leased.
type offer struct {
	offset int
	// from is nil for one that has never been leased.
	from       *page.Hold
	deliveries int
}

func (o offer) state(now time.Time) wire.State {
	if o.from == nil {
		return wire.Waiting
	}
	return stateOf(o.from, now)
}

// terms starts new terms from what the message has been through.
func (o offer) terms(state page.HoldState, due time.Time) page.Terms {
	terms := page.Terms{State: state, Due: due, Deliveries: o.deliveries}
	if o.from != nil {
		terms.Cancels, terms.Detail = o.from.Cancels, o.from.Detail
	}
	return terms
}

// pick is a lease that reads messages first, and then claims exactly those that it wants.
type pick struct {
	dest         *catalog.Record
	root, ledger *page.Page
	offers       []offer
	left         allowance
	// outOfTurn says that earlier pages still have waiting messages.
	outOfTurn bool
}

// granted is a message that a lease has chosen.
type granted struct {
	offset, weight int
	message        wire.Message
}

// taken is what came of one or more writes to a ledger.
type taken struct {
	messages []wire.Message
	weight   int
	holds    []heldAt
	// ledger is as last seen; nil if it is gone.
	ledger *page.Page
	// conflict says that someone else was first, and nothing was taken.
	conflict bool
	// partial says that one write could not hold all that was wanted.
	partial bool
	// heavy says that the next message does not fit in the reply.
	heavy bool
	// next is the first offset that was not looked at.
	next     int
	examined int
	nextDue  time.Time
}

func (t *taken) add(more taken, left *allowance) {
	t.messages, t.holds = append(t.messages, more.messages...), append(t.holds, more.holds...)
	t.weight, t.examined, t.ledger, t.heavy = t.weight+more.weight, t.examined+more.examined, more.ledger, more.heavy
	left.take(more)
}

func (a *allowance) take(got taken) {
	a.count, a.bytes, a.first = a.count-len(got.messages), a.bytes-got.weight, a.first && len(got.messages) == 0
	if got.heavy {
		a.count = 0
	}
}

func (l *leasing) keep(got taken) {
	if l.messages == nil {
		l.messages = got.messages
	} else {
		l.messages = append(l.messages, got.messages...)
	}
	l.holds, l.examined, l.nextDue = append(l.holds, got.holds...), l.examined+got.examined, earliest(l.nextDue, got.nextDue)
	l.left.take(got)
}

func (l *leasing) leaseEnd(dest *catalog.Record) time.Time {
	return l.now().Add(seconds(cmp.Or(l.request.LeaseSeconds, dest.LeaseSeconds)))
}

func (l *leasing) pick(ctx context.Context, p pick) (taken, error) {
	got, change := taken{ledger: p.ledger}, p.ledger.Change(l.at)
	grants, err := l.choose(ctx, p, change, &got)
	if err != nil || change.Empty() {
		return got, err
	}
	if len(grants) > 0 {
		if err := l.backlog.reserve(ctx); err != nil {
			return got, err
		}
	}
	if p.outOfTurn {
		if err := l.noteReach(ctx, p.dest, p.ledger); err != nil {
			return got, err
		}
	}
	applied, err := l.apply(ctx, p.dest, p.root, change)
	if got.ledger, got.conflict = applied.Page, !applied.OK; err != nil || got.conflict {
		got.heavy = false
		return got, err
	}
	if p.ledger.Sheet != "" && len(grants) > 0 {
		if genuine, err := l.sheetIsGenuine(ctx, p.dest, p.ledger); err != nil || !genuine {
			return taken{}, err
		}
	}
	return got, l.hand(ctx, p.dest, &got, applied.Added, grants)
}

// sheetIsGenuine follows a lease from a sheet. Once its page is retired or purged, a sheet
// can be erased, and a frozen writer can then put it back with holds that were long acked.
func (l *leasing) sheetIsGenuine(ctx context.Context, dest *catalog.Record, sheet *page.Page) (bool, error) {
	var root *page.Page
	var current *catalog.Record
	err := fan.All(ctx,
		func() (err error) { root, err = l.pages.Read(ctx, sheet.Root()); return err },
		func() (err error) { current, err = l.catalog.Read(ctx, dest.Ref); return err },
	)
	return err == nil && !root.Over() && current.Live() && current.Head.Epoch == sheet.Epoch, err
}

// choose puts in a change what is to be leased, dead-lettered or set aside.
func (l *leasing) choose(ctx context.Context, p pick, change *page.Change, got *taken) ([]granted, error) {
	offsets := make([]int, len(p.offers))
	for i, o := range p.offers {
		offsets[i] = o.offset
	}
	reader := bodyReader{engine: l.Engine, dest: p.dest, root: p.root, offsets: offsets, caching: segment.Cached, ahead: p.left.count}
	chooser := chooser{leasing: l, pick: p, change: change, got: got, until: l.leaseEnd(p.dest), presenter: presenterOf(p.root)}
	for i, o := range p.offers {
		if got.next = o.offset; chooser.left.count == 0 {
			break
		}
		var body *segment.Message
		reason := doomOf(p.dest, p.root, o, l.at)
		if reason == "" {
			var err error
			if body, err = reader.at(ctx, i); err != nil {
				return nil, err
			}
		}
		if onward, err := chooser.consider(ctx, o, body, reason); err != nil || !onward {
			return chooser.grants, err
		}
		if got.next = o.offset + 1; l.examined+got.examined >= filterBudget && o.from == nil {
			break
		}
	}
	return chooser.grants, nil
}

type chooser struct {
	*leasing
	pick
	change    *page.Change
	got       *taken
	until     time.Time
	presenter presenter
	grants    []granted
}

// consider decides about one offer, and reports whether to go on to the next.
func (c *chooser) consider(ctx context.Context, o offer, body *segment.Message, reason wire.Reason) (bool, error) {
	if body != nil && expired(c.dest, body.PublishedAt, c.at) {
		reason = wire.TimeLimit
	}
	switch {
	case reason != "":
		return c.assign(o, deadTerms(c.dest, o.terms(page.Moving, c.at), reason, c.at)), nil
	case body == nil:
		c.reportDamage(ctx, c.dest, c.root, o.offset)
		return c.assign(o, o.terms(page.Resting, c.at.Add(damagedRest))) && c.ledger.Lane.Kind != page.Keyed, nil
	}
	// A filter sees the deliveries so far, as a browse does.
	message := c.presenter.present(body, o.offset, o.deliveries)
	if c.filter != nil {
		subject := rule.NewSubject(&message)
		matches, err := c.filter.Matches(subject)
		c.got.examined += workOn(body, subject)
		if err = cmp.Or(err, ctx.Err()); err != nil || !matches {
			return err == nil, err
		}
	}
	weight := body.Weight()
	if c.got.heavy = !c.left.fits(weight); c.got.heavy {
		return false, nil
	}
	terms := o.terms(page.Leased, c.until)
	terms.Deliveries++
	if message.Deliveries++; !c.assign(o, terms) {
		return false, nil
	}
	c.left.spend(weight)
	c.grants = append(c.grants, granted{o.offset, weight, message})
	return true, nil
}

func (c *chooser) assign(o offer, terms page.Terms) bool {
	c.got.partial = !c.change.Assign(o.offset, o.from, terms, c.root.EntryAt(o.offset).MaxWeight())
	return !c.got.partial
}

// noteReach tells status, before a page is taken from out of turn, that it has to read that far.
func (e *Engine) noteReach(ctx context.Context, dest *catalog.Record, p *page.Page) error {
	if state := dest.Head.Lanes[p.Lane]; p.Lane.Kind != page.Ready || p.Number <= state.Front || p.Number < state.Reach {
		return nil
	}
	return e.pages.Raise(ctx, dest.Head, p.Lane, page.Reach, p.Number+1)
}

// hand gives granted messages their receipts. On an at-most-once queue it finishes them first.
func (l *leasing) hand(ctx context.Context, dest *catalog.Record, got *taken, holds []page.Hold, grants []granted) error {
	signer, atMostOnce := newSigner(dest), dest.Delivery == wire.AtMostOnce
	var err error
	for i := range holds {
		hold := &holds[i]
		if hold.State != page.Leased {
			continue
		}
		g, delivered := newGrant(dest, got.ledger, hold), hold.Offsets
		if atMostOnce && err == nil {
			delivered, err = l.finishAtOnce(ctx, dest, g, hold.Offsets, grants)
		} else if atMostOnce {
			continue
		}
		g.finished = atMostOnce
		encoded := g.encode()
		for j := range grants {
			if m := &grants[j].message; delivered.Has(grants[j].offset) {
				m.Receipt, m.LeasedUntil, m.Body = signer.sign(encoded, grants[j].offset), hold.Due, l.projection.Apply(m.Body)
			}
		}
		got.holds = []heldAt{{got.ledger.Root(), hold.Owner}}
	}
	got.messages = make([]wire.Message, 0, len(grants))
	for _, g := range grants {
		if l.request.Children {
			g.message.Queue = dest.Name
		}
		if g.message.Receipt != "" {
			got.messages, got.weight = append(got.messages, g.message), got.weight+g.weight
		}
	}
	if !atMostOnce {
		l.chore(ctx, dest, "relieving a crowded page", l.pages.Relieve(ctx, got.ledger))
	}
	return err
}

// finishAtOnce returns the offsets that this lease, and so no other, has finished.
func (l *leasing) finishAtOnce(ctx context.Context, dest *catalog.Record, g grant, held page.Offsets, grants []granted) (page.Offsets, error) {
	var offsets page.Offsets
	for _, grant := range grants {
		if held.Has(grant.offset) {
			offsets = append(offsets, grant.offset)
		}
	}
	if len(offsets) == 0 {
		return nil, nil
	}
	verdicts, err := l.settle(ctx, dest, g, offsets, l.newVerdict(wire.AckRequest{Outcome: wire.OutcomeDone}))
	return slices.DeleteFunc(offsets, func(offset int) bool { return verdicts[offset] != wire.OK }), err
}
