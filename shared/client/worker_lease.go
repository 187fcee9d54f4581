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
	// busyPause spaces the leases of an UntilEmpty worker that finds nothing while its handlers run.
	busyPause = 250 * time.Millisecond
)

// fetch leases whenever there is room, until working ends or the options say stop.
// Handlers' contexts derive from handling.
func (w *worker) fetch(working, handling context.Context) error {
	lease := w.leaseRequest()
	for leased := 0; w.options.Limit == 0 || leased < w.options.Limit; {
		room, holdsNone := w.holds.awaitRoom(working)
		if working.Err() != nil {
			return nil //nolint:nilerr // Stopping is not a failure.
		}
		lease.Max = min(room, w.options.Batch)
		if w.options.Limit > 0 {
			lease.Max = min(lease.Max, w.options.Limit-leased)
		}
		idle := holdsNone && w.acker.idle()
		last := w.options.UntilEmpty && idle && lease.Cursor == ""
		result, err := w.poll(working, lease)
		if last && err == nil && len(result.Messages) == 0 {
			result, err = w.pollForLaggards(working, lease)
		}
		switch {
		case err == nil:
			w.holds.add(handling, result.Messages, w.clock.Now(), w.ordered)
			leased, lease.Cursor = leased+len(result.Messages), result.Cursor
			if last && len(result.Messages) == 0 {
				return nil
			}
			if w.options.UntilEmpty && !idle && len(result.Messages) == 0 {
				w.awaitProgress(working)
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
	if o.UntilEmpty {
		lease.WaitSeconds = 0
	} else if w.atMostOnce {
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

// awaitProgress stands in for a long poll, which the end of the worker's own work would not cut short.
func (w *worker) awaitProgress(working context.Context) {
	select {
	case <-w.acker.delivered:
	case <-w.clock.After(busyPause):
	case <-working.Done():
	}
}

// pollForLaggards follows an empty lease with a short long poll, if the table's index may be hiding
// a message. Ordered keys and retries are found only through the index, by a status as by a lease.
func (w *worker) pollForLaggards(working context.Context, lease wire.LeaseRequest) (wire.LeaseResult, error) {
	if !w.ordered && !w.putBack.Load() {
		read := w.queue.Status
		if w.options.Children {
			read = w.queue.FamilyStatus
		}
		if status, err := read(working); working.Err() != nil || err == nil && status.Exact && status.Waiting == 0 {
			return wire.LeaseResult{}, working.Err()
		}
	}
	lease.WaitSeconds = shortWaitSeconds
	return w.poll(working, lease)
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
