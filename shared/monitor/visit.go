package monitor

import (
	"context"
	"errors"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/document"
	"github.com/sluice/sluice/shared/history"
	"github.com/sluice/sluice/shared/monitor/alert"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

func stateKey(annex string) table.Key { return table.Key{PK: annex, SK: "monitor#state"} }

// heldState is a state with any changes that the table has not taken yet.
type heldState struct {
	document.Document[state]
	unsaved bool
}

// refresh keeps unsaved changes unless another instance has written since.
func (h *heldState) refresh(key table.Key, item table.Item) {
	// A state that cannot be decoded starts afresh, under its stored revision.
	if stored, _ := document.Decode[state](key, item); !h.unsaved || !stored.Revision.Equal(h.Revision) {
		*h = heldState{Document: stored}
	}
}

// visit is one look at one destination.
type visit struct {
	*run
	record catalog.Record
	pass   progress
	state  *heldState
	// counters is nil if the annex could not be read.
	counters *history.Counters
}

func (r *run) visit(ctx context.Context, record catalog.Record, pass progress) {
	stepTurned := turned(wire.ActivityStep, pass.Previous, pass.Started)
	if !record.Monitor.On() && !stepTurned {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, visitTime)
	defer cancel()
	v := &visit{run: r, record: record, pass: pass, state: r.memory.states[record.Annex]}
	if v.state == nil {
		v.state = &heldState{}
	}
	err := v.load(ctx)
	switch {
	case !record.Monitor.On():
		err = errors.Join(err, v.retire(ctx), v.count(ctx))
	case turned(interval(record), pass.Previous, pass.Started) || v.state.Value.Settings != fingerprint(record.Monitor):
		err = v.poll(ctx, err)
	case stepTurned:
		err = errors.Join(err, v.commit(ctx), v.count(ctx))
	default:
		err = errors.Join(err, v.commit(ctx))
	}
	if err != nil && !isGone(err) {
		r.Logger.WarnContext(ctx, "cannot monitor a destination", "destination", record.Ref.String(), "error", err)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.failed++
	}
}

func isGone(err error) bool {
	return errors.Is(err, problem.QueueNotFound) || errors.Is(err, problem.TopicNotFound)
}

func (v *visit) load(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	v.state.Key = stateKey(v.record.Annex)
	items, err := v.Table.BatchGet(ctx, []table.Key{v.state.Key, history.CountersKey(v.record.Annex)}, table.Strong)
	if err != nil {
		return err
	}
	v.state.refresh(v.state.Key, items[0])
	v.counters = new(history.DecodeCounters(items[1], v.record.CreatedAt))
	return nil
}

// poll counts a failure to read the monitor's own items as a failure to read the destination.
func (v *visit) poll(ctx context.Context, failure error) error {
	var status wire.Status
	if failure == nil {
		probing, cancel := context.WithTimeout(ctx, callTime)
		status, failure = v.engine.Probe(probing, v.record)
		cancel()
	}
	if isGone(failure) || errors.Is(failure, context.Canceled) {
		return nil
	}
	now := v.Clock.Now()
	sample, changed := v.state.Value.judge(v.record, now, status, failure)
	v.state.unsaved = v.state.unsaved || changed
	v.mu.Lock()
	v.polls = append(v.polls, Poll{v.record.Destination, sample})
	v.mu.Unlock()

	err := v.commit(ctx)
	if failure == nil {
		err = errors.Join(err, v.keepCounters(ctx, now, status))
	}
	if v.record.Monitor.TrackHistory {
		err = errors.Join(err, v.History.Record(ctx, v.record.Annex, sample, v.pass.Previous.Truncate(interval(v.record))))
	}
	return errors.Join(failure, err)
}

// commit stores the state before its alerts, with them in its outbox. So of two
// racing runs only one raises an alert, and a crash loses none.
func (v *visit) commit(ctx context.Context) error {
	if v.counters == nil {
		return nil
	}
	if v.state.unsaved {
		if err := v.state.Save(ctx, v.Table, nil); err != nil {
			return document.IgnoreChanged(err)
		}
		v.state.unsaved = false
	}
	if len(v.state.Value.Outbox) == 0 {
		return nil
	}
	for _, raised := range v.state.Value.Outbox {
		if err := v.alerts.Record(ctx, raised); err != nil {
			return err
		}
		v.mu.Lock()
		v.fresh = append(v.fresh, alert.Ref{Project: raised.Project, ID: raised.ID})
		v.mu.Unlock()
	}
	v.state.Value.Outbox = nil
	return document.IgnoreChanged(v.state.Save(ctx, v.Table, nil))
}

// retire ends the state of a monitor that was switched off, so that whoever was alerted hears the end of it.
func (v *visit) retire(ctx context.Context) error {
	if !v.state.Exists() {
		return nil
	}
	if v.state.Value.Level.Rank() > 0 {
		v.state.Value.change(v.record, v.Clock.Now(), wire.LevelOK, v.state.Value.Cause, "The monitor was switched off.")
		v.state.unsaved = true
	}
	if err := v.commit(ctx); err != nil {
		return err
	}
	return v.state.Delete(ctx, v.Table)
}

func (v *visit) count(ctx context.Context) error {
	if v.counters == nil {
		return nil
	}
	status, err := v.engine.Status(ctx, v.record.Ref, false)
	if err != nil {
		return err
	}
	return v.keepCounters(ctx, v.Clock.Now(), status)
}

func (v *visit) keepCounters(ctx context.Context, now time.Time, status wire.Status) error {
	totals := reading(now, status)
	if !v.counters.Changed(totals) {
		return nil
	}
	return v.Table.Put(ctx, history.CountersKey(v.record.Annex), v.counters.With(totals, checkedAt(v.record, v.pass.Previous)).Item())
}
