package queue

import (
	"context"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/wire"
)

// drain moves a stretch of a surplus child's messages to its base, and deletes
// the child once it is empty. Leased messages stay until they are acked or come back.
func (e *Engine) drain(ctx context.Context, ref catalog.Ref) (more bool, err error) {
	child, err := e.catalog.Read(ctx, ref)
	if err != nil || !child.Live() || !child.Draining {
		return false, err
	}
	moved, now := 0, e.now()
	next, err := e.scan(ctx, child, scanCursor{}, unfinishedPages, func(trees []page.Tree, _ int) (int, error) {
		count, err := e.moveOut(ctx, child, trees[0], func(o offer) (page.Move, bool) {
			move := page.Move{Target: child.Family().String(), At: now}
			if o.state(now) == wire.Delayed {
				move.At = o.from.Due
			}
			return move, o.state(now) != wire.InFlight
		})
		if moved += count; moved >= 10*wire.MaxBatch {
			return 0, err
		}
		return wholePage, err
	})
	if err != nil {
		return false, err
	}
	if next != nil || moved > 0 {
		return moved > 0, e.advanceLanes(ctx, child)
	}
	_, err = e.deleteIfEmpty(ctx, child)
	e.hints.forget(ref)
	return false, err
}
