package table

import (
	"context"
	"sync"
)

// Usage is what table calls cost, by DynamoDB's billing rules. Failed conditions count.
type Usage struct {
	Calls      int
	ReadUnits  float64
	WriteUnits float64
	// IndexWriteUnits are billed on top of WriteUnits.
	IndexWriteUnits float64
}

// Meter sums the usage of the calls made under a context.
type Meter struct {
	parent *Meter
	mu     sync.Mutex
	usage  Usage
}

type meterKey struct{}

// WithMeter starts a meter. One that ctx already has keeps counting too.
func WithMeter(ctx context.Context) (context.Context, *Meter) {
	parent, _ := ctx.Value(meterKey{}).(*Meter)
	meter := &Meter{parent: parent}
	return context.WithValue(ctx, meterKey{}, meter), meter
}

// Record is how an implementation reports a call.
func Record(ctx context.Context, usage Usage) {
	meter, _ := ctx.Value(meterKey{}).(*Meter)
	for ; meter != nil; meter = meter.parent {
		meter.mu.Lock()
		meter.usage.Calls += usage.Calls
		meter.usage.ReadUnits += usage.ReadUnits
		meter.usage.WriteUnits += usage.WriteUnits
		meter.usage.IndexWriteUnits += usage.IndexWriteUnits
		meter.mu.Unlock()
	}
}

// Usage returns the sum so far.
func (m *Meter) Usage() Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.usage
}
