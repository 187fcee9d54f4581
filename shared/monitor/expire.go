package monitor

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/document"
	"github.com/sluice/sluice/shared/table"
)

// sweepInterval spaces out sweeps, each of which reads from every destination.
const sweepInterval = time.Hour

var sweepKey = table.Key{PK: "monitor", SK: "sweep"}

type sweep struct {
	// Cutoff is that of the last complete sweep. Going by it, and not by when
	// that ran, makes a shorter retention apply at once.
	Cutoff time.Time `json:"cutoff,omitzero"`
	// After is the last destination that an unfinished sweep has done.
	After string `json:"after,omitempty"`
}

// Expire deletes alerts and history older than the retention. It stops when ctx
// ends, and the next call carries on.
func (m *Monitor) Expire(ctx context.Context) error {
	return errors.Join(m.alerts.Expire(ctx), m.expireHistory(ctx))
}

func (m *Monitor) expireHistory(ctx context.Context) error {
	stored, err := document.Load[sweep](ctx, m.Table, sweepKey)
	cutoff := m.History.Cutoff()
	if err != nil || stored.Value.After == "" && cutoff.Sub(stored.Value.Cutoff).Abs() < sweepInterval {
		return err
	}
	records, err := m.list(ctx, catalog.Selection{})
	if err != nil || len(records) == 0 {
		return err
	}
	sortByRef(records)
	after, failure := m.sweepAfter(ctx, records, stored.Value.After, cutoff)
	if stored.Value.After = after; ctx.Err() == nil {
		stored.Value = sweep{Cutoff: cutoff}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTime)
	defer cancel()
	return errors.Join(failure, document.IgnoreChanged(stored.Save(ctx, m.Table, nil)))
}

// sweepAfter returns the ref up to which no destination was cut short. One that fails waits for the next sweep.
func (m *Monitor) sweepAfter(ctx context.Context, records []catalog.Record, after string, cutoff time.Time) (string, error) {
	var mu sync.Mutex
	var failure error
	done := map[catalog.Ref]bool{}
	visitAfter(records, after, func() bool { return ctx.Err() == nil }, func(record catalog.Record) {
		var err error
		if record.CreatedAt.Before(cutoff) {
			err = m.History.Expire(ctx, record.Annex)
		}
		mu.Lock()
		defer mu.Unlock()
		if done[record.Ref] = ctx.Err() == nil; err != nil && done[record.Ref] {
			failure = err
		}
	})
	for _, record := range records {
		if ref := record.Ref.String(); ref > after && !done[record.Ref] {
			break
		} else if ref > after {
			after = ref
		}
	}
	return after, failure
}
