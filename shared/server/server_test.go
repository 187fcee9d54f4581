package server_test

import (
	"context"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/memory"
	"github.com/sluice/sluice/shared/wire"
)

var (
	adminKey = strings.Repeat("k", wire.MinAdminKeyLength)
	message  = wire.Outgoing{Body: wire.JSON("1")}
)

// serve returns the queue "q" of a running server, and a function that stops the server and waits.
func serve(t *testing.T, options server.Options) (*server.Server, client.Queue, func() error) {
	t.Helper()
	options.AdminKey = adminKey
	s, err := server.New(options)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- s.Serve(ctx, listener) }()
	c, err := client.New(client.Config{URL: "http://" + listener.Addr().String(), Key: adminKey, RetryFor: -1})
	require.NoError(t, err)
	_, err = c.Queue("q").Put(t.Context(), client.Patch{"maxDeliveries": 1})
	require.NoError(t, err)
	return s, c.Queue("q"), func() error { cancel(); return <-done }
}

func TestTheScheduleDeadLettersWhenNobodyPolls(t *testing.T) {
	now := clock.NewFake(time.Now())
	s, q, stop := serve(t, server.Options{Table: memory.New(), Clock: now})
	_, err := q.Publish(t.Context(), message)
	require.NoError(t, err)
	_, err = q.Lease(t.Context(), wire.LeaseRequest{})
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		now.Advance(5 * time.Second)
		status, err := s.Engine.Status(t.Context(), catalog.Queue(wire.DefaultProject, "q"), false)
		return err == nil && status.Dead == 1
	}, time.Minute, time.Millisecond)
	require.NoError(t, stop())
}

// stalling holds each staged write, the first of a publish, until it is let go.
type stalling struct {
	table.Table
	arrived, proceed chan struct{}
}

func (s stalling) Put(ctx context.Context, key table.Key, item table.Item, conditions ...table.Condition) error {
	if table.IsStaged(ctx) {
		select {
		case s.arrived <- struct{}{}:
		default:
		}
		<-s.proceed
	}
	return s.Table.Put(ctx, key, item, conditions...)
}

func TestStoppingEndsLongPollsAndFinishesWhatIsInProgress(t *testing.T) {
	const schedules = 4
	tbl, now := stalling{memory.New(), make(chan struct{}, 1), make(chan struct{})}, clock.NewFake(time.Now())
	s, q, stop := serve(t, server.Options{Table: tbl, Clock: now})
	polled, published, stopped := make(chan error), make(chan error), make(chan error)
	go func() {
		_, err := q.Lease(t.Context(), wire.LeaseRequest{WaitSeconds: 20})
		polled <- err
	}()
	now.AwaitTimers(schedules + 1)
	go func() {
		_, err := q.Publish(t.Context(), message)
		published <- err
	}()
	<-tbl.arrived

	go func() { stopped <- stop() }()
	require.NoError(t, <-polled)
	close(tbl.proceed)
	require.NoError(t, <-published)
	require.NoError(t, <-stopped)
	status, err := s.Engine.Status(t.Context(), catalog.Queue(wire.DefaultProject, "q"), false)
	require.NoError(t, err)
	require.EqualValues(t, 1, status.Waiting)
}

func TestAShortAdminKeyIsRefused(t *testing.T) {
	_, err := server.New(server.Options{Table: memory.New(), AdminKey: adminKey[1:]})
	require.ErrorContains(t, err, "at least 20")
}
