package monitor

import (
	"context"
	"fmt"
	"math"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/document"
	"github.com/sluice/sluice/shared/history"
	"github.com/sluice/sluice/shared/queue"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

const concurrentReads = 32

// Figures adds rates and the monitor's verdict to a status. With children it
// sums the family's rates and gives its worst verdict.
func (m *Monitor) Figures(ctx context.Context, record catalog.Record, children bool, status *wire.Status) error {
	if !children || record.Base != "" || record.Children <= 1 {
		_, err := m.complete(ctx, record, status)
		return err
	}
	family := make([]wire.Summary, record.Children+1)
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(concurrentReads)
	for n := range family {
		reads.Go(func() (err error) {
			member := record
			if n > 0 {
				member, err = m.engine.Describe(ctx, record.Ref.Child(n))
			}
			if err == nil {
				family[n], err = m.Summarize(ctx, member)
			}
			if isGone(err) {
				return nil // The family is being resized.
			}
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	whole := combine(record.Destination, family).Status
	status.PublishRate, status.ConsumeRate, status.Monitor = whole.PublishRate, whole.ConsumeRate, whole.Monitor
	return nil
}

// Summarize reads all the figures of one destination, its last 24 hours included.
func (m *Monitor) Summarize(ctx context.Context, record catalog.Record) (summary wire.Summary, err error) {
	summary.Destination = record.Destination
	if summary.Status, err = m.engine.Status(ctx, record.Ref, false); err == nil {
		summary.Activity, err = m.complete(ctx, record, &summary.Status)
	}
	return summary, err
}

// complete measures the live totals against the monitor's last readings, so it needs no write.
func (m *Monitor) complete(ctx context.Context, record catalog.Record, status *wire.Status) (wire.Activity, error) {
	keys := []table.Key{progressKey, history.CountersKey(record.Annex)}
	if record.Monitor.On() {
		keys = append(keys, stateKey(record.Annex))
	}
	items, err := m.Table.BatchGet(ctx, keys, table.Eventual)
	if err != nil {
		return wire.Activity{}, fmt.Errorf("read the figures of %s: %w", record.Ref, err)
	}
	if record.Monitor.On() {
		status.Monitor = verdict(items[2])
	}
	// Without the monitor's progress, the figures are averaged since the last reading.
	passes, _ := document.Decode[progress](progressKey, items[0])
	counters, now := history.DecodeCounters(items[1], record.CreatedAt), reading(m.Clock.Now(), *status)
	checked := checkedAt(record, passes.Value.Previous)
	status.PublishRate, status.ConsumeRate = counters.Rates(now, checked, min(max(interval(record), time.Minute), wire.ActivityStep))
	return counters.With(now, checked).Activity(), nil
}

func verdict(item table.Item) *wire.MonitorStatus {
	stored, err := document.Decode[state](table.Key{}, item)
	if err != nil || !stored.Exists() {
		return &wire.MonitorStatus{Level: wire.LevelOK, Text: "Not polled yet."}
	}
	return &wire.MonitorStatus{Level: stored.Value.Level, Text: stored.Value.Text}
}

// combine sums a family whose first member is its base.
func combine(base wire.Destination, family []wire.Summary) wire.Summary {
	whole := wire.Summary{Destination: base, Children: family, Status: wire.Status{Exact: true}}
	whole.Activity = wire.Activity{StepSeconds: int(wire.ActivityStep.Seconds()), Consumed: make([]int64, wire.ActivitySteps)}
	for _, member := range family {
		if member.Error != "" {
			whole.Error = member.Destination.Name + ": " + member.Error
		}
		addStatus(&whole.Status, member.Status)
		if own := member.Status.Monitor; own != nil && (whole.Status.Monitor == nil || own.Level.Rank() > whole.Status.Monitor.Level.Rank()) {
			whole.Status.Monitor = own
			if own.Level.Rank() > 0 && member.Destination.Base != "" {
				whole.Status.Monitor = &wire.MonitorStatus{Level: own.Level, Text: member.Destination.Name + ": " + own.Text}
			}
		}
		whole.Activity.From = latest(whole.Activity.From, member.Activity.From)
		whole.Activity.Total += member.Activity.Total
		for step, count := range member.Activity.Consumed {
			whole.Activity.Consumed[step] += count
		}
	}
	return whole
}

func addStatus(sum *wire.Status, own wire.Status) {
	sum.Waiting += own.Waiting
	sum.InFlight += own.InFlight
	sum.Delayed += own.Delayed
	sum.Pending += own.Pending
	sum.Published += own.Published
	sum.Consumed += own.Consumed
	sum.Dead = max(sum.Dead, own.Dead) // The family shares one dead-letter queue.
	sum.Exact = sum.Exact && own.Exact
	sum.OldestWaitingSeconds = max(sum.OldestWaitingSeconds, own.OldestWaitingSeconds)
	sum.PublishRate = math.Round((sum.PublishRate+own.PublishRate)*1e4) / 1e4
	sum.ConsumeRate = math.Round((sum.ConsumeRate+own.ConsumeRate)*1e4) / 1e4
	sum.LastPublishedAt = latest(sum.LastPublishedAt, own.LastPublishedAt)
	sum.LastLeasedAt = latest(sum.LastLeasedAt, own.LastLeasedAt)
	if own.LastConsumedAt.After(sum.LastConsumedAt) {
		sum.LastConsumedAt, sum.LastMessageID = own.LastConsumedAt, own.LastMessageID
	}
	sum.Purge = queue.MergePurges(sum.Purge, own.Purge)
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
