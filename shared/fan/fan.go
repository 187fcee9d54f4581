// Package fan runs the independent table calls of one request side by side.
package fan

import (
	"context"
	"sync"
	"sync/atomic"
)

// Width is the most tasks that one call runs at a time.
const Width = 16

// Runner does what Each does, in a way of its own.
type Runner func(n int, task func(i int) error) error

type runnerKey struct{}

// WithRunner hands every fan-out under ctx to a runner. A simulation uses it to stay deterministic.
func WithRunner(ctx context.Context, runner Runner) context.Context {
	return context.WithValue(ctx, runnerKey{}, runner)
}

// Each runs task(0) to task(n-1), waits for all, and returns the first error.
// A failure cancels nothing: a write cut short has an unknown outcome.
func Each(ctx context.Context, n int, task func(i int) error) error {
	return AtMost(ctx, Width, n, task)
}

// AtMost is Each for tasks so heavy that only width of them, and at least one, may run at a time.
func AtMost(ctx context.Context, width, n int, task func(i int) error) error {
	if n == 1 {
		return task(0)
	}
	if run, ok := ctx.Value(runnerKey{}).(Runner); ok {
		return run(n, task)
	}
	width = min(max(width, 1), Width)
	var (
		started atomic.Int64
		failure atomic.Pointer[error]
		helpers sync.WaitGroup
	)
	work := func(i int) {
		for ; i < n; i = width + int(started.Add(1)) - 1 {
			if err := task(i); err != nil {
				failure.CompareAndSwap(nil, &err)
			}
		}
	}
	for i := 1; i < min(n, width); i++ {
		helpers.Go(func() { work(i) })
	}
	// The caller's stack has grown already, so it takes the first task, which is usually the deepest.
	work(0)
	if helpers.Wait(); failure.Load() != nil {
		return *failure.Load()
	}
	return nil
}

// All is Each for tasks that differ.
func All(ctx context.Context, tasks ...func() error) error {
	return Each(ctx, len(tasks), func(i int) error { return tasks[i]() })
}
