package queue

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/wire"
)

// verdict is a consumer's outcome, ready to be applied to its messages.
type verdict struct {
	wire.AckRequest
	now time.Time
	// jitter is shared, so that messages that fail together stay in one hold.
	jitter float64
}

func (e *Engine) newVerdict(request wire.AckRequest) verdict {
	request.Reason = clip(request.Reason, wire.MaxReasonBytes)
	return verdict{request, e.now(), float64(e.random()>>11) / (1 << 53)}
}

// verdictFor encrypts the reason on an encrypted queue, since an error often quotes its message.
func (e *Engine) verdictFor(ctx context.Context, dest *catalog.Record, request wire.AckRequest) (v verdict, err error) {
	v = e.newVerdict(request)
	if failed := v.Outcome == wire.OutcomeCancel || v.Outcome == wire.OutcomeExpire; failed && v.Reason != "" && dest != nil && dest.Encrypted {
		v.Reason, err = e.segments.SealText(ctx, dest.Family().String(), v.Reason)
	}
	return v, err
}

func (v verdict) after(fallback time.Duration) time.Time {
	if v.Seconds != nil {
		return v.now.Add(seconds(*v.Seconds))
	}
	return v.now.Add(fallback)
}

// backoff doubles with each delivery, and takes off up to half for jitter.
func (v verdict) backoff(limits wire.Backoff, deliveries int) time.Duration {
	full := seconds(min(limits.Min<<min(max(deliveries-1, 0), 30), limits.Max))
	return max(seconds(limits.Min), full-time.Duration(v.jitter*float64(full/2))).Truncate(time.Millisecond)
}

// terms are what an outcome other than done makes of a leased message.
func (v verdict) terms(dest *catalog.Record, ledger *page.Page, hold *page.Hold, offset int) page.Terms {
	terms := hold.Terms
	if v.Outcome == wire.OutcomeExtend {
		terms.Due = v.after(seconds(dest.LeaseSeconds))
		return terms
	}
	terms.State, terms.Owner = page.Resting, 0
	if v.Outcome == wire.OutcomeRelease || v.Outcome == wire.OutcomeCancel && isFollower(ledger, offset) {
		terms.Due = v.after(0)
		terms.Deliveries--
		return terms
	}
	terms.Detail = cmp.Or(v.Reason, terms.Detail)
	if v.Outcome == wire.OutcomeExpire {
		return deadTerms(dest, terms, wire.ForcedExpire, v.now)
	}
	switch terms.Cancels++; {
	case dest.MaxCancels > 0 && terms.Cancels >= dest.MaxCancels:
		return deadTerms(dest, terms, wire.MaxCancels, v.now)
	case dest.MaxDeliveries > 0 && terms.Deliveries >= dest.MaxDeliveries:
		return deadTerms(dest, terms, wire.MaxDeliveries, v.now)
	}
	terms.Due = v.after(v.backoff(dest.BackoffSeconds, terms.Deliveries))
	return terms
}

// settle applies an outcome to offsets of one grant, and says what became of each.
func (e *Engine) settle(ctx context.Context, dest *catalog.Record, g grant, offsets page.Offsets, v verdict) (map[int]wire.Verdict, error) {
	g.ledger.Epoch = dest.Head.Epoch
	verdicts := make(map[int]wire.Verdict, len(offsets))
	if v.Outcome != wire.OutcomeExtend {
		defer e.waiters.settled(dest, g.owner)
	}
	var seen *page.Page
	if v.Outcome == wire.OutcomeDone && g.packed != 0 {
		done, p, err := e.pages.Consume(ctx, page.Claimed{Page: g.ledger, Born: g.born, ID: g.owner, Packed: g.packed}, offsets)
		if err != nil || p == nil {
			return verdicts, err
		}
		for _, offset := range done {
			verdicts[offset] = wire.OK
		}
		if seen, offsets = p, offsets.Without(done); len(done) > 0 {
			e.tidy(ctx, dest, p)
		}
	}
	for conflicts := 0; len(offsets) > 0; {
		if conflicts == 4*page.MaxAttempts {
			return verdicts, errContended
		}
		tree, err := e.locate(ctx, g, offsets, seen)
		if err != nil {
			return verdicts, err
		}
		before := len(offsets)
		if offsets, seen, err = e.settleIn(ctx, dest, tree, g, offsets, v, verdicts); err != nil {
			return verdicts, err
		}
		if len(offsets) == before {
			conflicts++
		}
	}
	return verdicts, nil
}

// locate reads as much of a page's tree as it takes to tell where offsets are.
func (e *Engine) locate(ctx context.Context, g grant, offsets page.Offsets, seen *page.Page) (page.Tree, error) {
	if seen == nil {
		addresses := []page.Address{g.ledger}
		if g.sheets > 0 {
			addresses = append(addresses, g.ledger.Child(g.sheets+1))
		}
		if g.ledger.Sheet != "" {
			addresses = append(addresses, g.ledger.Root())
		}
		likely, err := e.pages.ReadAll(ctx, addresses)
		if err != nil || likely[0] == nil || likely[slices.Index(addresses, g.ledger.Root())].Over() {
			return nil, err
		}
		if seen = likely[0]; g.sheets > 0 && likely[1] != nil && leases(likely[1], g.owner, offsets) {
			return page.Tree{likely[1]}, nil
		}
	}
	if seen.Sheet == "" && seen.Sheets == 0 || leases(seen, g.owner, offsets) {
		return page.Tree{seen}, nil
	}
	return e.pages.ReadTree(ctx, g.ledger)
}

// leases reports whether a ledger has all the offsets under one owner's lease.
func leases(ledger *page.Page, owner page.Token, offsets page.Offsets) bool {
	for i := range ledger.Holds {
		if hold := &ledger.Holds[i]; hold.State == page.Leased && hold.Owner == owner {
			offsets = offsets.Without(hold.Offsets)
		}
	}
	return len(offsets) == 0
}

// settleIn makes at most one write, and returns the offsets that are still undecided.
func (e *Engine) settleIn(ctx context.Context, dest *catalog.Record, tree page.Tree, g grant, offsets page.Offsets, v verdict, verdicts map[int]wire.Verdict) (page.Offsets, *page.Page, error) {
	held := tree.Held()
	var change *page.Change
	var ledger *page.Page
	var mine, changed page.Offsets
	for _, offset := range offsets {
		place, unfinished := held[offset]
		if !unfinished || place.Hold.State != page.Leased || place.Hold.Owner != g.owner {
			verdicts[offset] = map[bool]wire.Verdict{true: wire.Lost, false: wire.Gone}[unfinished]
			continue
		}
		if mine = append(mine, offset); place.InTransit {
			_, err := e.pages.Flush(ctx, place.Ledger)
			return offsets, nil, err
		}
		if ledger == nil {
			ledger, change = place.Ledger, place.Ledger.Change(v.now)
		}
		if ledger == place.Ledger && v.put(change, dest, place, offset) {
			changed = append(changed, offset)
		}
	}
	if ledger == nil {
		return nil, nil, nil
	}
	applied, err := e.apply(ctx, dest, nil, change)
	if err != nil || !applied.OK {
		return mine, applied.Page, err
	}
	for _, offset := range changed {
		verdicts[offset] = wire.OK
	}
	e.tidy(ctx, dest, applied.Page)
	if v.Outcome != wire.OutcomeDone || ledger.Lane.Kind == page.Keyed {
		e.hints.of(dest.Ref).setQuiet(dest.Head, ledger.Lane.Priority, v.now)
		e.waiters.wake(dest, len(changed))
	}
	return mine.Without(changed), applied.Page, nil
}

func (v verdict) put(change *page.Change, dest *catalog.Record, place page.Place, offset int) bool {
	if v.Outcome == wire.OutcomeDone {
		return change.Consume(offset, place.Hold)
	}
	// These messages came in one reply, so together they are light enough to move.
	return change.Assign(offset, place.Hold, v.terms(dest, place.Ledger, place.Hold, offset), 0)
}

// tidy does what a write has made necessary on a ledger.
func (e *Engine) tidy(ctx context.Context, dest *catalog.Record, ledger *page.Page) {
	if !ledger.Finishing() {
		// A topic has one hold per segment, and forwarding looks for it on the page itself.
		if dest.Kind != wire.Topic {
			e.chore(ctx, dest, "relieving a crowded page", e.pages.Relieve(ctx, ledger))
		}
		return
	}
	retired, err := e.pages.Settle(ctx, dest.Head, ledger)
	e.chore(ctx, dest, "retiring a page", err)
	// That may have opened a barrier, or a key's next page.
	if state := dest.Head.Lanes[ledger.Lane]; retired && (ledger.Lane.Kind == page.Keyed || state.Fence > state.First) {
		e.hints.of(dest.Ref).setQuiet(dest.Head, ledger.Lane.Priority, time.Time{})
		e.waiters.wake(dest, wire.MaxBatch)
	}
}
