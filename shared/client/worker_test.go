package client_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/server/servertest"
	"github.com/sluice/sluice/shared/wire"
)

// work runs a worker in the background. stop shuts it down and waits.
func work(t *testing.T, queue client.Queue, options client.WorkerOptions, handler client.Handler) (stop func()) {
	t.Helper()
	options.Logger = slog.New(slog.DiscardHandler)
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	ended := make(chan error, 1)
	go func() { ended <- queue.Work(ctx, handler, options) }()
	stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(t, receive(t, ended))
	})
	t.Cleanup(stop)
	return stop
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, patience, 5*time.Millisecond)
}

func TestWorkerHandlesEachMessageOnceAtBatchCost(t *testing.T) {
	t.Parallel()
	f := start(t, nil)
	f.publish(t, numbered(1000)...)
	var seen [1000]atomic.Int32
	var running, most atomic.Int32
	require.NoError(t, f.queue.Work(t.Context(), func(_ context.Context, m wire.Message) error {
		if now := running.Add(1); now > 16 {
			most.Store(now)
		}
		defer running.Add(-1)
		runtime.Gosched()
		n, err := strconv.Atoi(string(m.Body))
		seen[n].Add(1)
		return err
	}, client.WorkerOptions{UntilEmpty: true}))
	for i := range seen {
		require.EqualValues(t, 1, seen[i].Load())
	}
	require.Zero(t, most.Load())
	require.EqualValues(t, 1000, f.status(t).Consumed)
	require.Less(t, f.network.count("leases")+f.network.count("acks"), 100)
	require.Zero(t, f.network.count(longPolls))
}

func TestUntilEmptyWaitsOnlyWhereTheIndexMayHideAMessage(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		settings  client.Patch
		shape     func(m *wire.Outgoing, n int)
		failFirst bool
		longPolls int
	}{
		"barriers":     {shape: func(m *wire.Outgoing, n int) { m.Barrier = n%50 == 7 }},
		"at most once": {settings: client.Patch{"delivery": wire.AtMostOnce}},
		"ordered":      {settings: client.Patch{"ordered": true}, shape: func(m *wire.Outgoing, _ int) { m.Key = "k" }, longPolls: 1},
		"retries":      {failFirst: true, longPolls: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, messages := start(t, c.settings), numbered(300)
			for n := 0; c.shape != nil && n < len(messages); n++ {
				c.shape(&messages[n], n)
			}
			f.publish(t, messages...)
			require.NoError(t, f.queue.Work(t.Context(), func(_ context.Context, m wire.Message) error {
				if c.failFirst && m.Deliveries == 1 {
					return client.RetryAfter(0, errors.New("not yet"))
				}
				return nil
			}, client.WorkerOptions{UntilEmpty: true}))
			require.EqualValues(t, 300, f.status(t).Consumed)
			require.Equal(t, c.longPolls, f.network.count(longPolls))
		})
	}
}

func TestUntilEmptyLooksAgainForAMessageThatOnlyTheStatusShows(t *testing.T) {
	t.Parallel()
	var late, handled atomic.Bool
	c := scripted(t, func(r *http.Request) (*http.Response, error) {
		if isLongPoll(r) && !late.Swap(true) {
			return reply(http.StatusOK, `{"messages":[{"id":"a","receipt":"r"}]}`), nil
		}
		return reply(http.StatusOK, `{"leaseSeconds":30,"exact":true,"waiting":1,"messages":[],"results":["ok"]}`), nil
	})
	require.NoError(t, c.Queue("jobs").Work(t.Context(), func(context.Context, wire.Message) error {
		handled.Store(true)
		return nil
	}, client.WorkerOptions{UntilEmpty: true}))
	require.True(t, handled.Load())
}

func TestWorkerTurnsEachResultIntoItsOutcome(t *testing.T) {
	t.Parallel()
	f := start(t, client.Patch{"backoffSeconds": wire.Backoff{Min: 900, Max: 900}})
	f.publish(t, numbered(7)...)
	results := []func() error{
		func() error { return nil },
		func() error { return errors.New("failed") },
		func() error { panic("boom") },
		func() error { runtime.Goexit(); return nil },
		func() error { return client.RetryAfter(48*time.Hour, errors.New("later")) },
		func() error { return client.Postpone(time.Hour) },
		func() error { return client.Reject(errors.New("x" + strings.Repeat("é", 1000))) },
	}
	require.NoError(t, f.queue.Work(t.Context(), func(_ context.Context, m wire.Message) error {
		return results[m.Body[0]-'0']()
	}, client.WorkerOptions{Limit: 7, Logger: slog.New(slog.DiscardHandler)}))

	left := map[string]wire.Message{}
	for _, message := range f.browse(t, "jobs") {
		require.Equal(t, wire.Delayed, message.State)
		left[string(message.Body)] = message
	}
	require.Len(t, left, 5)
	for body, deliveries := range map[string]int{"1": 1, "2": 1, "3": 1, "4": 1, "5": 0} {
		require.Equal(t, deliveries, left[body].Deliveries, body)
	}
	require.Greater(t, time.Until(left["4"].DueAt), 47*time.Hour)
	dead := f.browse(t, "jobs.dead")
	require.Len(t, dead, 1)
	require.Equal(t, "x"+strings.Repeat("é", 511), dead[0].Dead.Detail)
}

func TestShutdownFinishesWhatRunsAndReleasesTheRest(t *testing.T) {
	t.Parallel()
	f := start(t, nil)
	f.publish(t, numbered(50)...)
	blocked, proceed := make(chan struct{}), make(chan struct{})
	stop := work(t, f.queue, client.WorkerOptions{Concurrency: 1}, func(ctx context.Context, m wire.Message) error {
		if string(m.Body) != "0" {
			close(blocked)
			<-proceed
		}
		return ctx.Err()
	})
	receive(t, blocked)
	eventually(t, func() bool { return f.status(t).Consumed == 1 })
	var stopping sync.WaitGroup
	stopping.Go(stop)
	eventually(t, func() bool { return f.status(t).InFlight == 1 })
	close(proceed)
	stopping.Wait()

	status := f.status(t)
	require.EqualValues(t, 2, status.Consumed)
	require.EqualValues(t, 48, status.Waiting)
	for _, message := range f.browse(t, "jobs") {
		require.Zero(t, message.Deliveries)
	}
}

func TestAHandlerCutShortByShutdownSpendsNoDelivery(t *testing.T) {
	t.Parallel()
	f := start(t, client.Patch{"maxDeliveries": 1})
	f.publish(t, numbered(3)...)
	started, causes := make(chan struct{}), make(chan error, 1)
	stop := work(t, f.queue, client.WorkerOptions{Concurrency: 1, Grace: time.Millisecond}, func(ctx context.Context, _ wire.Message) error {
		close(started)
		<-ctx.Done()
		causes <- context.Cause(ctx)
		return ctx.Err()
	})
	receive(t, started)
	require.EqualValues(t, 1, f.status(t).InFlight, "a worker that is slow leases nothing ahead")
	stop()
	require.ErrorIs(t, receive(t, causes), client.ErrShutdown)
	require.EqualValues(t, 3, f.status(t).Waiting)
}

func TestLeasesAreExtendedUntilTheMessageIsTakenAway(t *testing.T) {
	t.Parallel()
	now := clock.NewFake(time.Now())
	s := servertest.Start(t, server.Options{Clock: now})
	c, err := client.New(client.Config{URL: s.URL, Key: s.AdminKey, Clock: now})
	require.NoError(t, err)
	f := fixture{Client: c, queue: c.Queue("jobs")}
	_, err = f.queue.Put(t.Context(), client.Patch{"leaseSeconds": 30})
	require.NoError(t, err)
	f.publish(t, numbered(1)...)
	leased, causes := make(chan wire.Message, 1), make(chan error, 1)
	work(t, f.queue, client.WorkerOptions{Concurrency: 1, Limit: 1}, func(ctx context.Context, m wire.Message) error {
		leased <- m
		<-ctx.Done()
		causes <- context.Cause(ctx)
		return nil
	})
	message := receive(t, leased)
	for range 9 {
		now.AwaitTimers(1)
		now.Advance(10 * time.Second)
		eventually(t, func() bool {
			stored, err := f.queue.Message(t.Context(), message.ID)
			return err == nil && stored.State == wire.InFlight && stored.LeasedUntil.Sub(now.Now()) > 25*time.Second
		})
	}
	require.NoError(t, f.queue.DeleteMessage(t.Context(), message.ID))
	now.AwaitTimers(1)
	now.Advance(10 * time.Second)
	require.ErrorIs(t, receive(t, causes), client.ErrLeaseLost)
}

func TestWorkerKeepsEachKeysOrderThroughFailures(t *testing.T) {
	t.Parallel()
	f := start(t, client.Patch{"ordered": true})
	messages, want := numbered(60), map[string][]string{}
	for i := range messages {
		messages[i].Key = strconv.Itoa(i % 3)
		want[messages[i].Key] = append(want[messages[i].Key], string(messages[i].Body))
	}
	f.publish(t, messages...)
	var mu sync.Mutex
	got := map[string][]string{}
	stop := work(t, f.queue, client.WorkerOptions{}, func(_ context.Context, m wire.Message) error {
		if runtime.Gosched(); m.Deliveries == 1 && m.Body[0] == '7' {
			return client.RetryAfter(0, errors.New("not yet"))
		}
		mu.Lock()
		defer mu.Unlock()
		got[m.Key] = append(got[m.Key], string(m.Body))
		return nil
	})
	eventually(t, func() bool { return f.status(t).Consumed == 60 })
	stop()
	require.Equal(t, want, got)
}

func TestShutdownStillHandlesWhatAnAtMostOnceQueueGaveAway(t *testing.T) {
	t.Parallel()
	f := start(t, client.Patch{"delivery": wire.AtMostOnce})
	f.publish(t, numbered(200)...)
	ctx, cancel := context.WithCancel(t.Context())
	var handled atomic.Int64
	require.NoError(t, f.queue.Work(ctx, func(context.Context, wire.Message) error {
		if handled.Add(1) == 20 {
			cancel()
		}
		return nil
	}, client.WorkerOptions{}))
	require.EqualValues(t, 200, handled.Load()+f.status(t).Waiting)
}

func TestWorkerOutlastsAnOutageButNotARefusal(t *testing.T) {
	t.Parallel()
	f := start(t, nil)
	f.publish(t, numbered(1)...)
	handler := func(context.Context, wire.Message) error {
		f.network.lose(2)
		return nil
	}
	require.NoError(t, f.queue.Work(t.Context(), handler, client.WorkerOptions{Limit: 1}))
	require.EqualValues(t, 1, f.status(t).Consumed)
	require.ErrorIs(t, f.queue.Work(t.Context(), handler, client.WorkerOptions{Filter: "body =="}), problem.InvalidExpression)
	require.ErrorIs(t, f.Queue("absent").Work(t.Context(), handler, client.WorkerOptions{}), problem.QueueNotFound)
}
