package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/queue"
	"github.com/sluice/sluice/shared/wire"
)

func (w *world) leaseSome() {
	f := oneOf(w, w.families...)
	ref, asked := f.base, wire.LeaseRequest{Max: oneOf(w, w.leaseSizes...), Consumer: oneOf(w, "x", "y")}
	if w.chance(0.15) {
		ref = oneOf(w, f.queues...)
	}
	asked.Children = ref == f.base && f.settings.Children > 1 && w.chance(0.8)
	if w.chance(0.2) || f.holdsDeadLetters(ref) {
		asked.LeaseSeconds = oneOf(w, 1, 3, 60)
	}
	if w.chance(0.02) {
		asked.WaitSeconds = 1
	}
	if f.filters && w.chance(0.4) {
		asked.Filter = inGroup(w.random.IntN(groups))
	}
	got := w.lease(f, ref, asked)
	w.held = append(w.held, got...)
}

func (w *world) lease(f *family, ref catalog.Ref, asked wire.LeaseRequest) []*delivery {
	l := &lease{request: w.newRequest(), LeaseRequest: asked, queue: ref}
	l.leasing, f.leases = true, append(f.leases, l)
	var result wire.LeaseResult
	ctx := w.ctx
	if f.settings.MaxBacklog > 0 {
		ctx = w.inTurn
	}
	if !w.send(l.request, fmt.Sprint("lease ", ref.Name, " ", asked.Max, " ", asked.Filter), func(e *queue.Engine) (err error) {
		result, err = e.Lease(ctx, ref, asked)
		return err
	}, problem.QueueNotFound) {
		return nil
	}
	if len(result.Messages) > asked.Max {
		w.violate(ruleBounded, "r%d got %d messages for a max of %d", l.number, len(result.Messages), asked.Max)
	}
	for _, m := range result.Messages {
		if p := w.identify(f, m); p != nil {
			d := &delivery{Message: m, parcel: p, lease: l}
			l.deliveries, p.deliveries = append(l.deliveries, d), append(p.deliveries, d)
			w.tracef("r%d leased m%d as %s, delivery %d, until %.3f", l.number, p.number, m.ID, m.Deliveries, m.LeasedUntil.Sub(epoch).Seconds())
		}
	}
	return l.deliveries
}

// identify returns nil, and reports it, for a message that nobody published to the family.
func (w *world) identify(f *family, m wire.Message) *parcel {
	if m.Dead != nil && !w.deserved(f.settings, m.Dead) {
		w.violate(ruleKept, "%s was dead-lettered without cause: %+v", m.Dead.ID, *m.Dead)
	}
	if known := w.byBody[string(m.Body)]; known != nil && known.Key == m.Key && known.parcelOf(f) != nil {
		return known.parcelOf(f)
	}
	w.violate(ruleKept, "%s has %s, which was not published there: %.60s", f.base.Name, m.ID, m.Body)
	return nil
}

// settleSome uses receipts of any age, and keeps a few to use again.
func (w *world) settleSome() {
	if len(w.held) == 0 {
		return
	}
	start := max(len(w.held)-1-int(w.skewedUpTo(moment(len(w.held)))), 0)
	first, room := w.held[start].lease, oneOf(w, 1, 3, 40)
	for room > 3 && start > 0 && w.held[start-1].lease == first {
		start--
	}
	var chosen []*delivery
	rest := slices.DeleteFunc(w.held[start:], func(d *delivery) bool {
		take := d.lease.queue == first.queue && len(chosen) < room
		if take {
			chosen = append(chosen, d)
		}
		return take
	})
	w.held = w.held[:start+len(rest)]
	asked := w.outcome(chosen[0].parcel.family, first.queue)
	if answered := w.settle(chosen, asked); !answered || asked.Outcome == wire.OutcomeExtend || w.chance(0.05) {
		w.held = append(w.held, chosen...)
	}
}

func (w *world) outcome(f *family, from catalog.Ref) wire.AckRequest {
	switch w.random.IntN(14) {
	case 0, 1:
		return wire.AckRequest{Outcome: wire.OutcomeCancel, Seconds: oneOf(w, nil, new(0), new(4)), Reason: "failed"}
	case 2:
		return wire.AckRequest{Outcome: wire.OutcomeRelease, Seconds: oneOf(w, nil, new(2))}
	case 3, 4:
		return wire.AckRequest{Outcome: wire.OutcomeExtend, Seconds: new(oneOf(w, 1, 10, 50))}
	case 5:
		if !f.holdsDeadLetters(from) {
			return wire.AckRequest{Outcome: wire.OutcomeExpire}
		}
	}
	return wire.AckRequest{Outcome: wire.OutcomeDone}
}

// settle acks deliveries that were leased through one queue.
func (w *world) settle(deliveries []*delivery, asked wire.AckRequest) bool {
	r, acks := w.newRequest(), make([]ack, len(deliveries))
	for i, d := range deliveries {
		if acks[i] = (ack{request: r, outcome: asked.Outcome}); asked.Seconds != nil {
			acks[i].seconds = time.Duration(*asked.Seconds) * time.Second
		}
		d.acks, asked.Receipts = append(d.acks, &acks[i]), append(asked.Receipts, d.Receipt)
	}
	var result wire.AckResult
	answered := w.send(r, string(asked.Outcome), func(e *queue.Engine) (err error) {
		result, err = e.Ack(w.ctx, deliveries[0].lease.queue, asked)
		return err
	}, problem.QueueNotFound)
	for i, d := range deliveries {
		if answered {
			acks[i].verdict = result.Results[i]
		}
		w.tracef("r%d %s m%d of r%d: %s", r.number, asked.Outcome, d.parcel.number, d.lease.number, acks[i].verdict)
	}
	return answered
}
