//go:build linux

package infra_test

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/infra/stacktest"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/turn"
	"github.com/sluice/sluice/shared/wire"
)

func deployBoth(t *testing.T) (cloud *stacktest.Cloud, home, other *stacktest.Stack) {
	t.Helper()
	cloud = stacktest.NewCloud(t)
	cloud.ConflictEvery = 7
	return cloud, deploy(t, cloud, east, replicated(t, "Sluice-"+east)), deploy(t, cloud, west, replicated(t, "Sluice-"+west))
}

func TestRegionsShareKeysAndAlertOnce(t *testing.T) {
	t.Parallel()
	cloud, home, other := deployBoth(t)
	ctx, here, there := t.Context(), connect(t, home), connect(t, other)
	_, err := here.PutNotificationRule(ctx, "all", client.Patch{"snsTopic": "arn:aws:sns:" + east + ":" + stacktest.Account + ":pager"})
	require.NoError(t, err)
	q := putQueue(t, here, "cards", client.Patch{"encrypted": true, "monitor": client.Patch{"intervalSeconds": 5, "backlog": client.Patch{"alert": 1}}})
	_, err = q.Publish(ctx, wire.Outgoing{Body: wire.JSON(`1`)}, wire.Outgoing{Body: wire.JSON(`2`)})
	require.NoError(t, err)

	for _, stack := range []*stacktest.Stack{other, home, other, home} {
		require.NoError(t, stack.Tick())
	}
	alerts, err := client.Collect(there.Alerts(ctx, wire.AlertQuery{}))
	require.NoError(t, err)
	require.Len(t, alerts, 1)
	require.Len(t, cloud.Published(), 1)
	require.Positive(t, other.QueueAlarms())
	require.Zero(t, home.QueueAlarms(), "the region that asked second is not on duty")

	key, err := here.CreateKey(ctx, wire.KeyRequest{Name: "worker", Role: wire.RoleConsumer})
	require.NoError(t, err)
	worker, err := client.New(client.Config{URL: there.URL(), Key: key.Token})
	require.NoError(t, err)
	leased, err := worker.Queue("cards").Lease(ctx, wire.LeaseRequest{Max: 2})
	require.NoError(t, err)
	require.Len(t, leased.Messages, 2)
	verdicts, err := q.Ack(ctx, wire.AckRequest{Receipts: client.Receipts(leased.Messages)})
	require.NoError(t, err)
	require.Equal(t, []wire.Verdict{wire.OK, wire.OK}, verdicts)
}

func TestScheduledWorkAndItsAlarmsPassToTheRegionThatStillRuns(t *testing.T) {
	t.Parallel()
	cloud, home, other := deployBoth(t)
	ctx, there := t.Context(), connect(t, other)
	watch := client.Patch{"monitor": client.Patch{"intervalSeconds": 5, "backlog": client.Patch{"alert": 1}}}
	publishOne := func(name string, settings client.Patch) client.Queue {
		q := putQueue(t, there, name, settings)
		_, err := q.Publish(ctx, wire.Outgoing{Body: wire.JSON(`1`)})
		require.NoError(t, err)
		return q
	}
	requireDone := func(alerts int, purged client.Queue, erased bool) {
		t.Helper()
		raised, err := client.Collect(there.Alerts(ctx, wire.AlertQuery{}))
		require.NoError(t, err)
		require.Len(t, raised, alerts)
		status, err := purged.Status(ctx)
		require.NoError(t, err)
		require.Equal(t, erased, !status.Purge.InProgress)
	}
	publishOne("before", watch)
	require.NoError(t, home.Tick())

	publishOne("after", watch)
	purged := publishOne("purged", client.Patch{})
	_, err := purged.Purge(ctx, false)
	require.NoError(t, err)
	require.NoError(t, other.Tick())
	requireDone(1, purged, false)

	// The home region's last word is now as old as a turn is long.
	for _, job := range []string{"monitor", "retention"} {
		held, err := turn.OnDuty(ctx, cloud.Table("Sluice"), job, east, time.Now().Add(-turn.DutyLength))
		require.NoError(t, err)
		require.True(t, held, job)
	}
	require.NoError(t, other.Tick())
	requireDone(2, purged, true)
	require.Equal(t, []int{1, 2}, []int{home.QueueAlarms(), other.QueueAlarms()})

	require.NoError(t, home.Tick())
	requireDone(2, purged, true)
	require.Equal(t, []int{0, 2}, []int{home.QueueAlarms(), other.QueueAlarms()})
}

// alternating sends each attempt to the next region, so that a retry crosses over.
type alternating struct {
	hosts []string
	next  atomic.Int64
}

func (a *alternating) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL.Host = a.hosts[int(a.next.Add(1))%len(a.hosts)]
	return http.DefaultTransport.RoundTrip(request)
}

func connectToAll(t *testing.T, stacks ...*stacktest.Stack) *client.Client {
	t.Helper()
	var transport alternating
	for _, stack := range stacks {
		address, err := url.Parse(target(stack).URL)
		require.NoError(t, err)
		transport.hosts = append(transport.hosts, address.Host)
	}
	c, err := client.New(client.Config{URL: target(stacks[0]).URL, Key: target(stacks[0]).Key, Transport: &transport})
	require.NoError(t, err)
	return c
}

// ledger notes deliveries, and the two things that must never happen.
type ledger struct {
	t         *testing.T
	mu        sync.Mutex
	idByBody  map[string]string
	delivered map[string]bool
}

func (l *ledger) note(messages []wire.Message) (distinct int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, message := range messages {
		delivery := fmt.Sprint(message.ID, " ", message.Deliveries)
		assert.False(l.t, l.delivered[delivery], "two holders of %s", delivery)
		if id, seen := l.idByBody[string(message.Body)]; seen {
			assert.Equal(l.t, id, message.ID, "%s was stored twice", message.Body)
		}
		l.delivered[delivery], l.idByBody[string(message.Body)] = true, message.ID
	}
	return len(l.idByBody)
}

func TestNothingIsLostOrDoubledWhenARegionStopsUnderLoad(t *testing.T) {
	t.Parallel()
	const clients, batches, size, total = 3, 12, 5, 3 * 12 * 5
	_, home, other := deployBoth(t)
	q := putQueue(t, connectToAll(t, home, other), "orders", client.Patch{"leaseSeconds": 3, "maxDeliveries": 0, "encrypted": true})
	seen := ledger{t: t, idByBody: map[string]string{}, delivered: map[string]bool{}}
	stopHome := sync.OnceFunc(home.Stop)
	limit, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	group, ctx := errgroup.WithContext(limit)

	for c := range clients {
		group.Go(func() error {
			for b := range batches {
				messages := make([]wire.Outgoing, size)
				for i := range messages {
					messages[i].Body = fmt.Appendf(nil, `[%d,%d,%d]`, c, b, i)
				}
				if _, err := q.Publish(ctx, messages...); err != nil {
					return err
				}
				if c == 0 && b == batches/2 {
					stopHome()
				}
			}
			return nil
		})
		group.Go(func() error {
			for {
				leased, err := q.Lease(ctx, wire.LeaseRequest{Max: 7, WaitSeconds: 1})
				distinct := seen.note(leased.Messages)
				if err == nil && len(leased.Messages) > 0 {
					_, err = q.Ack(ctx, wire.AckRequest{Receipts: client.Receipts(leased.Messages)})
				}
				if err != nil {
					return err
				}
				if distinct < total {
					continue
				}
				if status, err := q.Status(ctx); err != nil || status.Pending == 0 {
					return err
				}
			}
		})
	}
	require.NoError(t, group.Wait())
	require.Error(t, connect(t, home).Healthy(t.Context()))
	status, err := q.Status(t.Context())
	require.NoError(t, err)
	require.Equal(t, []int64{total, total, 0}, []int64{status.Published, status.Consumed, status.Pending})
}
