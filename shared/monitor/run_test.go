package monitor_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

func (f *fixture) manyQueues(count int, settings string) {
	for i := range count {
		ref := catalog.Queue(wire.DefaultProject, fmt.Sprintf("q%05d", i))
		_, _, err := f.Engine.Configure(f.t.Context(), ref, wire.Patch(settings), true)
		require.NoError(f.t, err)
		_, err = f.Engine.Publish(f.t.Context(), ref, wire.PublishRequest{Messages: []wire.Outgoing{{Body: wire.JSON("1")}}}, "")
		require.NoError(f.t, err)
	}
}

func TestEachQueueIsPolledAtItsOwnInterval(t *testing.T) {
	f := newFixture(t, server.Options{})
	f.put("queues/fast", `{"monitor":{"intervalSeconds":5}}`)
	f.put("queues/slow", `{"monitor":{"intervalSeconds":420}}`)
	f.put("queues/paused", `{"monitor":{"intervalSeconds":5,"enabled":false}}`)
	require.Equal(t, 2, f.after(0).Polled)
	polled := 0
	for range 14 {
		polled += f.after(time.Minute).Polled + f.after(0).Polled
	}
	require.Equal(t, 14+2, polled)
}

func TestQueuesAtRestCostNoWrites(t *testing.T) {
	f := newFixture(t, server.Options{})
	f.manyQueues(5, backlogOf10)
	f.put("queues/unmonitored", `{}`)
	f.publish("unmonitored", 1)
	f.after(5 * time.Minute)
	var writes atomic.Int64
	f.faults.set(func(write bool, partition string) error {
		if write && partition != "monitor" {
			writes.Add(1)
		}
		return nil
	})
	for range 20 {
		require.Equal(t, 5, f.after(time.Minute).Polled)
	}
	require.Zero(t, writes.Load())
}

func TestOneFailingQueueDoesNotStopTheRest(t *testing.T) {
	f := newFixture(t, server.Options{})
	f.manyQueues(3, `{"monitor":{"intervalSeconds":60,"backlog":{"alert":1}}}`)
	broken := f.annex("q00000")
	f.faults.set(func(_ bool, partition string) error {
		if partition == broken {
			return table.ErrThrottled
		}
		return nil
	})
	require.Equal(t, 1, f.after(0).Failed)
	require.Equal(t, "alert alert", levels(f.alerts()))
}

func TestARunThatRunsOutOfTimeIsResumedWhereItStopped(t *testing.T) {
	const queues = 300
	f := newFixture(t, server.Options{})
	f.manyQueues(queues, `{"monitor":{"intervalSeconds":60,"backlog":{"alert":1}}}`)
	f.faults.set(func(bool, string) error {
		f.now.Advance(100 * time.Millisecond)
		return nil
	})
	polled, runs := 0, 0
	for complete := false; !complete; runs++ {
		f.monitor = f.instance()
		report := f.after(time.Minute)
		polled += report.Polled
		complete = polled >= queues
	}
	f.faults.set(nil)
	require.Greater(t, runs, 1)
	require.Len(t, f.alerts(), queues, "a queue was polled twice before another was polled once")
}

// BenchmarkRun10000 reports one run over 10,000 queues with history, at 5 ms a table call.
func BenchmarkRun10000(b *testing.B) {
	const queues = 10_000
	f := newFixture(b, server.Options{})
	f.manyQueues(queues, `{"monitor":{"intervalSeconds":60,"backlog":{"warn":10},"trackHistory":true}}`)
	f.after(0)
	f.faults.set(func(bool, string) error {
		time.Sleep(5 * time.Millisecond)
		return nil
	})
	ctx, meter := table.WithMeter(b.Context())
	for b.Loop() {
		f.now.Advance(time.Minute)
		report, err := f.monitor.Run(ctx)
		require.NoError(b, err)
		require.Equal(b, queues, report.Polled)
	}
	usage, polls := meter.Usage(), float64(queues*b.N)
	b.ReportMetric(float64(usage.Calls)/polls, "calls/poll")
	b.ReportMetric(usage.ReadUnits/polls, "RU/poll")
	b.ReportMetric(usage.WriteUnits/polls, "WU/poll")
}
