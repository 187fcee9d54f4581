package queue

import (
	"slices"
	"sync"

	"github.com/sluice/sluice/shared/catalog"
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

func signal(waiting []*waiter, messages int, familyOnly bool) (left int) {
	for _, w := range waiting {
		if familyOnly && !w.family || messages <= 0 && !w.picky {
			continue
		}
		select {
		case w.signal <- struct{}{}:
			if !w.picky {
				messages--
			}
		default:
		}
	}
	return messages
}
