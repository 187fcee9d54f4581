// Package monitor polls destinations, compares them with their thresholds and
// raises alerts. It also supplies the rates and levels in a status.
package monitor

import (
	"cmp"
	"context"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/history"
	"github.com/sluice/sluice/shared/monitor/alert"
	"github.com/sluice/sluice/shared/queue"
	"github.com/sluice/sluice/shared/wire"
)

// Sender notifies of alerts that are due, and of the fresh ones, which the index may not show yet.
type Sender interface {
	SendDue(ctx context.Context, fresh []alert.Ref) error
}

// Poll is what one poll of a monitored destination found.
type Poll struct {
	Destination wire.Destination
	Sample      wire.Sample
}

// Mirror keeps another monitoring system up to date.
type Mirror interface {
	// Follow is given every monitored destination of the deployment.
	Follow(ctx context.Context, monitored []wire.Destination) error
	// Export takes a run's polls. healthy is false if the run could not use the table.
	Export(ctx context.Context, polls []Poll, healthy bool) error
}

// Options configure a Monitor. Sender and Mirror may be nil.
type Options struct {
	Engine *queue.Engine
	// Alerts also supplies the table, the clock, the logger and the retention.
	Alerts *alert.Log
	Sender Sender
	Mirror Mirror
}

// Monitor is safe for concurrent use, and any number may share a table.
type Monitor struct {
	alert.Options
	History *history.Store

	engine  *queue.Engine
	alerts  *alert.Log
	sender  Sender
	mirror  Mirror
	surveys *lru.Cache[string, survey]

	// running guards memory.
	running sync.Mutex
	memory  memory
}

// memory lets a warm instance go on judging while the table refuses it.
type memory struct {
	progress  progress
	monitored []catalog.Record
	// states has an entry for the annex of each monitored destination.
	states map[string]*heldState
}

// New reads nothing until it is used.
func New(options Options) *Monitor {
	shared := options.Alerts.Options
	surveys, _ := lru.New[string, survey](keptSurveys) // The size is positive.
	return &Monitor{
		Options: shared, History: history.NewStore(shared.Table, shared.Clock, shared.Retention),
		engine: options.Engine, alerts: options.Alerts, sender: options.Sender, mirror: options.Mirror, surveys: surveys,
	}
}

// list reads a selection whole.
func (m *Monitor) list(ctx context.Context, selection catalog.Selection) ([]catalog.Record, error) {
	var records []catalog.Record
	for paging := (wire.Paging{Limit: wire.MaxListLimit}); ; {
		page, err := m.engine.List(ctx, selection, paging)
		records, paging.Cursor = append(records, page.Items...), page.Cursor
		if err != nil || page.Cursor == "" {
			return records, err
		}
	}
}

// interval is how often a destination is looked at: by its monitor if it has
// one, and otherwise only for its counters.
func interval(record catalog.Record) time.Duration {
	if !record.Monitor.On() {
		return wire.ActivityStep
	}
	return time.Duration(record.Monitor.IntervalSeconds) * time.Second
}

// turned reports whether a multiple of the period lies after one time, up to
// another. Deciding by that what is due needs nothing stored per destination.
func turned(period time.Duration, previous, now time.Time) bool {
	return !previous.Truncate(period).Equal(now.Truncate(period))
}

// checkedAt is a time no later than the last look at a destination's counters,
// given the start of the last complete pass.
func checkedAt(record catalog.Record, pass time.Time) time.Time {
	return pass.Truncate(min(interval(record), wire.ActivityStep))
}

func reading(at time.Time, status wire.Status) history.Reading {
	return history.Reading{At: at, Published: status.Published, Consumed: status.Consumed}
}

func orOK(level wire.Level) wire.Level { return cmp.Or(level, wire.LevelOK) }
