package queue

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

const (
	// sweepEntries is how many index entries of one priority a run looks at. If
	// there are more, the next run goes on after them.
	sweepEntries = 2000
	sweepPrefix  = "sweep/"
	attrAfterPK  = "afterPK"
	attrAfterSK  = "afterSK"
	attrAfterAt  = "afterAt"

	// idleLife is how long a finished last page stays open for more.
	idleLife = 5 * time.Minute
	// openLife is how long any page stays open, so that a slow queue's bodies are erased too.
	openLife = 24 * time.Hour
	// advancePages bounds one turn's way along a lane.
	advancePages = 2000
)

// isOver reports whether there is no error, or only that the destination was purged or deleted meanwhile.
func isOver(err error) bool {
	return err == nil || errors.Is(err, page.ErrEpochOver) || isMissing(err)
}

// sweep does for the pages in the index what a lease would, short of leasing.
func (m *maintaining) sweep(ctx context.Context, dest *catalog.Record) (bool, error) {
	for _, priority := range activePriorities(dest, dest.Head) {
		span := table.Span{Partition: dest.Head.Epoch.DuePartition(priority)}
		// Messages expire by age whether they are due or not.
		if dest.ExpireSeconds == 0 {
			span.To = table.TimeKey(m.now())
		}
		if err := m.sweepPartition(ctx, dest, span); err != nil {
			return false, err
		}
	}
	return false, nil
}

func (m *maintaining) sweepPartition(ctx context.Context, dest *catalog.Record, span table.Span) error {
	found, err := table.FirstEntries(ctx, m.table, span, sweepEntries)
	if err == nil && !found.Next.IsZero() {
		found, err = m.sweepOnward(ctx, dest, span, found)
	}
	if err != nil {
		return err
	}
	var roots []page.Address
	seen := map[page.Address]bool{}
	for _, address := range page.Addresses(found.Entries) {
		if !seen[address.Root()] {
			seen[address.Root()], roots = true, append(roots, address.Root())
		}
	}
	var failures []error
	for batch := range slices.Chunk(roots, 100) {
		readAt := m.now()
		trees, err := m.pages.ReadTrees(ctx, batch)
		if err != nil || outOfTime(ctx) {
			return err
		}
		failures = append(failures, fan.Each(ctx, len(trees), func(i int) error { return m.sweepTree(ctx, dest, trees[i], readAt) }))
	}
	return errors.Join(failures...)
}

// sweepOnward takes a partition that is too long for one run in turns.
func (m *maintaining) sweepOnward(ctx context.Context, dest *catalog.Record, span table.Span, found table.Entries) (table.Entries, error) {
	key := table.Key{PK: dest.Annex, SK: sweepPrefix + span.Partition}
	saved, err := m.table.Get(ctx, key, table.Strong)
	if err == nil && saved != nil {
		span.After = cursorOf(saved)
		found, err = table.FirstEntries(ctx, m.table, span, sweepEntries)
	}
	switch {
	case err != nil:
		return found, err
	case found.Next.IsZero():
		return found, m.table.Delete(ctx, key)
	}
	return found, m.table.Put(ctx, key, cursorItem(found.Next))
}

func cursorItem(cursor table.Cursor) table.Item {
	return table.Item{attrAfterPK: table.String(cursor.Key.PK), attrAfterSK: table.String(cursor.Key.SK), attrAfterAt: table.String(cursor.IndexSK)}
}

func cursorOf(item table.Item) table.Cursor {
	return table.Cursor{Key: table.Key{PK: item[attrAfterPK].Text(), SK: item[attrAfterSK].Text()}, IndexSK: item[attrAfterAt].Text()}
}

func (m *maintaining) sweepTree(ctx context.Context, dest *catalog.Record, tree page.Tree, readAt time.Time) (err error) {
	if len(tree) == 0 || outOfTime(ctx) {
		return nil
	}
	root := tree[0]
	if dest.Kind == wire.Topic {
		err = m.forwardDue(ctx, dest, root, readAt)
	}
	for i := 0; err == nil && i < len(tree); i++ {
		var ledger *page.Page
		if ledger, err = m.revive(ctx, dest, root, tree[i], readAt); ledger != nil {
			tree[i] = ledger
		}
	}
	if err != nil {
		return err
	}
	moved, err := m.moveOut(ctx, dest, tree, doomed(dest, root, readAt))
	for i := 0; err == nil && moved == 0 && i < len(tree); i++ {
		if tree[i].BoundPassed(readAt) && len(dueOffers(tree[i], readAt)) == 0 {
			_, err = m.pages.Settle(ctx, dest.Head, tree[i])
		}
	}
	return err
}

// doomed picks the messages that are past a limit and not with a consumer.
func doomed(dest *catalog.Record, root *page.Page, now time.Time) picker {
	return func(o offer) (page.Move, bool) {
		if dest.Kind == wire.Topic || o.state(now) == wire.InFlight {
			return page.Move{}, false
		}
		reason := doomOf(dest, root, o, now)
		if reason == "" {
			return page.Move{}, false
		}
		return deadMove(dest, reason, now), true
	}
}

// advanceLanes closes the lanes that have gone quiet, and moves each lane's First past its finished pages.
func (e *Engine) advanceLanes(ctx context.Context, dest *catalog.Record) error {
	lanes := slices.DeleteFunc(dest.Head.SortedLanes(), func(lane page.Lane) bool { return !dest.Head.Lanes[lane].Active() })
	return fan.Each(ctx, len(lanes), func(i int) error {
		tail := dest.Head.Lanes[lanes[i]].Tail
		if tail.Open() {
			last, err := e.pages.Read(ctx, dest.Head.Address(lanes[i], tail.Number))
			if err == nil && (!tail.Is(last) || e.spent(last)) {
				_, err = e.pages.Close(ctx, dest.Head, lanes[i])
			} else {
				tail = page.Tail{Number: tail.Number}
			}
			if err != nil {
				return err
			}
		}
		_, err := e.pages.Advance(ctx, dest.Head, lanes[i], tail.End(), advancePages)
		return err
	})
}

// spent reports whether a lane's last page should take no more.
func (e *Engine) spent(last *page.Page) bool {
	now := e.now()
	return last.Sealed() || now.Sub(last.Born) >= openLife || last.Empty() && now.Sub(page.Tree{last}.TouchedAt()) >= idleLife
}

// closeIdleKeys retires the last pages of keys that have gone quiet.
func (m *maintaining) closeIdleKeys(ctx context.Context, dest *catalog.Record) (bool, error) {
	span := table.Span{Partition: dest.Head.Epoch.IdlePartition(), To: table.TimeKey(m.now().Add(-idleLife))}
	found, err := table.FirstEntries(ctx, m.table, span, erasePages)
	if err != nil {
		return false, err
	}
	pages, err := m.pages.ReadAll(ctx, page.Addresses(found.Entries))
	pages = slices.DeleteFunc(pages, func(p *page.Page) bool { return p == nil || p.Retired() || !p.Empty() })
	if err != nil {
		return false, err
	}
	return len(pages) > 0 && !found.Next.IsZero(), fan.Each(ctx, len(pages), func(i int) error {
		sealed, err := m.pages.Seal(ctx, pages[i].Address)
		if err == nil {
			_, err = m.pages.Settle(ctx, dest.Head, sealed)
		}
		return err
	})
}
