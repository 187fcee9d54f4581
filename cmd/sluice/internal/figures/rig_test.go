package figures_test

import (
	"context"
	"flag"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/cmd/sluice/internal/sample"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/queue"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/memory"
	"github.com/sluice/sluice/shared/wire"
)

var full = flag.Bool("full", false, "run the simulations at the size of docs/performance.md")

var q = catalog.Queue(wire.DefaultProject, "q")

var sequence atomic.Int64

func orders(count, size int) []wire.Outgoing {
	messages := make([]wire.Outgoing, count)
	for i := range messages {
		messages[i].Body = sample.Order(int(sequence.Add(1)), size)
	}
	return messages
}

func engineOn(tbl table.Table) *queue.Engine {
	return queue.New(queue.Options{Table: tbl, CacheBytes: 4 << 20})
}

func configure(t testing.TB, engine *queue.Engine, ref catalog.Ref, settings string) {
	t.Helper()
	_, _, err := engine.Configure(t.Context(), ref, wire.Patch(settings), true)
	require.NoError(t, err)
}

func publish(ctx context.Context, engine *queue.Engine, ref catalog.Ref, request wire.PublishRequest) error {
	_, err := engine.Publish(ctx, ref, request, fmt.Sprint(sequence.Add(1)))
	return err
}

// fill publishes thousands of messages, a thousand at a time.
func fill(t testing.TB, engine *queue.Engine, ref catalog.Ref, thousands int, batch func() []wire.Outgoing) {
	t.Helper()
	require.NoError(t, fan.Each(t.Context(), thousands, func(int) error {
		return publish(t.Context(), engine, ref, wire.PublishRequest{Messages: batch()})
	}))
}

// consume leases once, gives what it got an outcome, and counts it.
func consume(ctx context.Context, engine *queue.Engine, ref catalog.Ref, lease wire.LeaseRequest, outcome wire.Outcome) (int, error) {
	leased, err := engine.Lease(ctx, ref, lease)
	if err != nil || len(leased.Messages) == 0 {
		return 0, err
	}
	ack := wire.AckRequest{Outcome: outcome}
	for _, message := range leased.Messages {
		ack.Receipts = append(ack.Receipts, message.Receipt)
	}
	_, err = engine.Ack(ctx, ref, ack)
	return len(leased.Messages), err
}

// warmUp makes zstd set up its channels, which it must not do inside a synctest bubble.
func warmUp(t *testing.T) {
	engine := engineOn(memory.New())
	configure(t, engine, q, `{}`)
	require.NoError(t, publish(t.Context(), engine, q, wire.PublishRequest{Messages: orders(1, 100)}))
	_, err := consume(t.Context(), engine, q, wire.LeaseRequest{}, wire.OutcomeDone)
	require.NoError(t, err)
}
