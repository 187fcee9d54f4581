package queue

import (
	"context"
	"math"
	"strings"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/wire"
)

const (
	// redriveTime ends a stretch well within a request's deadline.
	redriveTime = 5 * time.Second
	// redriveCost is a moved message's share of the readBudget.
	redriveCost = 10
)

type redriving struct {
	*reading
	request wire.RedriveRequest
	allowed func(queue string) bool
	began   time.Time
	limit   int
	// targets has, by the name of an origin, the Ref to send to as text; empty for none.
	targets map[string]string
	result  wire.RedriveResult
}

// Redrive sends a stretch of a queue's dead letters back to where they came
// from. It leaves those that are leased, and those whose queue is gone or that
// allowed, unless it is nil, refuses.
func (e *Engine) Redrive(ctx context.Context, ref catalog.Ref, request wire.RedriveRequest, allowed func(queue string) bool) (wire.RedriveResult, error) {
	return e.RedriveAtMost(ctx, ref, request, allowed, math.MaxInt)
}

// RedriveAtMost is Redrive with a stretch of no more than limit messages.
func (e *Engine) RedriveAtMost(ctx context.Context, ref catalog.Ref, request wire.RedriveRequest, allowed func(queue string) bool, limit int) (wire.RedriveResult, error) {
	from, err := parseScanCursor(request.Cursor, e.now())
	if err != nil {
		return wire.RedriveResult{}, err
	}
	reading, err := e.newReading(ctx, ref, request.Filter)
	if err != nil {
		return wire.RedriveResult{}, err
	}
	if request.Into == ref.Name {
		return wire.RedriveResult{}, problem.Invalid("into", "must be another queue")
	}
	if request.Into != "" {
		if _, err := e.get(ctx, catalog.Queue(ref.Project, request.Into)); err != nil {
			return wire.RedriveResult{}, err
		}
	}
	r := redriving{reading: reading, request: request, allowed: allowed, began: from.Began, limit: limit, targets: map[string]string{}}
	next, err := e.scan(ctx, r.dest, from, unfinishedPages, r.visitor(ctx, r.ahead(), allUnfinished, func(c chosen) (int, error) { return r.page(ctx, c) }))
	r.result.Cursor = next.String()
	return r.result, err
}

func (r *redriving) ahead() int { return min(r.limit, page.OffsetLimit-1) + 1 }

func (r *redriving) page(ctx context.Context, c chosen) (int, error) {
	if len(c.offsets) > 0 && r.spent > 0 && r.now().Sub(r.at) > redriveTime {
		return c.offsets[0], nil
	}
	going := map[int]string{}
	stop, err := r.each(ctx, c, r.ahead(), func(offset int, message *wire.Message, _ *segment.Message) (bool, error) {
		// What fails again during the redrive is not sent round once more.
		if message.State == wire.InFlight || message.PublishedAt.After(r.began) {
			return true, nil
		}
		if r.result.Moved+len(going) >= r.limit {
			return false, nil
		}
		target, err := r.target(ctx, message.Dead)
		if target == "" {
			r.result.Skipped++
		} else if going[offset] = target; !r.request.DryRun {
			r.spent += redriveCost
		}
		return true, err
	})
	if err != nil || r.request.DryRun {
		r.result.Moved += len(going)
		return stop, err
	}
	moved, err := r.moveOut(ctx, r.dest, c.tree, func(o offer) (page.Move, bool) {
		return page.Move{Target: going[o.offset], At: r.at}, going[o.offset] != "" && o.state(r.at) != wire.InFlight
	})
	r.result.Moved += moved
	return stop, err
}

func (r *redriving) target(ctx context.Context, dead *wire.Dead) (string, error) {
	name := r.request.Into
	if name == "" && dead != nil {
		name = dead.Queue
	}
	if target, known := r.targets[name]; known || name == "" {
		return target, nil
	}
	queue, err := r.catalog.Read(ctx, catalog.Queue(r.dest.Project, name))
	if base := r.dest.DeadLetterOf; err == nil && (!queue.Live() || queue.Draining) && base != "" && strings.HasPrefix(name, base) {
		// It came from a child that has since been removed.
		queue, err = r.catalog.Read(ctx, catalog.Queue(r.dest.Project, base))
	}
	if r.targets[name] = ""; queue.Live() && queue.Ref != r.dest.Ref && (r.allowed == nil || r.allowed(queue.Name)) {
		r.targets[name] = queue.Ref.String()
	}
	return r.targets[name], err
}
