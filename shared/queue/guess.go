package queue

import (
	"context"
	"errors"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

// tryGuess stores the segment of a plain publish by the remembered head, while it reads the real one.
func (p *publication) tryGuess(ctx context.Context, ref catalog.Ref) (wire.PublishResult, error) {
	guess := p.hints.of(ref).guess(p.began)
	if guess == nil || guess.Kind != wire.Queue || guess.Capacity > 0 || guess.Draining || p.hasBarrier() {
		return wire.PublishResult{}, errStartOver
	}
	p.dest = guess
	r, err := p.route(ctx)
	if err != nil {
		return wire.PublishResult{}, errStartOver
	}
	only := onlyRun(p.runs(r))
	if only == nil || only.lane.Kind != page.Ready {
		return wire.PublishResult{}, errStartOver
	}
	var root *stored
	var fresh *catalog.Record
	err = fan.All(ctx,
		func() (err error) { root, err = p.storeRoot(ctx, only, guess.Version); return err },
		func() (err error) { fresh, err = p.get(ctx, ref); return err },
	)
	if root != nil && (isMissing(err) || err == nil && fresh.Incarnation != guess.Incarnation) {
		if root.private() {
			p.chore(ctx, guess, "withdrawing a segment", p.segments.Withdraw(ctx, root.Record))
		}
		return wire.PublishResult{}, errStartOver
	}
	if errors.Is(err, problem.KeyUnavailable) {
		err = errStartOver // the queue may no longer be encrypted
	}
	if err != nil {
		return wire.PublishResult{}, err
	}
	p.dest = fresh
	return p.resume(ctx, root)
}

// dropWrongGuess takes back a segment that was made by settings that have since
// changed, unless some attempt has committed it.
func (p *publication) dropWrongGuess(ctx context.Context, root *stored) error {
	if root.plan.Guessed == 0 || root.Landing != "" {
		return nil
	}
	window, _ := page.ParseAddress(root.Window)
	if root.plan.Guessed >= p.dest.Version {
		if window.Lane.Priority == 0 {
			return nil
		}
		if fenced, err := p.barrierPending(ctx, p.dest); err != nil || !fenced {
			return err
		}
	}
	if !root.private() {
		dest, err := p.get(ctx, p.dest.Ref)
		if err != nil {
			return err
		}
		// Whatever else is in the way, commit deals with it.
		_, err = p.pages.SpendWindow(ctx, dest.Head, p.appendOf(ctx, root, window))
		if err == nil || errors.Is(err, errRecordChanged) {
			return nil
		}
		if errors.Is(err, page.ErrEpochOver) {
			return errStartOver
		}
		if !errors.Is(err, page.ErrWindowSpent) {
			return err
		}
	}
	if err := p.segments.Withdraw(ctx, root.Record); err != nil {
		return err
	}
	return errStartOver
}
