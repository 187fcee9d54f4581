package client

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/shared/wire"
)

const (
	ackLinger = 50 * time.Millisecond
	// parallelAcks matters when failures differ in their reasons, as each takes a request.
	parallelAcks = 8
)

// acker reports settled messages in batches.
type acker struct {
	queue  Queue
	logger *slog.Logger
	// waiting says that there is something to send, and urgent that no more is coming soon.
	waiting, urgent chan struct{}
	closing, closed chan struct{}
	// delivered says that the server has heard of more, or that there is nothing left to tell it.
	delivered chan struct{}

	mu      sync.Mutex
	pending map[settlement][]string
	unsent  int
	// failure is the error of the latest flush.
	failure error
}

func newAcker(queue Queue, logger *slog.Logger) *acker {
	return &acker{
		queue: queue, logger: logger, pending: map[settlement][]string{},
		waiting: make(chan struct{}, 1), urgent: make(chan struct{}, 1), delivered: make(chan struct{}, 1),
		closing: make(chan struct{}), closed: make(chan struct{}),
	}
}

func (a *acker) add(result settlement, receipt string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pending[result] = append(a.pending[result], receipt)
	a.unsent++
	signal(a.waiting)
	if len(a.pending[result]) == wire.MaxBatch {
		a.hurry()
	}
}

func (a *acker) hurry() { signal(a.urgent) }

// idle reports whether the server has heard of everything added.
func (a *acker) idle() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.unsent == 0
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (a *acker) run(ctx context.Context) {
	defer close(a.closed)
	for {
		select {
		case <-a.waiting:
		case <-a.closing:
			a.flush(ctx)
			return
		}
		select {
		case <-a.queue.client.config.Clock.After(ackLinger):
		case <-a.urgent:
		case <-a.closing:
		}
		a.flush(ctx)
	}
}

// close sends what remains, and returns the error if the last acks failed.
func (a *acker) close() error {
	close(a.closing)
	<-a.closed
	return a.failure
}

func (a *acker) flush(ctx context.Context) {
	a.mu.Lock()
	pending, count := a.pending, a.unsent
	a.pending = map[settlement][]string{}
	a.mu.Unlock()
	if count == 0 {
		return
	}
	var requests errgroup.Group
	requests.SetLimit(parallelAcks)
	for result, receipts := range pending {
		for batch := range slices.Chunk(receipts, wire.MaxBatch) {
			requests.Go(func() error { return a.send(ctx, result.request(batch)) })
		}
	}
	a.failure = requests.Wait()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.unsent -= count
	signal(a.delivered)
}

func (a *acker) send(ctx context.Context, ack wire.AckRequest) error {
	verdicts, err := a.queue.Ack(ctx, ack)
	if err != nil {
		a.logger.ErrorContext(ctx, "ack failed; the messages will be delivered again", "messages", len(ack.Receipts), "error", err)
		return fmt.Errorf("ack %d messages, which will be delivered again: %w", len(ack.Receipts), err)
	}
	if ack.Outcome == wire.OutcomeDone && slices.Contains(verdicts, wire.Lost) {
		a.logger.WarnContext(ctx, "a lease lapsed before its ack, so a message may be handled twice")
	}
	return nil
}
