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
	trees, err := m.readTrees(ctx, addresses)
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

// eraseEnded erases a share of the generations that were purged or deleted.
func (m *maintaining) eraseEnded(ctx context.Context, dest *catalog.Record) (bool, error) {
	past, err := dest.Past()
	if err != nil {
		return false, err
	}
	for _, ended := range past.Ended {
		if dest == nil || outOfTime(ctx) {
			return false, nil
		}
		// A page's put that is sent twice would make it anew with its nonce, and a publish to a removed child could land there.
		if ended.Deletion && m.now().Sub(ended.At) < publishLimit {
			continue
		}
		more, err := m.eraseGeneration(ctx, dest, ended)
		if err != nil || more {
			return more, err
		}
		if ended.Deletion {
			if m.now().Sub(ended.At) < annexDelay {
				continue
			}
			if more, err := m.catalog.EraseAnnex(ctx, dest.AnnexOf(ended)); err != nil || more {
				return more, err
			}
		}
		if dest, err = m.catalog.Erased(ctx, dest, ended.Generation); err != nil {
			return false, err
		}
	}
	return false, m.catalog.RemoveIfErased(ctx, dest)
}

func (m *maintaining) eraseGeneration(ctx context.Context, dest *catalog.Record, ended catalog.Ended) (more bool, err error) {
	head, err := dest.HeadAt(ended.Generation)
	if err != nil {
		return false, err
	}
	if !ended.Counted && !ended.Deletion {
		if err := m.recount(ctx, dest, head, ended); err != nil {
			return false, err
		}
	}
	for _, partition := range []string{head.Epoch.DuePartition(0), head.Epoch.IdlePartition(), head.Epoch.RetiredPartition()} {
		if hasKeyed(dest, head) {
			if more, err := m.eraseKeyed(ctx, partition); err != nil || more {
				return more, err
			}
		}
	}
	for _, lane := range head.SortedLanes() {
		state := head.Lanes[lane]
		end := min(state.Kept+erasePages, state.Tail.End())
		// One more than the tail, for a page that was made just as the generation ended.
		if _, err := m.eraseAll(ctx, page.Run(head.Address(lane, state.Kept), end+1)); err != nil {
			return false, err
		}
		if end < state.Tail.End() {
			return true, m.pages.Raise(ctx, head, lane, page.Kept, end)
		}
		if err := m.pages.Forget(ctx, head, lane); err != nil || outOfTime(ctx) {
			return true, err
		}
	}
	return false, nil
}

// recount adds what was published while a purge was counting, or makes up for its estimate.
func (m *maintaining) recount(ctx context.Context, dest *catalog.Record, head page.Head, ended catalog.Ended) error {
	counted, err := m.census(ctx, dest, head, recountPages)
	if err != nil {
		return err
	}
	totals, removed := counted.totals(), counted.pending()
	if !ended.Estimated {
		// An ack that was answered "gone" may have changed a purged page all the same.
		totals.Consumed, removed = ended.Consumed, ended.Removed+max(totals.Published-ended.Published, 0)
	}
	_, err = m.catalog.Recount(ctx, dest, ended.Generation, totals, removed)
	return err
}

func (m *maintaining) eraseKeyed(ctx context.Context, partition string) (bool, error) {
	var batch []page.Address
	// The index lags, so it is passed through once and not asked until it is empty.
	for entry, err := range table.EachEntry(ctx, m.table, table.Span{Partition: partition, Limit: 4 * erasePages}) {
		if err != nil {
			return false, err
		}
		if address, _ := page.AddressOf(entry.Key); address.Lane.Kind == page.Keyed {
			batch = append(batch, address)
		}
		if len(batch) == erasePages {
			if erased, err := m.eraseAll(ctx, batch); err != nil || erased > 0 {
				return true, err
			}
			batch = nil
		}
	}
	_, err := m.eraseAll(ctx, batch)
	return false, err
}

func (m *maintaining) eraseAll(ctx context.Context, addresses []page.Address) (int, error) {
	pages, err := m.pages.ReadAll(ctx, addresses)
	if err != nil {
		return 0, err
	}
	pages = slices.DeleteFunc(pages, func(p *page.Page) bool { return p == nil })
	return len(pages), fan.Each(ctx, len(pages), func(i int) error {
		if p := pages[i]; p.Lane.Kind == page.Keyed && !p.Retired() {
			if err := m.pages.DeleteKeyedLane(ctx, p.Address); err != nil {
				return err
			}
		}
		return m.erasePage(ctx, pages[i])
	})
}
