package client

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sluice/sluice/shared/wire"
)

const (
	// horizon is how much work a worker leases ahead.
	horizon = time.Second
	// maxLookaheadBytes bounds the bodies leased ahead.
	maxLookaheadBytes = 32 << 20
)

// hold is a leased message that is not settled yet.
type hold struct {
	message wire.Message
	ctx     context.Context // the handler's, which ends with the lease
	cancel  context.CancelCauseFunc
	// renewed belongs to keepLeases once the hold is shared.
	renewed time.Time
}

func (h *hold) size() int { return len(h.message.Body) + len(h.message.Data) }

// chain is messages that must run one after another.
type chain []*hold

// holds passes leased messages to the handlers, and decides how many more to lease.
type holds struct {
	concurrency, maxLookahead int

	mu           sync.Mutex
	ready, roomy *sync.Cond
	all          map[*hold]struct{}
	queued       []chain
	bytes        int
	// typical is a moving average of the handler's duration; 0 before the first.
	typical time.Duration
	closed  bool
}

func newHolds(concurrency, maxLookahead int) *holds {
	h := &holds{concurrency: concurrency, maxLookahead: maxLookahead, all: map[*hold]struct{}{}}
	h.ready, h.roomy = sync.NewCond(&h.mu), sync.NewCond(&h.mu)
	return h
}

// awaitRoom waits until a lease is worth its cost, or ctx ends. It returns how
// many messages to ask for, and whether none is held.
func (h *holds) awaitRoom(ctx context.Context) (room int, idle bool) {
	defer context.AfterFunc(ctx, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.roomy.Signal()
	})()
	h.mu.Lock()
	defer h.mu.Unlock()
	for h.room() == 0 && ctx.Err() == nil {
		h.roomy.Wait()
	}
	return h.room(), len(h.all) == 0
}

func (h *holds) room() int {
	lookahead := 0
	if h.typical > 0 && h.bytes < maxLookaheadBytes {
		lookahead = min(h.maxLookahead, int(time.Duration(h.concurrency)*horizon/h.typical))
	}
	room := h.concurrency + lookahead - len(h.all)
	if room <= 0 || room < lookahead/2 && len(h.queued) > 0 {
		return 0
	}
	return room
}

func (h *holds) add(handling context.Context, messages []wire.Message, now time.Time, ordered bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	type lane struct{ queue, key string }
	chainOf := map[lane]int{}
	for _, message := range messages {
		held := &hold{message: message, renewed: now}
		held.ctx, held.cancel = context.WithCancelCause(handling)
		h.all[held] = struct{}{}
		h.bytes += held.size()
		if ordered {
			key := lane{message.Queue, message.Key}
			if i, started := chainOf[key]; started {
				h.queued[i] = append(h.queued[i], held)
				continue
			}
			chainOf[key] = len(h.queued)
		}
		h.queued = append(h.queued, chain{held})
	}
	h.ready.Broadcast()
}

// next waits for a chain to run. It returns nil once no more will come.
func (h *holds) next() chain {
	h.mu.Lock()
	defer h.mu.Unlock()
	for len(h.queued) == 0 {
		if h.closed {
			return nil
		}
		h.ready.Wait()
	}
	first := h.queued[0]
	h.queued[0], h.queued = nil, h.queued[1:]
	h.wakeFetcher()
	return first
}

func (h *holds) takeQueued() []chain {
	h.mu.Lock()
	defer h.mu.Unlock()
	queued := h.queued
	h.queued = nil
	return queued
}

func (h *holds) observe(took time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.typical > 0 {
		took = (7*h.typical + took) / 8
	}
	h.typical = max(took, time.Microsecond)
}

// drop forgets a settled message, and reports whether none is left.
func (h *holds) drop(held *hold) (idle bool) {
	held.cancel(context.Canceled)
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.all, held)
	h.bytes -= held.size()
	h.wakeFetcher()
	return len(h.all) == 0
}

func (h *holds) wakeFetcher() {
	if h.room() > 0 {
		h.roomy.Signal()
	}
}

// renewedBy returns the holds whose lease is still theirs and was last renewed at or before a time.
func (h *holds) renewedBy(at time.Time) []*hold {
	h.mu.Lock()
	defer h.mu.Unlock()
	var due []*hold
	for held := range h.all {
		if !held.renewed.After(at) && !errors.Is(context.Cause(held.ctx), ErrLeaseLost) {
			due = append(due, held)
		}
	}
	return due
}

func (h *holds) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	h.ready.Broadcast()
}
