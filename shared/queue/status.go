package queue

import (
	"context"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/wire"
)

// stateOf tells what a hold makes of its messages.
func stateOf(hold *page.Hold, now time.Time) wire.State {
	switch live := hold.Due.After(now); {
	case hold.State == page.Moving || live && hold.State == page.Leased:
		return wire.InFlight
	case live:
		return wire.Delayed
	}
	return wire.Waiting
}

// Status counts a destination's messages or, with children, its whole family's.
// It leaves the rates and the monitor's level to the monitor package.
func (e *Engine) Status(ctx context.Context, ref catalog.Ref, children bool) (wire.Status, error) {
	dest, err := e.get(ctx, ref)
	if err != nil {
		return wire.Status{}, err
	}
	members, err := e.members(ctx, dest, children)
	if err != nil {
		return wire.Status{}, err
	}
	status, _, err := e.status(ctx, members)
	return status, err
}

// Probe is Status for the monitor. It starts from a record that was just
// listed, and also opens the oldest waiting message, which takes its key.
func (e *Engine) Probe(ctx context.Context, record catalog.Record) (wire.Status, error) {
	status, counts, err := e.status(ctx, []*catalog.Record{&record})
	if err != nil || counts[0].oldestIn == nil {
		return status, err
	}
	_, err = e.readBodies(ctx, &record, counts[0].oldestIn, []int{counts[0].oldestAt}, segment.Uncached)
	return status, err
}

// members returns a destination followed, if asked, by its children.
func (e *Engine) members(ctx context.Context, dest *catalog.Record, children bool) ([]*catalog.Record, error) {
	if !children {
		return []*catalog.Record{dest}, nil
	}
	family, err := e.catalog.Children(ctx, dest)
	return append([]*catalog.Record{dest}, family...), err
}

func (e *Engine) status(ctx context.Context, members []*catalog.Record) (wire.Status, []census, error) {
	counts := make([]census, len(members))
	dead := census{exact: true}
	err := fan.Each(ctx, len(members)+1, func(i int) (err error) {
		if i < len(members) {
			counts[i], err = e.census(ctx, members[i], members[i].Head, statusPages)
		} else if name := members[0].DeadLetterQueue; name != "" {
			var target *catalog.Record
			if target, err = e.catalog.Read(ctx, catalog.Queue(members[0].Project, name)); target.Live() {
				dead, err = e.census(ctx, target, target.Head, statusPages)
			}
		}
		return err
	})
	if err != nil {
		return wire.Status{}, nil, err
	}
	status := wire.Status{Dead: dead.pending(), Exact: dead.exact}
	var activity page.Activity
	for i, member := range members {
		past, err := member.Past()
		if err != nil {
			return wire.Status{}, nil, err
		}
		addCensus(&status, &counts[i], past, e.now())
		activity = activity.Merge(past.Activity).Merge(counts[i].activity)
	}
	if members[0].Kind == wire.Topic {
		// What a topic holds is on its way to the subscribers.
		status.Waiting, status.InFlight, status.Delayed = 0, status.Pending, 0
	}
	status.LastPublishedAt, status.LastLeasedAt = activity.PublishedAt, activity.LeasedAt
	status.LastConsumedAt, status.LastMessageID = activity.ConsumedAt, activity.ConsumedID
	return status, counts, nil
}

func addCensus(status *wire.Status, c *census, past catalog.Past, now time.Time) {
	status.Waiting += c.waiting
	status.InFlight += c.inFlight
	status.Delayed += c.delayed
	status.Pending += c.pending()
	status.Published += past.Published + c.totals().Published
	status.Consumed += past.Consumed + c.totals().Consumed
	status.Exact = status.Exact && c.exact
	if c.oldestIn != nil {
		status.OldestWaitingSeconds = max(status.OldestWaitingSeconds, now.Sub(c.oldest).Truncate(time.Second).Seconds())
	}
	status.Purge = MergePurges(status.Purge, past.Purge)
}

// MergePurges adds up the members' purges that were one purge of the family, and otherwise keeps the later.
func MergePurges(a, b *wire.PurgeStatus) *wire.PurgeStatus {
	const together = 30 * time.Second
	switch {
	case a == nil || b != nil && b.StartedAt.Sub(a.StartedAt) > together:
		return b
	case b == nil || a.StartedAt.Sub(b.StartedAt) > together:
		return a
	}
	merged := wire.PurgeStatus{InProgress: a.InProgress || b.InProgress, Removed: a.Removed + b.Removed, StartedAt: earliest(a.StartedAt, b.StartedAt)}
	if !merged.InProgress {
		if merged.FinishedAt = a.FinishedAt; b.FinishedAt.After(a.FinishedAt) {
			merged.FinishedAt = b.FinishedAt
		}
	}
	return &merged
}
