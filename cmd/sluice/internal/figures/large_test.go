package figures_test

import (
	"context"
	"fmt"
	"runtime"
	"runtime/metrics"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/cmd/sluice/internal/bench"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/clock"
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

// atTwoSizes runs a benchmark on the embedded table at a usual size and at ten times it.
func atTwoSizes(b *testing.B, thousands int, prepare func(b *testing.B, s scene) (timed func())) {
	for _, thousands := range []int{thousands, 10 * thousands} {
		b.Run(fmt.Sprint(thousands*1000), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				s := scene{clock: clock.NewFake(time.Now()), thousands: thousands}
				s.engine = queue.New(queue.Options{Table: tabletest.Bolt(b), Clock: s.clock})
				var meter *table.Meter
				s.ctx, meter = table.WithMeter(b.Context())
				configure(b, s.engine, q, `{"replaySeconds": 600}`)
				timed := prepare(b, s)
				b.StartTimer()
				timed()
				reportUsage(b, meter.Usage(), thousands*1000)
			}
			b.ReportMetric(float64(b.N*thousands*1000)/b.Elapsed().Seconds(), "messages/s")
		})
	}
}

type scene struct {
	ctx       context.Context
	clock     *clock.Fake
	engine    *queue.Engine
	thousands int
}

func (s scene) fillAndFinish(b *testing.B, outcome wire.Outcome) {
	fill(b, s.engine, q, s.thousands, thousandOrders)
	for left := s.thousands * 1000; left > 0; {
		count, err := consume(b.Context(), s.engine, q, wire.LeaseRequest{Max: wire.MaxBatch}, outcome)
		require.NoError(b, err)
		left -= count
	}
}

// follow calls step with each cursor, and requires that its counts add up to the scene's messages.
func (s scene) follow(b *testing.B, step func(cursor string) (count int, next string, err error)) {
	for total, cursor := 0, ""; ; {
		count, next, err := step(cursor)
		require.NoError(b, err)
		if total, cursor = total+count, next; cursor == "" {
			require.Equal(b, s.thousands*1000, total)
			return
		}
	}
}

func BenchmarkRedrive(b *testing.B) {
	atTwoSizes(b, 10, func(b *testing.B, s scene) func() {
		s.fillAndFinish(b, wire.OutcomeExpire)
		return func() {
			s.follow(b, func(cursor string) (int, string, error) {
				result, err := s.engine.Redrive(s.ctx, q.DeadLetters(), wire.RedriveRequest{Cursor: cursor}, nil)
				return result.Moved, result.Cursor, err
			})
		}
	})
}

func BenchmarkReplay(b *testing.B) {
	atTwoSizes(b, 10, func(b *testing.B, s scene) func() {
		s.fillAndFinish(b, wire.OutcomeDone)
		return func() {
			s.follow(b, func(cursor string) (int, string, error) {
				result, err := s.engine.Replay(s.ctx, q, wire.ReplayRequest{Cursor: cursor}, "")
				return result.Replayed, result.Cursor, err
			})
		}
	})
}

func BenchmarkBrowse(b *testing.B) {
	atTwoSizes(b, 10, func(b *testing.B, s scene) func() {
		fill(b, s.engine, q, s.thousands, thousandOrders)
		return func() {
			s.follow(b, func(cursor string) (int, string, error) {
				list, err := s.engine.Browse(s.ctx, q, wire.BrowseRequest{Paging: wire.Paging{Limit: wire.MaxListLimit, Cursor: cursor}})
				return len(list.Items), list.Cursor, err
			})
		}
	})
}

func BenchmarkErase(b *testing.B) {
	atTwoSizes(b, 20, func(b *testing.B, s scene) func() {
		s.fillAndFinish(b, wire.OutcomeDone)
		s.clock.Advance(time.Hour)
		return func() {
			report, err := s.engine.Maintain(s.ctx)
			require.NoError(b, err)
			require.GreaterOrEqual(b, report.PagesErased, s.thousands/5)
		}
	})
}

func BenchmarkTopicWith50Subscribers(b *testing.B) {
	atTwoSizes(b, 1, func(b *testing.B, s scene) func() {
		topic := catalog.Topic(wire.DefaultProject, "t")
		configure(b, s.engine, topic, `{}`)
		for n := range 50 {
			subscriber := catalog.Queue(wire.DefaultProject, fmt.Sprint("s", n, "-"))
			configure(b, s.engine, subscriber, `{}`)
			_, err := s.engine.Subscribe(b.Context(), topic, subscriber, nil, true)
			require.NoError(b, err)
		}
		batch := orders(100, 1000)
		return func() {
			for range s.thousands * 10 {
				require.NoError(b, publish(s.ctx, s.engine, topic, wire.PublishRequest{Messages: batch}))
			}
		}
	})
}
