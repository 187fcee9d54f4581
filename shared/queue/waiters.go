package queue

import (
	"slices"
	"sync"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/page"
)

// waiters lets a long poll wake at once for what happens in its own process.
type waiters struct {
	mu       sync.Mutex
	byFamily map[catalog.Ref][]*waiter
	draining chan struct{}
	drain    func()
}

type waiter struct {
	ref    catalog.Ref
	signal chan struct{}
	// family waiters take from the children of ref too.
	family bool
	// picky waiters may pass a message over, so waking one does not stand for a taker.
	picky bool
	// awaited are the leases that keep a consumer at its maxBacklog.
	awaited []page.Token
}

func newWaiters() *waiters {
	w := &waiters{byFamily: map[catalog.Ref][]*waiter{}, draining: make(chan struct{})}
	w.drain = sync.OnceFunc(func() { close(w.draining) })
	return w
}

// Drain ends all long polls, now and from now on, for a graceful shutdown.
func (e *Engine) Drain() { e.waiters.drain() }

func (w *waiters) join(ref catalog.Ref, family, picky bool) *waiter {
	w.mu.Lock()
	defer w.mu.Unlock()
	joined := &waiter{ref: ref, signal: make(chan struct{}, 1), family: family, picky: picky}
	w.byFamily[ref] = append(w.byFamily[ref], joined)
	return joined
}

// leave hands on a signal that the waiter did not act on.
func (w *waiters) leave(leaving *waiter) {
	w.mu.Lock()
	defer w.mu.Unlock()
	rest := slices.DeleteFunc(w.byFamily[leaving.ref], func(other *waiter) bool { return other == leaving })
	if w.byFamily[leaving.ref] = rest; len(rest) == 0 {
		delete(w.byFamily, leaving.ref)
	}
	if len(leaving.signal) > 0 {
		signal(rest, 1, false)
	}
}

// wake wakes as many polls as there are new messages, since the rest would only collide.
func (w *waiters) wake(dest *catalog.Record, messages int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	messages = signal(w.byFamily[dest.Ref], messages, false)
	if dest.Child > 0 {
		signal(w.byFamily[dest.Family()], messages, true)
	}
}

// await makes the end of any of these leases wake a waiter, which may be nil.
func (w *waiters) await(waiting *waiter, leases []page.Token) {
	if waiting != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		waiting.awaited = leases
	}
}

// settled wakes the polls of a consumer that has made room in its backlog.
func (w *waiters) settled(dest *catalog.Record, lease page.Token) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, ref := range []catalog.Ref{dest.Ref, dest.Family()} {
		for i, waiting := range w.byFamily[ref] {
			if slices.Contains(waiting.awaited, lease) {
				signal(w.byFamily[ref][i:i+1], 1, false)
			}
		}
	}
}

func signal(waiting []*waiter, messages int, familyOnly bool) (left int) {
	for _, w := range waiting {
		if familyOnly && !w.family || messages <= 0 && !w.picky {
			continue
		}
		select {
		case w.signal <- struct{}{}:
			if !w.picky && len(w.awaited) == 0 {
				messages--
			}
		default:
		}
	}
	return messages
}
