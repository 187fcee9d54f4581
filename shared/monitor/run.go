package monitor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/document"
	"github.com/sluice/sluice/shared/monitor/alert"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

// A run fits a minute: it starts visits for visitBudget, the last of them takes
// up to visitTime, and the rest is for metrics and notifications.
const (
	visitBudget = 35 * time.Second
	visitTime   = 10 * time.Second
	claimTime   = 50 * time.Second
	listTime    = 15 * time.Second
	// callTime bounds a step that is made while the table may be throttling.
	callTime = 4 * time.Second
	// exitTime is left before the caller's deadline.
	exitTime = time.Second

	concurrentVisits = 64
)

var progressKey = table.Key{PK: "monitor", SK: "progress"}

// progress tracks passes over all destinations. A pass takes one run, or several if time is short.
type progress struct {
	// Previous is when the last complete pass started.
	Previous time.Time `json:"previous,omitzero"`
	// Started is set during a pass, and After is the last destination that it has visited.
	Started time.Time `json:"started,omitzero"`
	After   string    `json:"after,omitempty"`
	// ClaimedUntil keeps a schedule that fires twice from polling twice.
	ClaimedUntil time.Time `json:"claimedUntil,omitzero"`
}

// Report sums up a run.
type Report struct {
	// Polled counts monitored destinations, and Failed any that could not be read or recorded.
	Polled, Failed, Alerts int
	// Complete is false if the next run has to carry on.
	Complete bool
}

// run collects the results of concurrent visits.
type run struct {
	*Monitor
	progress progress
	stopAt   time.Time

	mu     sync.Mutex
	polls  []Poll
	fresh  []alert.Ref
	failed int
}

// Run polls what is due, raises alerts, and sends notifications and metrics.
// A destination that cannot be read is no error: it is what Run reports on.
func (m *Monitor) Run(ctx context.Context) (Report, error) {
	if !m.running.TryLock() {
		return Report{}, nil
	}
	defer m.running.Unlock()
	budget := visitBudget
	if deadline, limited := ctx.Deadline(); limited {
		budget = min(budget, time.Until(deadline)*2/3)
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-exitTime))
		defer cancel()
	}
	r := &run{Monitor: m, stopAt: m.Clock.Now().Add(budget)}
	stored, loadErr := r.loadProgress(ctx)
	if stored.Value.ClaimedUntil.After(m.Clock.Now()) {
		return Report{}, nil
	}
	records, listErr := r.listAll(ctx)
	// A run that cannot claim goes ahead: a second poll is better than none.
	claimErr := r.claim(ctx, &stored, records)
	if loadErr == nil && errors.Is(claimErr, document.ErrChanged) {
		return Report{}, nil
	}
	following := r.follow(ctx, listErr == nil)
	r.passOver(ctx, records)
	tableErr := errors.Join(loadErr, listErr, claimErr, r.release(ctx, &stored, listErr == nil))
	err := errors.Join(tableErr, r.report(ctx, tableErr == nil), <-following)
	return Report{Polled: len(r.polls), Failed: r.failed, Alerts: len(r.fresh), Complete: r.progress.Started.IsZero()}, err
}

func (r *run) loadProgress(ctx context.Context) (document.Document[progress], error) {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	stored, err := document.Load[progress](ctx, r.Table, progressKey)
	if r.progress = stored.Value; err != nil {
		r.progress = r.memory.progress
	}
	r.progress.ClaimedUntil = time.Time{}
	return stored, err
}

// listAll falls back on the monitored destinations of an earlier run.
func (r *run) listAll(ctx context.Context) ([]catalog.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, listTime)
	defer cancel()
	records, err := r.list(ctx, catalog.Selection{})
	if err != nil {
		return r.memory.monitored, fmt.Errorf("list destinations: %w", err)
	}
	sortByRef(records)
	known := r.memory.states
	r.memory.monitored, r.memory.states = nil, map[string]*heldState{}
	for _, record := range records {
		if record.Monitor.On() {
			r.memory.monitored = append(r.memory.monitored, record)
			if r.memory.states[record.Annex] = known[record.Annex]; known[record.Annex] == nil {
				r.memory.states[record.Annex] = &heldState{}
			}
		}
	}
	return records, nil
}

// claim writes nothing if there is nothing to visit.
func (r *run) claim(ctx context.Context, stored *document.Document[progress], records []catalog.Record) error {
	now := r.Clock.Now()
	if len(records) == 0 || len(r.memory.monitored) == 0 && r.progress.Started.IsZero() && !turned(wire.ActivityStep, r.progress.Previous, now) {
		r.stopAt = time.Time{}
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	stored.Value.ClaimedUntil = now.Add(claimTime)
	err := stored.Save(ctx, r.Table, nil)
	if err != nil {
		stored.Value.ClaimedUntil = time.Time{}
	}
	return err
}

// release keeps the progress only of a pass that saw every destination.
func (r *run) release(ctx context.Context, stored *document.Document[progress], sawAll bool) error {
	if r.memory.progress = r.progress; stored.Value.ClaimedUntil.IsZero() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTime)
	defer cancel()
	if stored.Value.ClaimedUntil = (time.Time{}); sawAll {
		stored.Value = r.progress
	}
	return document.IgnoreChanged(stored.Save(ctx, r.Table, nil))
}

// passOver finishes an unfinished pass before it starts one, so that the last
// destinations are reached however slow the first are.
func (r *run) passOver(ctx context.Context, records []catalog.Record) {
	if !r.progress.Started.IsZero() {
		r.resume(ctx, records)
	}
	if r.progress.Started.IsZero() && r.hasTime(ctx) {
		r.progress.Started = r.Clock.Now()
		r.resume(ctx, records)
	}
}

func (r *run) resume(ctx context.Context, records []catalog.Record) {
	pass := r.progress
	r.progress.After = visitAfter(records, pass.After, func() bool { return r.hasTime(ctx) }, func(record catalog.Record) {
		r.visit(ctx, record, pass)
	})
	if len(records) == 0 || r.progress.After >= records[len(records)-1].Ref.String() {
		r.progress = progress{Previous: pass.Started}
	}
}

func (r *run) hasTime(ctx context.Context) bool {
	return ctx.Err() == nil && r.Clock.Now().Before(r.stopAt)
}

func (r *run) follow(ctx context.Context, listed bool) <-chan error {
	done := make(chan error, 1)
	if r.mirror == nil || !listed {
		close(done)
		return done
	}
	monitored := make([]wire.Destination, len(r.memory.monitored))
	for i, record := range r.memory.monitored {
		monitored[i] = record.Destination
	}
	go func() { done <- r.mirror.Follow(ctx, monitored) }()
	return done
}

func (r *run) report(ctx context.Context, healthy bool) error {
	var exporting sync.WaitGroup
	var exportErr, sendErr error
	if r.mirror != nil {
		exporting.Go(func() { exportErr = r.mirror.Export(ctx, r.polls, healthy) })
	}
	if r.sender != nil {
		sendErr = r.sender.SendDue(ctx, slices.Clone(r.fresh))
	}
	exporting.Wait()
	return errors.Join(exportErr, sendErr)
}
