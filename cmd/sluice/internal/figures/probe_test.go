package figures_test

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice/shared/table"
)

// cost is what some work took, in its client, the server and the table together.
type cost struct {
	table.Usage
	wall, processor time.Duration
	// slowest is the time of the longest request, and chain the most table calls that one made in sequence.
	slowest time.Duration
	chain   int
}

func (c cost) report(b *testing.B) {
	b.ReportMetric(float64(c.wall), "ns/op")
	b.ReportMetric(c.processor.Seconds()*1000, "cpu-ms")
	b.ReportMetric(float64(c.Calls), "calls")
	b.ReportMetric(c.ReadUnits, "reads")
	b.ReportMetric(c.WriteUnits+c.IndexWriteUnits, "writes")
	b.ReportMetric(c.slowest.Seconds()*1000, "slowest-ms")
	if *distant { // Calls that take no time hardly overlap, so they would all look like a chain.
		b.ReportMetric(float64(c.chain), "chain")
	}
}

// probe adds up the cost of a server's requests while work is timed.
type probe struct {
	// metered is nil between timed work.
	metered atomic.Pointer[context.Context]
	// running requests can have sent their answer, and still have to be counted.
	running sync.WaitGroup
	mu      sync.Mutex
	spent   cost
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on a bad argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func (p *probe) measure(work func()) {
	ctx, meter := table.WithMeter(context.Background())
	p.metered.Store(&ctx)
	began, used := time.Now(), processorTime()
	work()
	p.running.Wait()
	p.metered.Store(nil)
	p.spent.Usage, p.spent.wall, p.spent.processor = meter.Usage(), time.Since(began), processorTime()-used
}

// chainKey holds the length of the longest chain of calls that a request has finished.
type chainKey struct{}

// trace runs one request or scheduled run.
func (p *probe) trace(ctx context.Context, request func(context.Context)) {
	if p.metered.Load() == nil {
		request(ctx)
		return
	}
	p.running.Add(1)
	defer p.running.Done()
	began := time.Now()
	request(context.WithValue(ctx, chainKey{}, new(int)))
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spent.slowest = max(p.spent.slowest, time.Since(began))
}

func (p *probe) traced(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.trace(r.Context(), func(ctx context.Context) { handler.ServeHTTP(w, r.WithContext(ctx)) })
	})
}

func (p *probe) watch(tbl table.Table) table.Table {
	dynamoDB := newRemote()
	return intercepted{tbl, func(ctx context.Context, b budget, do func(context.Context), partitions ...string) {
		metered := p.metered.Load()
		chain, traced := ctx.Value(chainKey{}).(*int)
		if metered == nil || !traced {
			do(ctx)
			return
		}
		p.mu.Lock()
		length := *chain + 1
		p.mu.Unlock()
		ctx, meter := table.WithMeter(ctx)
		if *distant {
			dynamoDB.delay(ctx, b, do, partitions...)
		} else {
			do(ctx)
		}
		table.Record(*metered, meter.Usage())
		p.mu.Lock()
		defer p.mu.Unlock()
		*chain, p.spent.chain = max(*chain, length), max(p.spent.chain, length)
	}}
}
