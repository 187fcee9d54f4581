package queue

import (
	"context"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

const (
	// statusPages is how many pages with holds a status reads; past it, it estimates.
	statusPages = 1000
	// entriesPerPage is how many index entries are counted for an estimate, for each page that may be read.
	entriesPerPage = 50
	// recentPages behind a front are read even if the index does not show them yet.
	recentPages = 4
)

// census is a generation's messages, counted from its pages.
type census struct {
	waiting, inFlight, delayed int64
	published, dropped         int64
	// outsidePlainLane counts the unfinished that have a priority or had a delay.
	outsidePlainLane int64
	exact            bool
	// oldest is since when the oldest waiting message has waited, and oldestAt where it is.
	oldest   time.Time
	oldestIn *page.Page
	oldestAt int
	activity page.Activity
}

func (c *census) pending() int64 { return c.waiting + c.inFlight + c.delayed }

func (c *census) totals() catalog.Totals {
	return catalog.Totals{Published: c.published, Consumed: max(c.published-c.dropped-c.pending(), 0)}
}

// counting is a census in progress.
type counting struct {
	*Engine
	census
	head  page.Head
	at    time.Time
	trees map[page.Address]page.Tree
}

// census counts a generation, reading at most about limit pages besides those at the ends of its lanes.
func (e *Engine) census(ctx context.Context, dest *catalog.Record, head page.Head, limit int) (census, error) {
	c := counting{Engine: e, head: head, at: e.now(), census: census{exact: true}, trees: map[page.Address]page.Tree{}}
	indexed, unread, err := c.indexedPages(ctx, dest, limit)
	if err != nil {
		return census{}, err
	}
	if err := c.load(ctx, slices.Concat(indexed, c.endPages())); err != nil {
		return census{}, err
	}
	for _, lane := range head.SortedLanes() {
		if err := c.countLane(ctx, lane, limit); err != nil {
			return census{}, err
		}
	}
	waitingFresh := c.waiting
	for _, tree := range c.trees {
		c.countHolds(tree)
	}
	if unread > 0 {
		scale := func(n int64) int64 { return n * int64(unread) / int64(len(indexed)) }
		c.waiting, c.inFlight, c.delayed = c.waiting+scale(c.waiting-waitingFresh), c.inFlight+scale(c.inFlight), c.delayed+scale(c.delayed)
	}
	return c.census, nil
}

// indexedPages lists up to limit pages with holds, and counts those beyond.
func (c *counting) indexedPages(ctx context.Context, dest *catalog.Record, limit int) (indexed []page.Address, unread int, err error) {
	priorities := activePriorities(dest, c.head)
	found := make([]table.Entries, len(priorities)+1)
	err = fan.Each(ctx, len(found), func(i int) (err error) {
		if i < len(priorities) {
			found[i], err = table.FirstEntries(ctx, c.table, table.Span{Partition: c.head.Epoch.DuePartition(priorities[i])}, max(limit*entriesPerPage/len(priorities), limit+1))
			return err
		}
		found[i].Entries, err = c.lastFinished(ctx, dest)
		return err
	})
	seen := map[page.Address]bool{}
	for _, entries := range found[:len(priorities)] {
		c.exact = c.exact && entries.Next.IsZero()
		for _, address := range page.Addresses(entries.Entries) {
			if root := address.Root(); !seen[root] {
				seen[root], indexed = true, append(indexed, root)
			}
		}
	}
	if unread = max(len(indexed)-limit, 0); unread > 0 {
		// An even sample, since the index has the due ones first.
		sample := make([]page.Address, limit)
		for i := range sample {
			sample[i] = indexed[i*len(indexed)/limit]
		}
		indexed, c.exact = sample, false
	}
	return append(indexed, page.Addresses(found[len(priorities)].Entries)...), unread, err
}

// lastFinished finds the finished pages that were used last, which may know of the last ack.
func (c *counting) lastFinished(ctx context.Context, dest *catalog.Record) (entries []table.Cursor, err error) {
	var partitions []string
	if hasUnerased(dest, c.head) {
		partitions = append(partitions, c.head.Epoch.RetiredPartition())
	}
	if hasKeyed(dest, c.head) {
		partitions = append(partitions, c.head.Epoch.IdlePartition())
	}
	for _, partition := range partitions {
		found, err := table.FirstEntries(ctx, c.table, table.Span{Partition: partition, Descending: true}, 2)
		if entries = append(entries, found.Entries...); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func hasKeyed(dest *catalog.Record, head page.Head) bool { return dest.Ordered || head.HasKeyedLanes() }

// hasUnerased reports whether there may be retired pages.
func hasUnerased(dest *catalog.Record, head page.Head) bool {
	for _, state := range head.Lanes {
		if state.Kept < state.Tail.Number {
			return true
		}
	}
	return hasKeyed(dest, head)
}

// endPages lists the pages around each lane's front and tail.
func (c *counting) endPages() []page.Address {
	var addresses []page.Address
	for _, lane := range c.head.SortedLanes() {
		state, end := c.head.Lanes[lane], c.head.Lanes[lane].Tail.End()
		from := max(state.Kept, end-2)
		if lane.Kind == page.Delayed {
			from = max(min(state.First, from), end-recentPages)
		}
		addresses = append(addresses, page.Run(c.head.Address(lane, from), end)...)
		if lane.Kind == page.Ready {
			addresses = append(addresses, page.Run(c.head.Address(lane, max(state.First, state.Front-recentPages)), min(state.Front+2, end))...)
		}
	}
	return addresses
}

func (c *counting) load(ctx context.Context, addresses []page.Address) error {
	var missing []page.Address
	for _, address := range addresses {
		if _, known := c.trees[address]; !known {
			c.trees[address], missing = nil, append(missing, address)
		}
	}
	trees, err := c.pages.ReadTrees(ctx, missing)
	for i, tree := range trees {
		c.trees[missing[i]] = tree
	}
	return err
}

func (c *counting) root(address page.Address) *page.Page {
	if tree := c.trees[address]; len(tree) > 0 {
		return tree[0]
	}
	return nil
}

// countLane adds a lane's length and the messages that wait for their first lease.
func (c *counting) countLane(ctx context.Context, lane page.Lane, limit int) error {
	state := c.head.Lanes[lane]
	total := state.Tail.Total(c.root(c.head.Address(lane, state.Tail.Number)))
	if lane.Kind == page.Dropped {
		c.dropped += total
		return nil
	}
	if c.published += total; lane.Kind != page.Ready {
		return nil
	}
	for at := c.head.Address(lane, state.Front); at.Number < state.Tail.End(); at.Number++ {
		if _, known := c.trees[at]; !known {
			if err := c.load(ctx, page.Run(at, min(max(at.Number+recentPages, min(state.Reach, at.Number+100)), state.Tail.End()))); err != nil {
				return err
			}
		}
		p := c.root(at)
		if p == nil || p.Count == 0 {
			continue
		}
		c.addWaiting(p, p.WaitingCount())
		if p.WaitingCount() > 0 {
			first := p.Next
			if len(p.Skipped) > 0 {
				first = p.Skipped[0]
			}
			c.noteOldest(p, first, p.EntryAt(first).At)
		}
		// Leases go in order, so after this page nothing has been touched.
		untouched := !p.Passed() && at.Number+1 >= state.Reach
		if tooFar := at.Number-state.Front >= int64(limit); untouched || tooFar {
			c.addWaiting(p, int(max(total-p.Base-int64(p.Count), 0)))
			c.exact = c.exact && untouched
			break
		}
	}
	return nil
}

func (c *counting) addWaiting(p *page.Page, n int) {
	c.waiting += int64(n)
	if p.Lane != (page.Lane{Kind: page.Ready}) {
		c.outsidePlainLane += int64(n)
	}
}

func (c *counting) noteOldest(p *page.Page, offset int, since time.Time) {
	if c.oldestIn == nil || since.Before(c.oldest) {
		c.oldest, c.oldestIn, c.oldestAt = since, p, offset
	}
}

func (c *counting) countHolds(tree page.Tree) {
	if len(tree) == 0 || tree[0].Lane.Kind == page.Dropped {
		return
	}
	root := tree[0]
	c.activity = c.activity.Merge(tree.Activity())
	tree.EachHold(func(hold *page.Hold, offsets page.Offsets) {
		n := int64(len(offsets))
		if root.Lane != (page.Lane{Kind: page.Ready}) {
			c.outsidePlainLane += n
		}
		switch stateOf(hold, c.at) {
		case wire.InFlight:
			c.inFlight += n
		case wire.Delayed:
			c.delayed += n
		default:
			c.waiting += n
			// A delay is not time spent waiting.
			since := hold.Due
			if root.Lane.Kind != page.Delayed {
				since = root.EntryAt(offsets[0]).At
			}
			c.noteOldest(root, offsets[0], since)
		}
	})
}

// countPublished adds up the lengths of the lanes that take publishes.
func (e *Engine) countPublished(ctx context.Context, head page.Head) (total int64, err error) {
	var open []page.Address
	for _, lane := range head.SortedLanes() {
		if tail := head.Lanes[lane].Tail; lane.Kind != page.Dropped && tail.Open() {
			open = append(open, head.Address(lane, tail.Number))
		} else if lane.Kind != page.Dropped {
			total += tail.Base
		}
	}
	last, err := e.pages.ReadAll(ctx, open)
	for i, p := range last {
		total += head.Lanes[open[i].Lane].Tail.Total(p)
	}
	return total, err
}
