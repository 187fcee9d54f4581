package simulation

import (
	"errors"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

type rule string

const (
	ruleKept    rule = "promise 1 (kept)"
	ruleHolder  rule = "promise 2 (one holder)"
	ruleOrder   rule = "promise 3 (order)"
	ruleOnce    rule = "promise 4 (once)"
	ruleCounts  rule = "promise 5 (counts)"
	rulePurge   rule = "promise 6 (purge)"
	ruleBounded rule = "promise 7 (bounded)"
	ruleDrains  rule = "promise 8 (drains)"
	ruleTidy    rule = "no garbage"
	ruleErrors  rule = "no errors"
)

// mostPageAttributes is well above a page's segments and a crowd of holds.
const mostPageAttributes = 140

// tolerance covers the clocks' skew, and stored times being whole milliseconds.
func (w *world) tolerance() time.Duration { return w.skew + 2*time.Millisecond }

func (w *world) check() {
	for _, f := range w.families {
		for _, p := range f.parcels {
			w.checkKept(p)
			w.checkPurged(p)
			if !p.mayRepeat() {
				w.checkOnce(p)
				w.checkExclusive(p.deliveries)
			}
			for _, d := range p.deliveries {
				w.checkReceipt(d)
				w.checkTiming(d)
			}
		}
		w.checkOrder(f)
	}
}

func (d *delivery) atMostOnce() bool {
	f := d.parcel.family
	return f.settings.Delivery == wire.AtMostOnce && !f.holdsDeadLetters(d.lease.queue)
}

// finishes lists the requests that were told that they had finished the parcel.
func (p *parcel) finishes() (requests []*request) {
	for _, d := range p.deliveries {
		if d.atMostOnce() {
			requests = append(requests, d.lease.request)
			continue
		}
		for _, a := range d.acks {
			if a.outcome == wire.OutcomeDone && a.verdict == wire.OK {
				requests = append(requests, a.request)
			}
		}
	}
	return requests
}

// mayBeConsumed reports whether the parcel was acked by the end of a span, or
// a request in the span may have acked it without saying so.
func (p *parcel) mayBeConsumed(during span) bool {
	unsure := func(r *request) bool { return r.uncertain() && r.reach().overlaps(during) }
	for _, d := range p.deliveries {
		for _, a := range d.acks {
			// An ack that is overtaken by a purge or a deletion answers gone, whatever it did before.
			overtaken := a.overlaps(during) && (p.family.emptiedDuring(a.span) || p.family.deletedDuring(a.span) || d.childMayBeRemoved(a))
			if a.outcome == wire.OutcomeDone && (unsure(a.request) || overtaken) {
				return true
			}
		}
	}
	return slices.ContainsFunc(p.finishes(), func(r *request) bool { return r.begin < during.end }) ||
		p.family.settings.Delivery == wire.AtMostOnce && slices.ContainsFunc(p.family.leases, func(l *lease) bool { return unsure(l.request) })
}

// childMayBeRemoved reports whether an ack answered as one does whose child is
// removed after its write: gone or, if it was sent to the child itself, missing.
func (d *delivery) childMayBeRemoved(a *ack) bool {
	f := d.parcel.family
	foundNothing := a.verdict == wire.Gone || errors.Is(a.err, problem.QueueNotFound)
	return f.resizes && foundNothing && d.from() != f.base && !f.holdsDeadLetters(d.from())
}

func (p *parcel) mayBeRemoved(by moment) bool {
	return slices.ContainsFunc(p.removals, func(r *request) bool { return r.begin < by && (r.err == nil || r.uncertain()) })
}

// discards lists the acks that asked for the parcel to be thrown away.
func (p *parcel) discards() (acks []*ack) {
	for _, d := range p.deliveries {
		for _, a := range d.acks {
			if a.outcome == wire.OutcomeExpire && p.family.settings.OnExpire[wire.ForcedExpire].Discard && !d.atMostOnce() {
				acks = append(acks, a)
			}
		}
	}
	return acks
}

func (p *parcel) mayBeDiscarded(by moment) bool {
	return slices.ContainsFunc(p.discards(), func(a *ack) bool { return a.begin < by && (a.verdict == wire.OK || a.uncertain()) })
}

// mayBeOverlooked reports whether an ordered queue was taken for empty, and deleted,
// while it held the parcel only from a publish that had not been answered.
func (p *parcel) mayBeOverlooked(gap span) bool {
	f := p.family
	return f.settings.Ordered && slices.ContainsFunc(f.deletions, func(d *deletion) bool {
		// An answer that comes while the deletion runs binds it as much as an earlier one.
		binds := func(at moment) bool { return at < gap.end && (at >= d.begin || !f.deletedDuring(span{at, d.begin})) }
		return d.overlaps(gap) && !slices.ContainsFunc(p.answers, binds)
	})
}

func (w *world) checkKept(p *parcel) {
	arrived := p.seenAt > 0 || len(p.deliveries) > 0
	for _, absence := range p.family.absences {
		if p.toTopic && arrived && absence.certain.begin < p.begin && p.lastAttempt < absence.certain.end {
			w.violate(ruleKept, "m%d reached %s while it was not subscribed", p.number, p.family.base.Name)
		}
		if p.toTopic && !arrived && absence.overlaps(span{p.begin, p.lastAttempt}) {
			return
		}
	}
	for _, gap := range p.gaps {
		if !p.mayBeConsumed(gap) && !p.mayBeRemoved(gap.end) && !p.mayBeDiscarded(gap.end) && !p.family.emptiedDuring(gap) && !p.mayBeOverlooked(gap) {
			w.violate(ruleKept, "m%d (%s) was lost from %s between %v and %v", p.number, p.id, p.family.base.Name, gap.begin, gap.end)
		}
	}
	if p.refused && arrived && !p.mayRepeat() {
		w.violate(ruleKept, "m%d was refused, and stored", p.number)
	}
}

func (w *world) checkOnce(p *parcel) {
	finishes := p.finishes()
	for _, r := range p.removals {
		if r.err == nil && r.end != forever {
			finishes = append(finishes, r)
		}
	}
	for _, a := range p.discards() {
		if a.verdict == wire.OK {
			finishes = append(finishes, a.request)
		}
	}
	if len(finishes) > 1 {
		w.violate(ruleOnce, "m%d was finished by r%d and by r%d", p.number, finishes[0].number, finishes[1].number)
	}
	for _, d := range p.deliveries {
		if len(finishes) > 0 && d.lease.begin > finishes[0].end {
			w.violate(ruleOnce, "m%d came back to r%d after r%d finished it", p.number, d.lease.number, finishes[0].number)
		}
		moved := p.family.holdsDeadLetters(d.lease.queue) || p.family.movedSince > 0 && p.family.movedSince < d.lease.end
		if p.id != "" && d.ID != p.id && !moved {
			w.violate(ruleOnce, "m%d was published as %s and leased as %s", p.number, p.id, d.ID)
		}
	}
}

// heldUntil is the earliest moment, by the holder's clock, at which the lease
// may have ended, given its first n acks.
func (d *delivery) heldUntil(n int) moment {
	until, limit := d.LeasedUntil.Sub(epoch), forever
	for _, a := range d.acks[:n] {
		switch {
		case a.outcome != wire.OutcomeExtend:
			limit = min(limit, a.begin)
		case a.verdict == wire.OK:
			until = a.begin + a.seconds
		default:
			limit = min(limit, a.begin+a.seconds)
		}
	}
	for _, r := range d.parcel.removals {
		limit = min(limit, r.begin)
	}
	return min(until, limit)
}

// checkExclusive requires that no two leases certainly held at once.
func (w *world) checkExclusive(deliveries []*delivery) {
	var longest *delivery
	var until moment
	for _, d := range deliveries {
		ends := d.heldUntil(len(d.acks)) - w.tolerance()
		if ends <= d.lease.end {
			continue
		}
		if longest != nil && longest.lease != d.lease && d.lease.end < until {
			w.violate(ruleHolder, "r%d leased m%d while r%d held m%d", d.lease.number, d.parcel.number, longest.lease.number, longest.parcel.number)
		}
		if ends > until {
			longest, until = d, ends
		}
	}
}

// checkReceipt requires that a live receipt works and that a superseded one does not.
func (w *world) checkReceipt(d *delivery) {
	p := d.parcel
	for n, a := range d.acks {
		if d.atMostOnce() || a.verdict == "" {
			continue
		}
		held := span{d.lease.begin, a.end}
		live := a.end < d.heldUntil(n)-w.tolerance() && !p.family.emptiedDuring(held) && !p.mayBeOverlooked(held)
		// A write that was sent twice can find its own work done.
		tookEffect := a.outcome == wire.OutcomeDone && d.childMayBeRemoved(a) && d == p.deliveries[len(p.deliveries)-1]
		if live && a.verdict != wire.OK && !a.resent && !tookEffect {
			w.violate(ruleHolder, "r%d was told that m%d is %s during its lease", a.number, p.number, a.verdict)
		}
		for _, later := range p.deliveries {
			sameCopy := later.ID == d.ID || !p.mayRepeat()
			if a.verdict == wire.OK && sameCopy && later.lease.begin > d.lease.end && later.lease.end < a.begin {
				w.violate(ruleHolder, "r%d changed m%d by the receipt of r%d, after r%d leased it", a.number, p.number, d.lease.number, later.lease.number)
			}
		}
	}
}

// checkTiming holds a delivery against the delays, backoffs and limits that were asked for.
func (w *world) checkTiming(d *delivery) {
	p, settings := d.parcel, d.parcel.family.settings
	if p.family.holdsDeadLetters(d.lease.queue) {
		return
	}
	if settings.MaxDeliveries > 0 && d.Deliveries > settings.MaxDeliveries {
		w.violate(ruleHolder, "m%d had delivery %d", p.number, d.Deliveries)
	}
	if p.DelaySeconds != nil && !settings.Ordered && d.lease.end+w.tolerance() < p.begin+time.Duration(*p.DelaySeconds)*time.Second {
		w.violate(ruleOrder, "r%d leased m%d during its delay", d.lease.number, p.number)
	}
	for _, earlier := range p.deliveries {
		for _, a := range earlier.acks {
			rests := earlier.ID == d.ID && a.verdict == wire.OK && (a.outcome == wire.OutcomeCancel || a.outcome == wire.OutcomeRelease)
			if rests && d.lease.begin > a.end && d.lease.end+w.tolerance() < a.begin+a.seconds {
				w.violate(ruleOrder, "r%d leased m%d during the backoff that r%d set", d.lease.number, p.number, a.number)
			}
		}
	}
}

// checkPurged requires that what a queue was known to hold before a purge is not leased after it.
func (w *world) checkPurged(p *parcel) {
	for _, d := range p.deliveries {
		known := forever
		if d.ID == p.id {
			known = p.end
		}
		for _, other := range p.deliveries {
			if other.ID == d.ID {
				known = min(known, other.lease.end)
			}
		}
		for _, purge := range p.family.purges {
			if purge.answered && purge.queue == d.from() && known < purge.begin && purge.end < d.lease.begin {
				w.violate(rulePurge, "r%d leased m%d after it was purged", d.lease.number, p.number)
			}
		}
	}
}

// deserved reports whether a dead letter had reached the limit that it names.
func (w *world) deserved(settings wire.Settings, dead *wire.Dead) bool {
	switch dead.Reason {
	case wire.MaxDeliveries:
		return settings.MaxDeliveries > 0 && dead.Deliveries >= settings.MaxDeliveries
	case wire.MaxCancels:
		return settings.MaxCancels > 0 && dead.Deliveries >= settings.MaxCancels
	case wire.TimeLimit:
		return settings.ExpireSeconds > 0 && dead.At.Sub(dead.PublishedAt)+w.tolerance() >= time.Duration(settings.ExpireSeconds)*time.Second
	}
	return dead.Deliveries > 0
}
