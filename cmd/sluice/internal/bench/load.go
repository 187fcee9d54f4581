package bench

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/cmd/sluice/internal/sample"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

// stallTime with no arrival means that the rest are lost. It outlasts a lease.
const stallTime = 90 * time.Second

func (r *run) eachClient(ctx context.Context, work func(ctx context.Context, n int, api *client.Client) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for n, api := range r.clients {
		group.Go(func() error { return work(ctx, n, api) })
	}
	return group.Wait()
}

// publish sends count more records, as fast as it can or at rate a second.
func (r *run) publish(ctx context.Context, count, batch, rate int) error {
	first, started := r.numbered, time.Now()
	r.numbered += count
	var dealt atomic.Int64
	return r.eachClient(ctx, func(ctx context.Context, _ int, api *client.Client) error {
		for {
			from := int(dealt.Add(int64(batch))) - batch
			if from >= count {
				return nil
			}
			if rate > 0 {
				select {
				case <-time.After(time.Until(started.Add(time.Duration(from) * time.Second / time.Duration(rate)))):
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			if err := r.publishRange(ctx, api, first+from, first+min(from+batch, count)); err != nil {
				return err
			}
		}
	})
}

// publishRange takes more than one request only if the records pass the limit of one.
func (r *run) publishRange(ctx context.Context, api *client.Client, from, to int) error {
	destination := api.Queue(r.name).Destination
	if r.feature.topic {
		destination = api.Topic(r.name).Destination
	}
	for seq := from; seq < to; {
		var batch client.Batch
		for seq < to && batch.Add(r.message(seq)) {
			seq++
		}
		if _, err := destination.PublishBatch(ctx, wire.PublishRequest{Messages: batch.Messages, Spread: r.feature.children}, ""); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) message(seq int) (message wire.Outgoing) {
	if r.Incompressible {
		message.Data = sample.Noise(seq, r.Size)
		r.ledger.sending(seq, message.Data)
	} else {
		message.Body = sample.Order(seq, r.Size)
		r.ledger.sending(seq, message.Body)
	}
	if r.feature.shape != nil {
		r.feature.shape(seq, &message)
	}
	return message
}

// consume leases and acks count messages. A client reserves its share before
// each lease, so that none polls a queue that the others are about to empty.
func (r *run) consume(ctx context.Context, count, batch int) error {
	var unreserved, lastArrival atomic.Int64
	unreserved.Store(int64(count))
	lastArrival.Store(time.Now().UnixNano())
	return r.eachClient(ctx, func(ctx context.Context, n int, api *client.Client) error {
		lease, turn := wire.LeaseRequest{Consumer: "client-" + strconv.Itoa(n), Children: r.feature.children, WaitSeconds: 1}, n
		for owed := reserve(&unreserved, batch); owed > 0; owed += reserve(&unreserved, batch-owed) {
			if lease.Max = owed; r.feature.filters != nil {
				lease.Filter, lease.WaitSeconds = r.feature.filters[turn%len(r.feature.filters)], 0
			}
			result, err := r.leaseAndAck(ctx, api.Queue(r.name), lease)
			owed, lease.Cursor = owed-len(result.Messages), result.Cursor
			switch {
			case err != nil:
				return err
			case len(result.Messages) > 0:
				lastArrival.Store(time.Now().UnixNano())
			case time.Since(time.Unix(0, lastArrival.Load())) > stallTime:
				return fmt.Errorf("%d messages never arrived", r.ledger.missing())
			default:
				turn++
			}
		}
		return nil
	})
}

func reserve(from *atomic.Int64, wanted int) int {
	left := from.Add(-int64(wanted))
	return max(min(wanted, wanted+int(left)), 0)
}

func (r *run) leaseAndAck(ctx context.Context, queue client.Queue, lease wire.LeaseRequest) (wire.LeaseResult, error) {
	result, err := queue.Lease(ctx, lease)
	if err != nil {
		return result, err
	}
	for _, message := range result.Messages {
		if err := r.ledger.arrive(message); err != nil {
			return result, err
		}
	}
	if len(result.Messages) == 0 || r.feature.unacked {
		return result, nil
	}
	verdicts, err := queue.Ack(ctx, wire.AckRequest{Receipts: client.Receipts(result.Messages), Outcome: r.feature.outcome})
	if slices.Contains(verdicts, wire.Lost) {
		return result, fmt.Errorf("a lease on %s was lost before its ack", r.name)
	}
	return result, err
}
