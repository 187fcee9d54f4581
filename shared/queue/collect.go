package queue

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/compact"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/table"
)

// Crashed and stale writers leave items that nothing leads to. Listing them
// would cost every publish a write, so a slow scan of the table finds them.
const (
	collectEvery = 24 * time.Hour
	// collectGrace is far more than any publish lasts or any two clocks differ.
	collectGrace = time.Hour
	// collectCalls bounds one run's share of the scan, at up to 1 MB each.
	collectCalls = 100
	attrNextScan = "next"
)

var collectKey = table.Key{PK: "retention", SK: "scan"}

type collecting struct {
	*maintaining
	cutoff time.Time
	// heads were read after the rows that they are used for.
	heads memo[catalog.Ref, *catalog.Record]
}

func (m *maintaining) collect(ctx context.Context) error {
	saved, err := m.table.Get(ctx, collectKey, table.Strong)
	if err != nil || saved[attrNextScan].Int() > compact.Millis(m.now()) {
		return err
	}
	cursor := cursorOf(saved)
	for calls := 0; calls < collectCalls && !outOfTime(ctx); calls++ {
		found, err := m.table.Scan(ctx, cursor, 0)
		if err != nil {
			return err
		}
		c := collecting{maintaining: m, cutoff: m.now().Add(-collectGrace)}
		err = fan.Each(ctx, len(found.Rows), func(i int) error {
			erased, err := c.row(ctx, found.Rows[i])
			if erased && err == nil {
				m.orphansErased.Add(1)
			}
			return err
		})
		// A row that keeps failing must not stop the scan for good.
		if err != nil {
			m.failures = append(m.failures, err)
		}
		if cursor = found.Next; cursor.IsZero() {
			return m.table.Put(ctx, collectKey, table.Item{attrNextScan: table.Int(compact.Millis(m.now().Add(collectEvery)))})
		}
	}
	return m.table.Put(ctx, collectKey, cursorItem(cursor))
}

func (c *collecting) row(ctx context.Context, row table.Row) (bool, error) {
	owner := row.Item[table.AttrOwner].Text()
	if address, isPage := page.AddressOf(row.Key); isPage {
		return c.page(ctx, address, row.Item, owner)
	}
	if lane, isLane := page.KeyedLaneOf(row.Key); isLane {
		return c.keyedLane(ctx, lane, row, owner)
	}
	for _, annex := range []string{owner, row.Key.PK} {
		if deleted, err := c.deleted(ctx, annex); err != nil || deleted {
			if err == nil {
				// A subscription's key may be a later queue's by now.
				err = table.IgnoreRefusal(c.table.Delete(ctx, row.Key, table.Equal(table.AttrOwner, row.Item[table.AttrOwner])))
			}
			return true, err
		}
	}
	if segment.Owns(row.Key) {
		return c.segments.Collect(ctx, row, c.cutoff, func(record segment.Record) (bool, error) { return c.landed(ctx, record) })
	}
	if _, inAnnex := catalog.AnnexOwner(row.Key.PK); inAnnex {
		return c.collectConsumer(ctx, row, c.now())
	}
	return false, nil
}

func (c *collecting) page(ctx context.Context, address page.Address, item table.Item, owner string) (bool, error) {
	p, err := page.Decode(address, item)
	if err != nil {
		return false, err
	}
	over, err := c.epochErased(ctx, owner, address.Epoch)
	switch {
	case err != nil:
		return false, err
	case over:
		_, err := c.eraseAll(ctx, []page.Address{address})
		return true, err
	}
	return c.pages.CollectStray(ctx, p, c.cutoff)
}

func (c *collecting) keyedLane(ctx context.Context, lane page.Address, row table.Row, owner string) (bool, error) {
	over, err := c.epochErased(ctx, owner, lane.Epoch)
	switch {
	case err != nil:
		return false, err
	case over:
		return true, c.table.Delete(ctx, row.Key)
	}
	return c.pages.CollectKeyedLane(ctx, lane, row.Item, c.cutoff)
}

func (c *collecting) head(ctx context.Context, ref catalog.Ref) (*catalog.Record, error) {
	return c.heads.get(ref, func() (*catalog.Record, error) { return c.catalog.Read(ctx, ref) })
}

// deleted reports whether annex names an incarnation that has ended.
func (c *collecting) deleted(ctx context.Context, annex string) (bool, error) {
	ref, isAnnex := catalog.AnnexOwner(annex)
	if !isAnnex {
		return false, nil
	}
	head, err := c.head(ctx, ref)
	return err == nil && (!head.Live() || head.Annex != annex), err
}

// epochErased reports whether an epoch has ended and retention is done with it.
func (c *collecting) epochErased(ctx context.Context, owner string, epoch page.Epoch) (bool, error) {
	ref, known := catalog.AnnexOwner(owner)
	if !known {
		return false, nil
	}
	head, err := c.head(ctx, ref)
	if err != nil || head == nil || head.Head.Epoch.Store != epoch.Store {
		return err == nil, err
	}
	past, err := head.Past()
	pending := slices.ContainsFunc(past.Ended, func(e catalog.Ended) bool { return e.Generation == epoch.Generation })
	return err == nil && epoch.Generation < head.Head.Epoch.Generation && !pending, err
}

// landed looks for a segment's reference in its window. If it is not there, it
// seals the window, so that an append that is still on its way cannot land.
func (c *collecting) landed(ctx context.Context, record segment.Record) (bool, error) {
	window, ok := page.ParseAddress(record.Window)
	if !ok {
		return true, nil
	}
	// Nearly all are on their window's first page.
	if found, err := c.pages.HasSegment(ctx, window, record.Ref); err != nil || found {
		return true, err
	}
	_, err := c.pages.SealWindow(ctx, page.Append{Ref: record.Ref, Window: window, StillStored: func() error { return nil }})
	if errors.Is(err, page.ErrWindowSpent) {
		return false, nil
	}
	return true, err
}
