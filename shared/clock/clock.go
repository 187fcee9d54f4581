// Package clock lets tests decide what time it is.
package clock

import (
	"slices"
	"sync"
	"time"
)

// Clock tells the time and waits.
type Clock interface {
	Now() time.Time
	After(d time.Duration) <-chan time.Time
}

// System is the machine's clock.
type System struct{}

// Now returns the time in UTC.
func (System) Now() time.Time { return time.Now().UTC() }

// After fires once d has passed.
func (System) After(d time.Duration) <-chan time.Time { return time.After(d) }

// Fake moves only when told to.
type Fake struct {
	mu      sync.Mutex
	changed *sync.Cond
	now     time.Time
	timers  []timer
}

type timer struct {
	at   time.Time
	fire chan time.Time
}

// NewFake returns a clock stopped at start.
func NewFake(start time.Time) *Fake {
	f := &Fake{now: start.UTC()}
	f.changed = sync.NewCond(&f.mu)
	return f
}

// Now returns the time that the clock stands at.
func (f *Fake) Now() time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.now
}

// After fires once the clock has been advanced by d.
func (f *Fake) After(d time.Duration) <-chan time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	fire := make(chan time.Time, 1)
	f.timers = append(f.timers, timer{f.now.Add(d), fire})
	f.fireDue()
	f.changed.Broadcast()
	return fire
}

// Advance moves the clock and fires the timers that it passes.
func (f *Fake) Advance(d time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.now = f.now.Add(d)
	f.fireDue()
}

// AwaitTimers blocks until n timers are waiting to fire.
func (f *Fake) AwaitTimers(n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for len(f.timers) < n {
		f.changed.Wait()
	}
}

func (f *Fake) fireDue() {
	f.timers = slices.DeleteFunc(f.timers, func(t timer) bool {
		if t.at.After(f.now) {
			return false
		}
		t.fire <- f.now
		return true
	})
}
