package queue

import (
	"context"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/table"
)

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
