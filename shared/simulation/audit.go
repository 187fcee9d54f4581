package simulation

import (
	"errors"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

// An audit browses every destination at one moment, between two table calls. Any
// request might crash there, so what is promised at rest must hold there too.
const (
	auditEvery = time.Minute
	// moveWindow is how long a crashed move or forward is finished without a second copy.
	moveWindow = 5 * time.Minute
)

func (w *world) auditIfDue() {
	if w.now > w.auditedAt+auditEvery && len(w.violations) == 0 {
		w.audit()
	}
}

// audit returns how many messages are unfinished.
func (w *world) audit() (unfinished int) {
	previous := w.auditedAt
	w.auditedAt = w.stamp()
	present := map[*parcel]bool{}
	note := func(p *parcel, m wire.Message, moving bool) {
		if p != nil {
			present[p] = true
			w.sight(p, m.ID, moving, previous)
		}
		unfinished++
	}
	if len(w.subscribers) > 0 {
		for _, m := range w.browse(newsTopic) {
			for _, p := range w.byBody[string(m.Body)].parcels {
				note(p, m, true)
			}
		}
	}
	for _, f := range w.families {
		for _, ref := range slices.Concat(f.queues, f.topics) {
			for _, m := range w.browse(ref) {
				note(w.identify(f, m), m, ref.Kind == wire.Topic || m.State == wire.InFlight && m.LeasedUntil.IsZero())
			}
		}
		for _, p := range f.parcels {
			if owed := p.end != forever || p.seenAt > 0; owed && !p.missing && !present[p] {
				p.missing, p.gaps = true, append(p.gaps, span{max(p.begin, p.seenAt), w.auditedAt})
			}
		}
	}
	return unfinished
}

func (w *world) sight(p *parcel, id string, moving bool, previousAudit moment) {
	if !moving {
		if p.seenAt == w.auditedAt && !p.mayRepeat() {
			w.violate(ruleOnce, "m%d is both %s and %s", p.number, p.seenID, id)
		}
		p.seenAt, p.seenID, p.missing = w.auditedAt, id, false
		return
	}
	if p.moving == nil {
		p.moving = map[string]moment{}
	}
	if _, known := p.moving[id]; !known {
		p.moving[id] = previousAudit
	}
	p.overdue = p.overdue || p.family.deleting || w.auditedAt+auditEvery-p.moving[id] > moveWindow
}

// browse lists a destination's unfinished messages, and holds its status against them.
func (w *world) browse(ref catalog.Ref) (all []wire.Message) {
	for paging := (wire.Paging{Limit: wire.MaxListLimit}); ; {
		list, err := w.observer.Browse(w.inTurn, ref, wire.BrowseRequest{Paging: paging})
		if err != nil {
			if !errors.Is(err, problem.QueueNotFound) && !errors.Is(err, problem.TopicNotFound) {
				w.violate(ruleErrors, "browsing %s: %v", ref.Name, err)
			}
			return nil
		}
		if all, paging.Cursor = append(all, list.Items...), list.Cursor; list.Cursor == "" {
			break
		}
	}
	if ref.Kind == wire.Queue && w.chance(0.3) {
		w.checkStatus(ref, all)
	}
	return all
}

func (w *world) checkStatus(ref catalog.Ref, unfinished []wire.Message) {
	counts := map[wire.State]int64{}
	for _, m := range unfinished {
		counts[m.State]++
	}
	status, err := w.observer.Status(w.inTurn, ref, false)
	got, want := [...]int64{status.Waiting, status.InFlight, status.Delayed}, [...]int64{counts[wire.Waiting], counts[wire.InFlight], counts[wire.Delayed]}
	if err != nil || !status.Exact || got != want {
		w.violate(ruleCounts, "%s counts %v waiting, in flight and delayed, and has %v (exact %t, error %v)", ref.Name, got, want, status.Exact, err)
	}
}

// checkTotals holds the consumed totals of a drained family against the acks,
// unless messages or totals have left it in some other way.
func (w *world) checkTotals() {
	for _, f := range w.families {
		if len(f.purges)+len(f.deletions) > 0 || f.resizes || slices.ContainsFunc(f.parcels, func(p *parcel) bool { return p.overdue }) {
			continue
		}
		var least, most, counted int64
		for _, p := range f.parcels {
			if len(p.finishes()) > 0 {
				least++
			}
			if p.mayBeConsumed(span{0, forever}) {
				most++
			}
		}
		for _, ref := range f.queues {
			status, _ := w.observer.Status(w.inTurn, ref, false)
			counted += status.Consumed
		}
		// An ordered queue counts a publish in a step of its own, which a client that gives up leaves out.
		if f.settings.Ordered && slices.ContainsFunc(f.parcels, func(p *parcel) bool { return p.end == forever }) {
			least = 0
		}
		if counted < least || counted > most {
			w.violate(ruleCounts, "%s counts %d as consumed, and %d to %d were", f.base.Name, counted, least, most)
		}
	}
}
