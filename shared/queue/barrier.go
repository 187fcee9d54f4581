package queue

import (
	"context"
	"slices"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/wire"
)

// barrierObstacle names what lets messages of a destination overtake each other, if anything does.
func barrierObstacle(dest *catalog.Record) string {
	switch {
	case dest.Kind == wire.Topic:
		return "on a topic"
	case dest.Ordered:
		return "on an ordered queue"
	case dest.Children > 1 || dest.Child > 0:
		return "among child queues"
	case dest.Priority != "":
		return "on a queue with a priority expression"
	case dest.DelaySeconds > 0:
		return "on a queue with a delay"
	case dest.Delivery == wire.AtMostOnce:
		return "on an at-most-once queue"
	}
	return ""
}

func checkBarrierFit(dest *catalog.Record, spread bool) error {
	if obstacle := barrierObstacle(dest); obstacle != "" {
		return problem.Invalid("barrier", "cannot hold %s; use a plain queue", obstacle)
	}
	if spread {
		return problem.Invalid("barrier", "cannot hold in a spread publish")
	}
	return nil
}

func (p *publication) hasBarrier() bool {
	return slices.ContainsFunc(p.messages, func(m segment.Message) bool { return m.Barrier })
}

// overtakes reports whether any message goes outside the plain lane.
func (r routing) overtakes() bool { return slices.Max(r.Priorities) > 0 || slices.Max(r.Delays) > 0 }

func (p *publication) checkBarriers(r routing) error {
	if p.hasBarrier() && r.overtakes() {
		return problem.Invalid("messages", "mixes a barrier with priorities or delays, which would pass it")
	}
	return nil
}

// barrierPending reports whether a queue has a barrier that is not finished.
func (e *Engine) barrierPending(ctx context.Context, queue *catalog.Record) (bool, error) {
	plain := page.Lane{Kind: page.Ready}
	state := queue.Head.Lanes[plain]
	if state.Fence <= state.Front {
		return false, nil
	}
	last, err := e.pages.Read(ctx, queue.Head.Address(plain, state.Fence-1))
	return last != nil && !last.Empty(), err
}

func (p *publication) admitPastBarrier(ctx context.Context, r routing) error {
	if r.overtakes() && !p.copied {
		pending, err := p.barrierPending(ctx, p.dest)
		if pending {
			return problem.New(problem.Conflict, "queue %s has a barrier that a priority or a delay would pass; wait until it is acked", p.dest.Name)
		}
		return err
	}
	if !p.hasBarrier() {
		return nil
	}
	for lane, state := range p.dest.Head.Lanes {
		if lane != (page.Lane{Kind: page.Ready}) && !lane.IsTally() && state.Active() {
			counted, err := p.census(ctx, p.dest, p.dest.Head, statusPages)
			if err == nil && counted.outsidePlainLane > 0 {
				return problem.New(problem.Conflict, "queue %s holds messages with a priority or a delay, which a barrier cannot wait for; finish them first", p.dest.Name)
			}
			return err
		}
	}
	return nil
}
