package queue

import (
	"context"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/table"
)

const (
	// erasePages is a destination's share of one turn.
	erasePages = 64
	// recountPages bounds the count of a purged generation.
	recountPages = 20 * statusPages
	// annexDelay lets a monitor run that began before a deletion finish its writes first.
	annexDelay = 2 * time.Minute
)

// eraseFinished erases retired pages once neither a replay nor a retry can need them.
func (m *maintaining) eraseFinished(ctx context.Context, dest *catalog.Record) (more bool, err error) {
	if err := m.advanceLanes(ctx, dest); err != nil {
		return false, err
	}
	if hasKeyed(dest, dest.Head) {
		if more, err = m.closeIdleKeys(ctx, dest); err != nil {
			return false, err
		}
	}
	if !hasKeyed(dest, dest.Head) && !slices.ContainsFunc(dest.Head.SortedLanes(), func(lane page.Lane) bool {
		return dest.Head.Lanes[lane].Kept < dest.Head.Lanes[lane].Tail.End()
	}) {
		return false, nil
	}
	keep := max(seconds(dest.ReplaySeconds), max(seconds(dest.DedupSeconds), minCopyWindow)+segment.Grace)
	span := table.Span{Partition: dest.Head.Epoch.RetiredPartition(), To: table.TimeKey(m.now().Add(-keep))}
	found, err := table.FirstEntries(ctx, m.table, span, erasePages)
	if err != nil {
		return false, err
	}
	addresses := page.Addresses(found.Entries)
	erased, err := m.eraseRetired(ctx, dest, addresses)
	if err != nil {
		return false, err
	}
	return more || erased > 0 && !found.Next.IsZero(), m.raiseKept(ctx, dest, addresses)
}

func (m *maintaining) eraseRetired(ctx context.Context, dest *catalog.Record, addresses []page.Address) (int, error) {
	trees, err := m.pages.ReadTrees(ctx, addresses)
	trees = slices.DeleteFunc(trees, func(tree page.Tree) bool { return len(tree) == 0 || !tree[0].Retired() })
	if err != nil || len(trees) == 0 {
		return 0, err
	}
	var activity page.Activity
	for _, tree := range trees {
		if tree[0].Lane.Kind != page.Dropped {
			activity = activity.Merge(tree.Activity())
		}
	}
	current, err := m.catalog.UpdatePast(ctx, dest, func(current *catalog.Record, past *catalog.Past) bool {
		before := past.Activity
		past.Activity = past.Activity.Merge(activity)
		return current.Live() && current.Incarnation == dest.Incarnation && past.Activity != before
	})
	if err != nil || !current.Live() || current.Head.Epoch != dest.Head.Epoch {
		return 0, err
	}
	return len(trees), fan.Each(ctx, len(trees), func(i int) error {
		root := trees[i][0]
		// The tail needs its page for the lane's length, until the lane has turned or closed.
		if root.Lane.Kind != page.Keyed && current.Head.Lanes[root.Lane].Tail.Number <= root.Number {
			if tail, err := m.pages.Close(ctx, current.Head, root.Lane); err != nil || tail.Number <= root.Number {
				return err
			}
		}
		return m.erasePage(ctx, root)
	})
}

func (m *maintaining) erasePage(ctx context.Context, p *page.Page) error {
	err := m.pages.Erase(ctx, p, m.segments)
	if err == nil {
		m.pagesErased.Add(1)
	}
	return err
}

// raiseKept moves each lane's Kept past the pages that are gone.
func (m *maintaining) raiseKept(ctx context.Context, dest *catalog.Record, justErased []page.Address) error {
	for _, lane := range dest.Head.SortedLanes() {
		state := dest.Head.Lanes[lane]
		kept, end := state.Kept, min(state.Tail.End(), state.Kept+advancePages)
		if !slices.Contains(justErased, dest.Head.Address(lane, kept)) {
			end = min(end, state.First)
		}
		for ahead := int64(1); kept < end; ahead = min(4*ahead, 100) {
			pages, err := m.pages.ReadAll(ctx, page.Run(dest.Head.Address(lane, kept), min(kept+ahead, end)))
			if err != nil {
				return err
			}
			if present := slices.IndexFunc(pages, func(p *page.Page) bool { return p != nil }); present >= 0 {
				kept += int64(present)
				break
			}
			kept += int64(len(pages))
		}
		if kept > state.Kept {
			if err := m.pages.Raise(ctx, dest.Head, lane, page.Kept, kept); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *maintaining) eraseAll(ctx context.Context, addresses []page.Address) (int, error) {
	pages, err := m.pages.ReadAll(ctx, addresses)
	if err != nil {
		return 0, err
	}
	pages = slices.DeleteFunc(pages, func(p *page.Page) bool { return p == nil })
	return len(pages), fan.Each(ctx, len(pages), func(i int) error { return m.erasePage(ctx, pages[i]) })
}
