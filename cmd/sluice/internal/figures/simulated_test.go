package figures_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/shared/queue"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

// These run in simulated time, so their figures depend on the table's latency and
// limits and not on this machine. Simulated time needs a test; it cannot be a benchmark.

// crowd is clients that each publish a batch, lease one and ack it, over and over.
type crowd struct {
	children, clients, batch int
	// instances, if set, are picked at random for each request, as Lambda does with a surplus of warm ones.
	instances int
	length    time.Duration
}

func (c crowd) String() string {
	return fmt.Sprintf("%d children, %d clients, %d instances, batches of %d", c.children, c.clients, max(c.instances, c.clients), c.batch)
}

func TestCeilings(t *testing.T) {
	crowds := []crowd{{children: 1, clients: 8, batch: 1, length: 200 * time.Millisecond}, {children: 4, clients: 8, batch: 10, instances: 20, length: 200 * time.Millisecond}}
	if *full {
		crowds = []crowd{
			{children: 1, clients: 1, batch: 1, length: 20 * time.Second},
			{children: 1, clients: 16, batch: 1, length: 10 * time.Second},
			{children: 1, clients: 16, batch: 1, instances: 200, length: 10 * time.Second},
			{children: 1, clients: 32, batch: 1, length: 5 * time.Second},
			{children: 1, clients: 64, batch: 1, length: 5 * time.Second},
			{children: 1, clients: 128, batch: 1, length: 5 * time.Second},
			{children: 1, clients: 512, batch: 1, length: 10 * time.Second},
			{children: 1, clients: 16, batch: 100, length: 2 * time.Second},
			{children: 1, clients: 64, batch: 100, length: 2 * time.Second},
			{children: 4, clients: 4 * 16, batch: 1, length: 3 * time.Second},
			{children: 16, clients: 16 * 16, batch: 1, length: 2 * time.Second},
			{children: 64, clients: 64 * 16, batch: 1, length: 2 * time.Second},
		}
	}
	warmUp(t)
	for _, c := range crowds {
		t.Run(c.String(), func(t *testing.T) { synctest.Test(t, c.run) })
	}
}

func (c crowd) run(t *testing.T) {
	tbl := newRemote()
	admin := engineOn(tbl.Table)
	configure(t, admin, q, fmt.Sprintf(`{"children": %d}`, c.children))
	for range 4 * c.clients {
		require.NoError(t, publish(t.Context(), admin, q, wire.PublishRequest{Messages: orders(c.batch, 1000), Spread: true}))
	}
	engines := make([]*queue.Engine, max(c.instances, c.clients))
	for i := range engines {
		engines[i] = engineOn(tbl)
	}
	ctx, meter := table.WithMeter(t.Context())
	var consumed, measured atomic.Int64
	var clients errgroup.Group
	// The first half lets every instance get its hints.
	began := time.Now()
	from, to := began.Add(c.length/2), began.Add(c.length)
	for n := range c.clients {
		pick := func() *queue.Engine { return engines[n] }
		if c.instances > 0 {
			pick = func() *queue.Engine { return engines[rand.IntN(len(engines))] }
		}
		clients.Go(func() error {
			time.Sleep(rand.N(c.length / 8))
			for time.Now().Before(to) {
				metered := t.Context()
				if time.Now().After(from) {
					metered = ctx
				}
				count, err := c.cycle(metered, pick)
				if consumed.Add(int64(count)); metered == ctx {
					measured.Add(int64(count))
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	require.NoError(t, clients.Wait())
	status, err := admin.Status(t.Context(), q, true)
	require.NoError(t, err)
	require.Equal(t, consumed.Load(), status.Consumed)
	usage, n := meter.Usage(), float64(measured.Load())
	t.Logf("%.0f messages/s; per message %.2f calls, %.2f read units, %.2f write units and %.2f in the index",
		n/to.Sub(from).Seconds(), float64(usage.Calls)/n, usage.ReadUnits/n, usage.WriteUnits/n, usage.IndexWriteUnits/n)
}

func (c crowd) cycle(ctx context.Context, pick func() *queue.Engine) (int, error) {
	if err := publish(ctx, pick(), q, wire.PublishRequest{Messages: orders(c.batch, 1000), Spread: c.children > 1}); err != nil {
		return 0, err
	}
	return consume(ctx, pick(), q, wire.LeaseRequest{Max: c.batch, Children: c.children > 1}, wire.OutcomeDone)
}
