package simulation

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"time"
)

// moment is simulated time since the start. No two events share one.
type moment = time.Duration

const forever moment = math.MaxInt64 / 2

// scheduler runs tasks one at a time, each until it sleeps, in order of simulated time.
type scheduler struct {
	now moment
	// events has the next one last.
	events  []event
	current *task
}

type event struct {
	at  moment
	run func()
}

type task struct {
	resume  func()
	suspend func(struct{}) bool
	request *request
	// lingersUntil, if set, is when a freeze that is waiting at one of its writes would end.
	lingersUntil moment
}

// stamp returns a moment that is later than every one before it.
func (s *scheduler) stamp() moment {
	s.now++
	return s.now
}

func (s *scheduler) after(delay time.Duration, run func()) {
	at := s.now + max(delay, 0)
	i, _ := slices.BinarySearchFunc(s.events, at, func(e event, at moment) int { return cmp.Compare(at, e.at) })
	s.events = slices.Insert(s.events, i, event{at, run})
}

func (s *scheduler) spawn(body func()) {
	t := &task{}
	next, _ := iter.Pull(func(yield func(struct{}) bool) {
		t.suspend = yield
		body()
	})
	t.resume = func() {
		s.current = t
		next()
	}
	s.after(0, t.resume)
}

func (s *scheduler) sleep(d time.Duration) {
	t := s.current
	s.after(d, t.resume)
	t.suspend(struct{}{})
}

func (s *scheduler) sleepUntil(at moment) { s.sleep(at - s.now) }

// runAll returns when nothing is left to happen. It calls between before each event.
func (s *scheduler) runAll(between func()) {
	for len(s.events) > 0 {
		next := s.events[len(s.events)-1]
		s.events, s.now = s.events[:len(s.events)-1], max(s.now, next.at)
		between()
		next.run()
	}
}

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// skewedClock is one instance's idea of the time.
type skewedClock struct {
	scheduler *scheduler
	offset    time.Duration
}

func (c skewedClock) Now() time.Time { return epoch.Add(c.scheduler.now + c.offset) }

func (c skewedClock) After(d time.Duration) <-chan time.Time {
	c.scheduler.sleep(d)
	fired := make(chan time.Time, 1)
	fired <- c.Now()
	return fired
}
