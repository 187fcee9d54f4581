package processes_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/table/tabletest"
	"github.com/sluice/sluice/shared/wire"
)

var batches = flag.Int("batches", 15, "how many batches each publisher sends through the faulty proxy")

const publishers, consumers, batchSize = 4, 3, 3

// traffic sends each request to any server. A publisher's number is its messages' key.
type traffic struct {
	servers []client.Queue
	ordered bool

	mu sync.Mutex
	// answered and leased have each body's id.
	answered, leased map[string]string
	// done has the bodies that an ack finished, and when it answered.
	done      map[string]time.Time
	heldUntil map[string]time.Time
	// next is, by key, the lowest number that has never been leased.
	next map[string]int
}

// persist repeats a call after each failure that is worth repeating.
func (tr *traffic) persist(ctx context.Context, call func(client.Queue) error) error {
	for {
		if err := call(tr.servers[rand.IntN(len(tr.servers))]); err == nil || !client.Temporary(err) || ctx.Err() != nil {
			return err
		}
	}
}

func (tr *traffic) publish(ctx context.Context, key string) error {
	for batch := range *batches {
		var request wire.PublishRequest
		for i := range batchSize {
			request.Messages = append(request.Messages, wire.Outgoing{Key: key, Body: fmt.Append(nil, batch*batchSize+i)})
		}
		var result wire.PublishResult
		if err := tr.persist(ctx, func(q client.Queue) (err error) {
			result, err = q.PublishBatch(ctx, request, fmt.Sprint(key, "/", batch))
			return err
		}); err != nil {
			return err
		}
		tr.mu.Lock()
		for i, m := range request.Messages {
			tr.answered[key+"/"+string(m.Body)] = result.IDs[i]
		}
		tr.mu.Unlock()
	}
	return nil
}

func (tr *traffic) received(messages []wire.Message, asked time.Time) error {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for _, m := range messages {
		name := m.Key + "/" + string(m.Body)
		number, _ := strconv.Atoi(string(m.Body))
		switch doneAt, done := tr.done[name]; {
		case tr.leased[name] != "" && tr.leased[name] != m.ID:
			return fmt.Errorf("%s is doubled: %s and %s", name, tr.leased[name], m.ID)
		case done && doneAt.Before(asked):
			return fmt.Errorf("%s came back after its ack", name)
		case m.LeasedUntil.After(tr.heldUntil[name]) && time.Now().Before(tr.heldUntil[name]):
			return fmt.Errorf("%s has two holders", name)
		case tr.ordered && number > tr.next[m.Key]:
			return fmt.Errorf("%s overtook number %d", name, tr.next[m.Key])
		}
		tr.leased[name], tr.heldUntil[name], tr.next[m.Key] = m.ID, m.LeasedUntil, max(tr.next[m.Key], number+1)
	}
	return nil
}

func (tr *traffic) acked(messages []wire.Message, verdicts []wire.Verdict) error {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for i, m := range messages {
		if name := m.Key + "/" + string(m.Body); verdicts[i] == wire.OK {
			if _, done := tr.done[name]; done {
				return fmt.Errorf("%s was finished twice", name)
			}
			tr.done[name] = time.Now()
		}
	}
	return nil
}

// consume leases once, acks what it got, and reports whether that was anything.
func (tr *traffic) consume(ctx context.Context) (bool, error) {
	asked := time.Now()
	var leased wire.LeaseResult
	err := tr.persist(ctx, func(q client.Queue) (err error) {
		leased, err = q.Lease(ctx, wire.LeaseRequest{Max: 1 + rand.IntN(8), WaitSeconds: 1})
		return err
	})
	if err := errors.Join(err, tr.received(leased.Messages, asked)); err != nil || len(leased.Messages) == 0 {
		return false, err
	}
	return true, tr.persist(ctx, func(q client.Queue) error {
		verdicts, err := q.Ack(ctx, wire.AckRequest{Receipts: client.Receipts(leased.Messages)})
		if err != nil {
			return err
		}
		return tr.acked(leased.Messages, verdicts)
	})
}

func (tr *traffic) consumeAll(ctx context.Context, total int) error {
	for {
		busy, err := tr.consume(ctx)
		var status wire.Status
		if err == nil && !busy {
			err = tr.persist(ctx, func(q client.Queue) (err error) { status, err = q.Status(ctx); return err })
		}
		tr.mu.Lock()
		finished := !busy && len(tr.leased) == total && status.Pending == 0
		tr.mu.Unlock()
		if err != nil || finished {
			return err
		}
	}
}

func TestThreeServersBehindAFaultyProxyKeepThePromises(t *testing.T) {
	name, proxy := tabletest.DynamoTable(t), startProxy(t, tabletest.DynamoEndpoint(t))
	servers := []server{serveTable(t, proxy.url, name), serveTable(t, proxy.url, name), serveTable(t, proxy.url, name)}
	total := publishers * *batches * batchSize
	for _, ordered := range []bool{false, true} {
		tr := &traffic{
			ordered: ordered, answered: map[string]string{}, leased: map[string]string{},
			done: map[string]time.Time{}, heldUntil: map[string]time.Time{}, next: map[string]int{},
		}
		for _, s := range servers {
			tr.servers = append(tr.servers, s.queue(t, fmt.Sprint("ordered-", ordered)))
		}
		_, err := tr.servers[0].Put(t.Context(), client.Patch{"ordered": ordered, "leaseSeconds": 2, "maxDeliveries": 0})
		require.NoError(t, err)

		proxy.active.Store(true)
		ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
		clients, ctx := errgroup.WithContext(ctx)
		for n := range publishers {
			clients.Go(func() error { return tr.publish(ctx, strconv.Itoa(n)) })
		}
		for range consumers {
			clients.Go(func() error { return tr.consumeAll(ctx, total) })
		}
		err = clients.Wait()
		cancel()
		proxy.active.Store(false)
		status, statusErr := tr.servers[0].Status(t.Context())
		require.NoError(t, errors.Join(err, statusErr), "%d answered, %d leased; %+v", len(tr.answered), len(tr.leased), status)

		require.Equal(t, tr.answered, tr.leased)
		require.Equal(t, []int64{int64(total), int64(total), 0}, []int64{status.Published, status.Consumed, status.Pending})
	}
	require.Positive(t, proxy.faults.Load())
	t.Logf("%d messages through %d faults", 2*total, proxy.faults.Load())
}
