package queue

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

// acking is one ack request's receipts for one queue.
type acking struct {
	ref catalog.Ref
	// dest is what the receipts are checked against. It may be a remembered
	// head, which is then read again while they are settled.
	dest, fresh *catalog.Record
	remembered  bool
	groups      []*ackGroup
}

// ackGroup is the receipts of one hold.
type ackGroup struct {
	grant
	queue    *acking
	receipts []*receipt
	// places are their indexes in the request.
	places   []int
	verdicts map[int]wire.Verdict
}

// Ack gives leased messages an outcome. On a base queue it also takes the
// receipts of its children. If any receipt is invalid, nothing changes.
func (e *Engine) Ack(ctx context.Context, ref catalog.Ref, request wire.AckRequest) (wire.AckResult, error) {
	request.Outcome = cmp.Or(request.Outcome, wire.OutcomeDone)
	if err := checkAck(request); err != nil {
		return wire.AckResult{}, err
	}
	queues, err := groupReceipts(ref, request.Receipts)
	if err != nil {
		if _, missing := e.get(ctx, ref); missing != nil {
			return wire.AckResult{}, missing
		}
		return wire.AckResult{}, err
	}
	if err := fan.Each(ctx, len(queues), func(i int) error { return e.checkReceipts(ctx, queues[i], ref, request.Outcome) }); err != nil {
		return wire.AckResult{}, err
	}
	var tasks []func() error
	for _, q := range queues {
		verdict, err := e.verdictFor(ctx, q.dest, request)
		if err != nil {
			return wire.AckResult{}, err
		}
		if q.remembered {
			tasks = append(tasks, func() (err error) { q.fresh, err = e.ackedQueue(ctx, q.ref, ref); return err })
		}
		for _, g := range q.groups {
			if g.current(q.dest) && !g.finished {
				tasks = append(tasks, func() (err error) { g.verdicts, err = e.settle(ctx, q.dest, g.grant, g.offsets(), verdict); return err })
			}
		}
	}
	if err := fan.All(ctx, tasks...); err != nil {
		return wire.AckResult{}, err
	}
	result := wire.AckResult{Results: make([]wire.Verdict, len(request.Receipts))}
	for _, q := range queues {
		for _, g := range q.groups {
			g.report(result.Results, request.Outcome)
		}
	}
	return result, nil
}

func checkAck(request wire.AckRequest) error {
	if err := checkBatch("receipts", len(request.Receipts)); err != nil {
		return err
	}
	switch request.Outcome {
	case wire.OutcomeCancel, wire.OutcomeRelease:
		return checkOptional("seconds", request.Seconds, wire.MaxDelaySeconds)
	case wire.OutcomeExtend:
		return checkOptional("seconds", request.Seconds, wire.MaxLeaseSeconds)
	case wire.OutcomeDone, wire.OutcomeExpire:
		if request.Seconds != nil && *request.Seconds != 0 {
			return problem.Invalid("seconds", "goes with the outcomes cancel, release and extend, not %s", request.Outcome)
		}
		return nil
	}
	return problem.Invalid("outcome", "must be done, cancel, release, extend or expire")
}

func invalidReceipt(place int, ref catalog.Ref) error {
	field := fmt.Sprintf("receipts[%d]", place)
	return problem.New(problem.InvalidReceipt, "%s is not a receipt from queue %s; send it unchanged, to the queue that it was leased from", field, ref.Name).At(field)
}

func groupReceipts(ref catalog.Ref, texts []string) ([]*acking, error) {
	type groupKey struct {
		queue *acking
		grant grant
	}
	var queues []*acking
	groups, seed, receipts := map[groupKey]*ackGroup{}, checksumSeed(ref), make([]receipt, len(texts))
	var last *ackGroup
	for place, text := range texts {
		parsed, from, ok := parseReceipt(text, ref, seed)
		if !ok {
			return nil, invalidReceipt(place, ref)
		}
		if last == nil || last.grant != parsed.grant || last.queue.ref != from {
			at := slices.IndexFunc(queues, func(q *acking) bool { return q.ref == from })
			if at < 0 {
				at, queues = len(queues), append(queues, &acking{ref: from})
			}
			key := groupKey{queues[at], parsed.grant}
			if last = groups[key]; last == nil {
				last = &ackGroup{grant: parsed.grant, queue: key.queue}
				groups[key], key.queue.groups = last, append(key.queue.groups, last)
			}
		}
		receipts[place] = parsed
		last.receipts, last.places = append(last.receipts, &receipts[place]), append(last.places, place)
	}
	return queues, nil
}

// ackedQueue returns nil for a child that has been removed.
func (e *Engine) ackedQueue(ctx context.Context, ref, addressed catalog.Ref) (*catalog.Record, error) {
	dest, err := e.get(ctx, ref)
	if ref != addressed && (isMissing(err) || err == nil && dest.Family() != addressed) {
		return nil, nil
	}
	return dest, err
}

func (e *Engine) checkReceipts(ctx context.Context, q *acking, addressed catalog.Ref, outcome wire.Outcome) (err error) {
	// Only done does not depend on the settings.
	q.dest = e.hints.of(q.ref).last()
	q.remembered = outcome == wire.OutcomeDone && !slices.ContainsFunc(q.groups, func(g *ackGroup) bool { return !g.current(q.dest) }) &&
		(q.ref == addressed || q.dest.Family() == addressed)
	if !q.remembered {
		if q.dest, err = e.ackedQueue(ctx, q.ref, addressed); err != nil || q.dest == nil {
			return err
		}
		q.fresh = q.dest
	}
	if outcome == wire.OutcomeExpire && q.dest.DeadLetterQueue == "" {
		return problem.New(problem.Conflict, "%s is a dead-letter queue and has none of its own; ack the message as done, or delete it", q.dest.Name)
	}
	signer := newSigner(q.dest)
	for _, g := range q.groups {
		for i, r := range g.receipts {
			if g.incarnation == q.dest.Incarnation && !signer.verify(r) {
				return invalidReceipt(g.places[i], addressed)
			}
		}
	}
	return nil
}

// current reports whether a grant is from the queue as it is, neither purged nor made anew since.
func (g grant) current(dest *catalog.Record) bool {
	return dest != nil && g.incarnation == dest.Incarnation && g.ledger.Epoch.Generation == dest.Head.Epoch.Generation
}

func (g *ackGroup) offsets() page.Offsets {
	offsets := make([]int, len(g.receipts))
	for i, r := range g.receipts {
		offsets[i] = r.offset
	}
	return page.Sorted(offsets)
}

func (g *ackGroup) report(results []wire.Verdict, outcome wire.Outcome) {
	for i, r := range g.receipts {
		verdict := cmp.Or(g.verdicts[r.offset], wire.Gone)
		switch {
		case !g.current(g.queue.fresh):
			verdict = wire.Gone
		case g.finished && outcome == wire.OutcomeDone:
			verdict = wire.OK
		}
		results[g.places[i]] = verdict
	}
}
