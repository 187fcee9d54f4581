package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/wire"
)

// Handler does the work of one message. Nil acks it. An error or a panic fails
// it, to be retried after the queue's backoff; see also Reject, RetryAfter and Postpone.
type Handler func(ctx context.Context, message wire.Message) error

// The causes with which a handler's context ends.
var (
	ErrLeaseLost = errors.New("the message is no longer this worker's")
	ErrShutdown  = errors.New("the worker is shutting down")
)

// WorkerOptions tune Work. The zero value suits most.
type WorkerOptions struct {
	// Concurrency is the most handlers that run at once: 16 if 0.
	Concurrency int
	// Batch is the most messages in one lease: 100 if 0. The worker leases ahead
	// only what it expects to start within a second, so slow work is not hoarded.
	Batch int
	// Lease is how soon others get a message if this process dies: the queue's
	// leaseSeconds if 0. It is extended for as long as the handler runs.
	Lease time.Duration
	// Grace is how long running handlers have at shutdown before their context ends: 30 s if 0.
	Grace time.Duration
	// Limit makes Work return after leasing and handling this many; 0 is no limit.
	Limit int
	// UntilEmpty makes Work return once it is idle and a lease finds nothing.
	UntilEmpty bool
	// Logger hears of panics, lost leases and failed calls; nil is slog's default.
	Logger *slog.Logger

	// These are passed to each lease; see wire.LeaseRequest.
	Consumer   string
	MaxBacklog int
	Filter     string
	Select     []string
	Children   bool
}

type worker struct {
	queue   Queue
	handler Handler
	options WorkerOptions
	clock   clock.Clock
	// ordered makes the messages of one key run one after another.
	ordered bool
	// atMostOnce messages are gone once leased: they are neither acked nor released.
	atMostOnce bool
	// putBack says that a message was cancelled or released, and so may come again.
	putBack atomic.Bool

	holds *holds
	acker *acker
}

// Work handles the queue's messages until ctx ends. It then releases those that
// it has not started, lets running handlers finish, acks them and returns nil.
// It outlasts outages, and returns an error only for a refusal that will not
// pass, such as a revoked key, or for acks that it could not deliver in the end.
func (q Queue) Work(ctx context.Context, handler Handler, options WorkerOptions) error {
	w, err := q.newWorker(ctx, handler, options)
	if ctx.Err() != nil {
		return nil // Stopping is not a failure.
	}
	if err != nil {
		return err
	}
	// Calls and handlers outlive ctx, so that shutdown can settle what is held.
	lasting, stopLasting := context.WithCancel(context.WithoutCancel(ctx))
	defer stopLasting()
	handling, stopHandling := context.WithCancelCause(lasting)
	defer stopHandling(ErrShutdown)
	working, stopWorking := context.WithCancel(ctx)
	defer stopWorking()

	var background, handlers sync.WaitGroup
	background.Go(func() { w.acker.run(lasting) })
	background.Go(func() { w.keepLeases(lasting) })
	background.Go(func() { w.shutDownAfter(working, lasting, stopHandling) })
	for range w.options.Concurrency {
		handlers.Go(func() { w.runChains(working) })
	}
	if err = w.fetch(working, handling); err != nil {
		stopWorking()
	}
	if working.Err() != nil {
		w.releaseQueued() // A last lease may have been answered after the shutdown began.
	}
	w.holds.close()
	handlers.Wait()
	err = errors.Join(err, w.acker.close())
	stopLasting()
	background.Wait()
	return err
}

// newWorker reads the queue's settings.
func (q Queue) newWorker(ctx context.Context, handler Handler, options WorkerOptions) (*worker, error) {
	if options.Concurrency < 0 || options.Batch < 0 || options.Batch > wire.MaxBatch || options.Lease < 0 || options.Limit < 0 {
		return nil, fmt.Errorf("worker options must not be negative, and a batch is at most %d", wire.MaxBatch)
	}
	options.Concurrency, options.Batch = cmp.Or(options.Concurrency, 16), cmp.Or(options.Batch, 100)
	options.Grace = cmp.Or(options.Grace, 30*time.Second)
	options.Logger = cmp.Or(options.Logger, slog.Default()).With("queue", q.name)
	w := &worker{queue: q, handler: handler, options: options, clock: q.client.config.Clock}

	settings, err := q.Get(ctx)
	for Temporary(err) && w.pauseAfter(ctx, err) {
		settings, err = q.Get(ctx)
	}
	if err != nil {
		return nil, err
	}
	w.ordered, w.atMostOnce = settings.Ordered, settings.Delivery == wire.AtMostOnce
	w.options.Lease = cmp.Or(options.Lease, time.Duration(settings.LeaseSeconds)*time.Second)
	w.options.Lease = time.Duration(wholeSeconds(w.options.Lease)) * time.Second
	lookahead := 2 * options.Batch
	if w.atMostOnce {
		lookahead = 0 // A crash would lose what was leased ahead.
	}
	w.holds = newHolds(options.Concurrency, lookahead)
	w.acker = newAcker(q, options.Logger)
	return w, nil
}

// pauseAfter waits out a failed call, and reports whether to go on.
func (w *worker) pauseAfter(ctx context.Context, err error) bool {
	if ctx.Err() != nil {
		return false
	}
	w.options.Logger.WarnContext(ctx, "call failed; trying again", "error", err)
	select {
	case <-w.clock.After(time.Second):
		return true
	case <-ctx.Done():
		return false
	}
}

// shutDownAfter hands back what has not started as soon as working ends, and stops the handlers after the grace.
func (w *worker) shutDownAfter(working, lasting context.Context, stopHandling context.CancelCauseFunc) {
	select {
	case <-working.Done():
	case <-lasting.Done():
		return
	}
	w.releaseQueued()
	select {
	case <-w.clock.After(w.options.Grace):
		stopHandling(ErrShutdown)
	case <-lasting.Done():
	}
}

func (w *worker) releaseQueued() {
	if !w.atMostOnce {
		for _, unstarted := range w.holds.takeQueued() {
			w.release(unstarted)
		}
	}
}

func (w *worker) runChains(working context.Context) {
	for next := w.holds.next(); next != nil; next = w.holds.next() {
		for i, held := range next {
			if !w.atMostOnce && (working.Err() != nil || held.ctx.Err() != nil) {
				w.release(next[i:])
				break
			}
			if outcome := w.handle(held); outcome != wire.OutcomeDone && !w.atMostOnce {
				w.release(next[i+1:]) // They must not overtake it.
				break
			}
		}
	}
}

func (w *worker) handle(held *hold) wire.Outcome {
	result, started := settlement{outcome: wire.OutcomeCancel, reason: "the handler exited its goroutine"}, w.clock.Now()
	finished := make(chan struct{})
	go func() { // of its own, so that runtime.Goexit cannot take a runner away
		defer close(finished)
		result = settlementOf(w.callHandler(held))
	}()
	<-finished
	if result.outcome == wire.OutcomeCancel && errors.Is(context.Cause(held.ctx), ErrShutdown) {
		result = released // It was cut short, which is not the message's fault.
	}
	w.holds.observe(w.clock.Now().Sub(started))
	w.settle(held, result)
	return result.outcome
}

func (w *worker) callHandler(held *hold) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
			w.options.Logger.ErrorContext(held.ctx, "handler panicked", "id", held.message.ID, "panic", cause, "stack", string(debug.Stack()))
		}
	}()
	return w.handler(held.ctx, held.message)
}

func (w *worker) release(unstarted chain) {
	for _, held := range unstarted {
		w.settle(held, released)
	}
}

func (w *worker) settle(held *hold, result settlement) {
	if !w.atMostOnce {
		if result.outcome == wire.OutcomeCancel || result.outcome == wire.OutcomeRelease {
			w.putBack.Store(true)
		}
		w.acker.add(result, held.message.Receipt)
	}
	if idle := w.holds.drop(held); idle {
		if w.acker.hurry(); w.acker.idle() {
			signal(w.acker.delivered)
		}
	}
}
