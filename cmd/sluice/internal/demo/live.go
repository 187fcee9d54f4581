package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/cmd/sluice/internal/sample"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

const (
	tradeEvery = 2 * time.Second
	// narrated is how many events are told one by one, before they would push the instructions off the screen.
	narrated     = 14
	summaryEvery = time.Minute
)

// Run trades and works until ctx ends, and tells what happens to the orders.
func (s *Shop) Run(ctx context.Context, tell func(line string)) error {
	story := &narrator{tell: tell}
	group, running := errgroup.WithContext(ctx)
	work := func(queue string, options client.WorkerOptions, handler client.Handler) {
		options.Grace = time.Millisecond
		group.Go(func() error { return s.api.Queue(queue).Work(running, handler, options) })
	}
	work(Orders, client.WorkerOptions{Concurrency: 4}, story.handleOrder)
	work(emails, client.WorkerOptions{Concurrency: 1}, taking(tradeEvery)) // only just keeps up, so its warning stays a while
	work(invoices, client.WorkerOptions{Concurrency: 2}, taking(time.Second))
	work(thumbnails, client.WorkerOptions{Concurrency: 4, Children: true}, taking(5*time.Second))
	group.Go(func() error {
		return every(running, tradeEvery, func() error {
			story.event(false, "published     order %d", s.next+1)
			return s.trade(running, 1)
		})
	})
	group.Go(func() error {
		return every(running, summaryEvery, func() error {
			status, err := s.api.Queue(Orders).Status(running)
			if err == nil {
				story.event(true, "%s: %d published, %d done, %d pending, %d dead", Orders, status.Published, status.Consumed, status.Pending, status.Dead)
			}
			return err
		})
	})
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

func every(ctx context.Context, period time.Duration, do func() error) error {
	for {
		if err := do(); err != nil {
			return err
		}
		if err := sleep(ctx, period); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// taking returns a handler that takes about this long.
func taking(typical time.Duration) client.Handler {
	return func(ctx context.Context, _ wire.Message) error { return sleep(ctx, typical/2+rand.N(typical)) }
}

type narrator struct {
	tell func(line string)
	mu   sync.Mutex
	told int
}

func (n *narrator) event(always bool, format string, args ...any) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !always {
		n.told++
	}
	switch {
	case always || n.told <= narrated:
		n.tell(time.Now().Format(time.TimeOnly) + "  " + fmt.Sprintf(format, args...))
	case n.told == narrated+1:
		n.tell("It goes on like this. From here on, only your own messages and a summary each minute are shown.")
	}
}

func (n *narrator) handleOrder(ctx context.Context, message wire.Message) error {
	const rejectOneIn = 41
	seq, ours := sample.Seq(message.Body)
	what := fmt.Sprintf("order %d", seq)
	if !ours {
		what = fmt.Sprintf("your message %.80s", message.Body)
	}
	n.event(!ours, "leased        %s, delivery %d", what, message.Deliveries)
	if err := taking(600*time.Millisecond)(ctx, message); err != nil {
		return err
	}
	err := charge(message, rejectOneIn)
	switch {
	case err == nil:
		n.event(!ours, "acked         %s", what)
	case seq%rejectOneIn == 0:
		n.event(false, "dead-lettered %s: %v", what, err)
	default:
		n.event(false, "will retry    %s: %v", what, err)
	}
	return err
}
