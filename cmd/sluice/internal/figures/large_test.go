package figures_test

import (
	"context"
	"runtime"
	"runtime/metrics"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/cmd/sluice/internal/bench"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/queue"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/server/servertest"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/memory"
	"github.com/sluice/sluice/shared/table/tabletest"
	"github.com/sluice/sluice/shared/wire"
)

func clientOf(b *testing.B, tbl table.Table) (*client.Client, client.Config) {
	hosted := servertest.Start(b, server.Options{Table: tbl})
	config := client.Config{URL: hosted.URL, Key: hosted.AdminKey}
	api, err := client.New(config)
	require.NoError(b, err)
	return api, config
}

func thousandOrders() []wire.Outgoing { return orders(wire.MaxBatch, 1000) }

func thousandOf(message wire.Outgoing) func() []wire.Outgoing {
	return func() []wire.Outgoing { return slices.Repeat([]wire.Outgoing{message}, wire.MaxBatch) }
}

var tiny = wire.Outgoing{Body: wire.JSON(`1`)}

func BenchmarkLatencyOf50KBAt5msACall(b *testing.B) {
	_, config := clientOf(b, newRemote())
	for b.Loop() {
		result, err := bench.Run(b.Context(), bench.Target{Servers: []client.Config{config}},
			bench.Options{Feature: "plain", Messages: 200, Size: 50_000, Clients: 1, Batch: 1})
		require.NoError(b, err)
		b.ReportMetric(result.Publish.P50, "publish-p50-ms")
		b.ReportMetric(result.Lease.P50, "lease-p50-ms")
		b.ReportMetric(result.Ack.P50, "ack-p50-ms")
	}
}

func BenchmarkLeaseAndAckBeside(b *testing.B) {
	const cycles = 2000
	for _, other := range []struct {
		name string
		fill func(*testing.B, *queue.Engine)
	}{
		{"nothing", func(*testing.B, *queue.Engine) {}},
		{"1,000,000 waiting", func(b *testing.B, engine *queue.Engine) { fill(b, engine, q, 1000, thousandOf(tiny)) }},
		{"1,000,000 delayed", func(b *testing.B, engine *queue.Engine) {
			fill(b, engine, q, 1000, thousandOf(wire.Outgoing{Body: tiny.Body, DelaySeconds: new(86400)}))
		}},
		{"10,000 leased singly", func(b *testing.B, engine *queue.Engine) {
			fill(b, engine, q, 10, thousandOf(tiny))
			for range 10_000 {
				_, err := engine.Lease(b.Context(), q, wire.LeaseRequest{LeaseSeconds: 3600})
				require.NoError(b, err)
			}
		}},
	} {
		b.Run(other.name, func(b *testing.B) {
			engine := engineOn(memory.New())
			configure(b, engine, q, `{}`)
			other.fill(b, engine)
			ctx, meter := table.WithMeter(b.Context())
			for b.Loop() {
				fill(b, engine, q, cycles/wire.MaxBatch, thousandOf(tiny))
				for range cycles {
					count, err := consume(ctx, engine, q, wire.LeaseRequest{}, wire.OutcomeDone)
					require.NoError(b, err)
					require.Equal(b, 1, count)
				}
			}
			reportUsage(b, meter.Usage(), cycles*b.N)
		})
	}
}

func reportUsage(b *testing.B, usage table.Usage, messages int) {
	n := float64(messages)
	b.ReportMetric(float64(usage.Calls)/n, "calls/message")
	b.ReportMetric(usage.ReadUnits/n, "reads/message")
	b.ReportMetric((usage.WriteUnits+usage.IndexWriteUnits)/n, "writes/message")
}

func BenchmarkPurgeOf5MillionAt5msACall(b *testing.B) {
	tbl := newRemote()
	api, _ := clientOf(b, tbl)
	engine := engineOn(tbl.Table)
	configure(b, engine, q, `{}`)
	for b.Loop() {
		b.StopTimer()
		fill(b, engine, q, 5000, thousandOf(tiny))
		runtime.GC()
		b.StartTimer()
		result, err := api.Queue(q.Name).Purge(b.Context(), false)
		require.NoError(b, err)
		require.EqualValues(b, 5_000_000, result.Removed)
	}
}

// watchHeap samples the heap until the returned function is called, which returns its peak in MB.
func watchHeap(ctx context.Context) func() float64 {
	runtime.GC()
	ctx, stop := context.WithCancel(ctx)
	peak := make(chan uint64)
	go func() {
		sample, most := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}, uint64(0)
		for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			metrics.Read(sample)
			most = max(most, sample[0].Value.Uint64())
		}
		peak <- most
	}()
	return func() float64 {
		stop()
		return float64(<-peak) / 1e6
	}
}

func BenchmarkViewOverAMillion(b *testing.B) {
	tbl := tabletest.Bolt(b)
	api, _ := clientOf(b, tbl)
	engine := engineOn(tbl)
	configure(b, engine, q, `{}`)
	fill(b, engine, q, 1000, thousandOrders)
	peak := watchHeap(b.Context())
	for b.Loop() {
		groups, err := api.Queue(q.Name).View(b.Context(), wire.ViewRequest{View: wire.View{GroupBy: []string{"body.tenant", "body.channel"}, Sum: []string{"body.total"}}})
		require.NoError(b, err)
		var count int64
		for _, group := range groups {
			count += group.Count
		}
		require.EqualValues(b, 1_000_000, count)
	}
	b.ReportMetric(peak(), "heap-MB")
}
