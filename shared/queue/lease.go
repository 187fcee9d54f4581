package queue

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/rule"
	"github.com/sluice/sluice/shared/wire"
)

const (
	// An idle poll backs off to two table calls every lastPause.
	firstPause = 100 * time.Millisecond
	lastPause  = 1500 * time.Millisecond
	// replyMargin is left of a deadline, to lease and answer in.
	replyMargin = 2 * time.Second
	// replyBytes bounds the summed Weight of a reply of more than one message.
	replyBytes = wire.MaxRequestBytes
)

// leasing is one lease request.
type leasing struct {
	*Engine
	request    wire.LeaseRequest
	filter     *rule.Expression
	projection *rule.Projection
	cursor     filterCursor
	// waiter is nil unless the lease may wait.
	waiter *waiter
	attempt
}

// attempt is one look at the queue.
type attempt struct {
	at       time.Time
	left     allowance
	messages []wire.Message
	// holds are those that the messages are under.
	holds []heldAt
	// nextDue is the earliest time at which something is known to fall due.
	nextDue time.Time
	// unexamined says that the attempt stopped before the end of the queue.
	unexamined bool
	// examined counts a filter's work.
	examined int
	backlog  *backlog
	// turn picks the member of a family to start with.
	turn int
}

type heldAt struct {
	Page  page.Address
	Owner page.Token
}

// allowance is how much more a reply can take.
type allowance struct {
	count, bytes int
	// first says that the reply is empty, and so takes a message of any weight.
	first bool
}

func (a allowance) fits(weight int) bool { return a.count > 0 && (a.first || weight <= a.bytes) }

func (a *allowance) spend(weight int) { a.count, a.bytes, a.first = a.count-1, a.bytes-weight, false }

// Lease takes up to request.Max messages, and waits for the first for as long
// as asked, or until shortly before ctx's deadline.
func (e *Engine) Lease(ctx context.Context, ref catalog.Ref, request wire.LeaseRequest) (wire.LeaseResult, error) {
	l, err := e.newLeasing(ref, request)
	if err != nil {
		return wire.LeaseResult{}, err
	}
	wait := seconds(request.WaitSeconds)
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline)-replyMargin)
	}
	if wait > 0 {
		l.waiter = e.waiters.join(ref, request.Children, l.filter != nil)
		defer e.waiters.leave(l.waiter)
	}
	end := e.now().Add(wait)
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		err := l.try(ctx, ref)
		if len(l.messages) > 0 {
			// What was claimed has to reach the consumer, whatever failed after it.
			if err != nil {
				e.log.WarnContext(ctx, "lease was cut short", "destination", ref.String(), "error", err)
			}
			return l.result(ref), nil
		}
		if err != nil {
			return wire.LeaseResult{}, err
		}
		if again, err := l.pause(ctx, pause, end); err != nil || !again {
			return l.result(ref), err
		}
	}
}

func (e *Engine) newLeasing(ref catalog.Ref, request wire.LeaseRequest) (*leasing, error) {
	l := &leasing{Engine: e, request: request}
	err := cmp.Or(
		catalog.InRange("max", cmp.Or(request.Max, 1), 1, wire.MaxBatch),
		catalog.InRange("leaseSeconds", cmp.Or(request.LeaseSeconds, 1), 1, wire.MaxLeaseSeconds),
		catalog.InRange("waitSeconds", request.WaitSeconds, 0, wire.MaxWaitSeconds),
		catalog.InRange("maxBacklog", request.MaxBacklog, 0, catalog.MaxBacklog),
		checkKey("consumer", request.Consumer),
	)
	if err != nil {
		return nil, err
	}
	if l.filter, err = rule.CompileFilter("filter", request.Filter); err != nil {
		return nil, err
	}
	if l.projection, err = rule.CompileSelect(request.Select); err != nil {
		return nil, err
	}
	return l, l.loadCursor(ref)
}

// pause waits for a reason to look again, and reports false when the time is up.
func (l *leasing) pause(ctx context.Context, pause time.Duration, end time.Time) (bool, error) {
	now := l.now()
	if l.waiter == nil || !now.Before(end) {
		return false, nil
	}
	if l.unexamined {
		pause = 0
	}
	if l.nextDue.After(l.at) {
		pause = min(pause, l.nextDue.Sub(now))
	}
	select {
	case <-l.clock.After(min(pause, end.Sub(now))):
	case <-l.waiter.signal:
	case <-l.waiters.draining:
		return false, nil
	case <-ctx.Done():
	}
	// Nothing is leased to a caller who has gone.
	return ctx.Err() == nil, ctx.Err()
}

func (l *leasing) result(ref catalog.Ref) wire.LeaseResult {
	if l.messages == nil {
		l.messages = []wire.Message{}
	}
	return wire.LeaseResult{Messages: l.messages, Cursor: l.saveCursor(ref)}
}

func (l *leasing) try(ctx context.Context, ref catalog.Ref) error {
	for range page.MaxAttempts {
		l.attempt = attempt{at: l.now(), left: allowance{count: cmp.Or(l.request.Max, 1), bytes: replyBytes, first: true}}
		first, base, err := l.begin(ctx, ref)
		if err != nil {
			return err
		}
		if l.filter != nil && base.Ordered {
			return problem.Invalid("filter", "cannot be used on an ordered queue, as it would skip a key's earlier messages")
		}
		if err := l.limitBacklog(ctx, base); err != nil || l.left.count == 0 {
			return err
		}
		if l.request.Children && base.Children > 1 {
			err = l.takeFromFamily(ctx, base, first)
		} else {
			err = l.take(ctx, first)
		}
		if !errors.Is(err, errReservationLost) {
			l.chore(ctx, base, "recording a consumer's backlog", l.backlog.record(ctx, l.holds))
			return err
		}
	}
	return errContended
}

func (l *leasing) full() bool { return l.left.count == 0 }

// take leases from one queue: by priority, and within one what is due before what is new.
func (l *leasing) take(ctx context.Context, s *survey) error {
	if !s.dest.Active {
		return nil
	}
	priorities := activePriorities(s.dest, s.dest.Head)
	for i, priority := range priorities {
		if l.full() {
			l.unexamined = true
			return nil
		}
		if i > 0 && i%prioritiesAhead == 0 {
			if err := l.prefetch(ctx, s, s.dest, priorities[i:], false); err != nil {
				return err
			}
		}
		// The index is left alone only while it was just seen empty and there is other work.
		_, asked := s.due[priority]
		skipIndex := !asked && l.hints.of(s.dest.Ref).quiet(s.dest.Head, priority, l.at)
		before := len(l.messages)
		if err := l.takeDue(ctx, s, priority, skipIndex); err != nil {
			return err
		}
		if err := l.takeFresh(ctx, s, priority); err != nil {
			return err
		}
		if skipIndex && len(l.messages) == before && i == len(priorities)-1 {
			if err := l.takeDue(ctx, s, priority, false); err != nil {
				return err
			}
		}
	}
	return nil
}

// activePriorities lists, highest first, those that may have unfinished messages.
func activePriorities(dest *catalog.Record, head page.Head) []uint8 {
	priorities := head.Priorities()
	// Keyed lanes show in the head only once a publish to them has run to its end.
	if dest.Ordered && (len(priorities) == 0 || priorities[len(priorities)-1] != 0) {
		priorities = append(priorities, 0)
	}
	return priorities
}
