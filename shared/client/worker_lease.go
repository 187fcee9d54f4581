package client

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

const (
	// pollGrace lets a lease that is being answered at shutdown arrive, to be released.
	pollGrace = 500 * time.Millisecond
	// shortWaitSeconds is the long poll of a worker that waits each one out.
	shortWaitSeconds = 1
)

// fetch leases whenever there is room, until working ends or the options say stop.
// Handlers' contexts derive from handling.
func (w *worker) fetch(working, handling context.Context) error {
	lease := w.leaseRequest()
	for leased := 0; w.options.Limit == 0 || leased < w.options.Limit; {
		room, wasIdle := w.holds.awaitRoom(working)
		if working.Err() != nil {
			return nil //nolint:nilerr // Stopping is not a failure.
		}
		lease.Max = min(room, w.options.Batch)
		if w.options.Limit > 0 {
			lease.Max = min(lease.Max, w.options.Limit-leased)
		}
		last := w.options.UntilEmpty && wasIdle && lease.Cursor == "" && w.acker.idle()
		result, err := w.poll(working, lease)
		switch {
		case err == nil:
			w.holds.add(handling, result.Messages, w.clock.Now(), w.ordered)
			leased, lease.Cursor = leased+len(result.Messages), result.Cursor
			if last && len(result.Messages) == 0 {
				return nil
			}
		case errors.Is(err, problem.InvalidCursor):
			lease.Cursor = ""
		case Temporary(err) || working.Err() != nil:
			w.pauseAfter(working, err)
		default:
			return err
		}
	}
	return nil
}

func (w *worker) leaseRequest() wire.LeaseRequest {
	o := w.options
	lease := wire.LeaseRequest{
		LeaseSeconds: wholeSeconds(o.Lease), WaitSeconds: wire.MaxWaitSeconds,
		Consumer: o.Consumer, MaxBacklog: o.MaxBacklog, Filter: o.Filter, Select: o.Select, Children: o.Children,
	}
	if o.UntilEmpty || w.atMostOnce {
		lease.WaitSeconds = shortWaitSeconds
	}
	return lease
}

// poll leases, and abandons the call only a while after working ends.
func (w *worker) poll(working context.Context, lease wire.LeaseRequest) (wire.LeaseResult, error) {
	polling, abandon := context.WithCancel(context.WithoutCancel(working))
	defer abandon()
	grace := pollGrace
	if w.atMostOnce {
		grace = w.options.Grace // What an abandoned poll leased would be lost.
	}
	defer context.AfterFunc(working, func() {
		select {
		case <-w.clock.After(grace):
			abandon()
		case <-polling.Done():
		}
	})()
	return w.queue.Lease(polling, lease)
}

// keepLeases extends each lease between a third and two thirds of its way through.
func (w *worker) keepLeases(ctx context.Context) {
	for third := w.options.Lease / 3; !w.atMostOnce; {
		select {
		case <-w.clock.After(third):
		case <-ctx.Done():
			return
		}
		for due := range slices.Chunk(w.holds.renewedBy(w.clock.Now().Add(-third)), wire.MaxBatch) {
			w.extend(ctx, due)
		}
	}
}

func (w *worker) extend(ctx context.Context, due []*hold) {
	receipts := make([]string, len(due))
	for i, held := range due {
		receipts[i] = held.message.Receipt
	}
	limited, cancel := context.WithTimeout(ctx, w.options.Lease)
	defer cancel()
	sent := w.clock.Now()
	extension := settlement{outcome: wire.OutcomeExtend, seconds: wholeSeconds(w.options.Lease), timed: true}
	verdicts, err := w.queue.Ack(limited, extension.request(receipts))
	if err != nil && ctx.Err() == nil {
		w.options.Logger.WarnContext(ctx, "could not extend leases", "messages", len(due), "error", err)
	}
	for i, held := range due {
		switch {
		case err == nil && verdicts[i] == wire.OK:
			held.renewed = sent
		case err == nil || w.clock.Now().Sub(held.renewed) > w.options.Lease:
			held.cancel(ErrLeaseLost)
		}
	}
}
