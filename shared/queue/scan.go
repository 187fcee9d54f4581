package queue

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/table"
)

// scanCursor is a place among a destination's pages: first the lanes in its
// head, by priority, and then the keyed pages in the index.
type scanCursor struct {
	// Epoch is the prefix of the pages' names. After a purge the scan is over.
	Epoch string `json:"e"`
	// Stage is 0 in the lanes, and counts the index partitions after that.
	Stage int          `json:"s,omitzero"`
	After table.Cursor `json:"a,omitzero"`
	// At is the id of the next message, if the place is within a page or a lane.
	At string `json:"m,omitempty"`
	// Began is when the first stretch was asked for.
	Began time.Time `json:"t,omitzero"`
}

// scope says which pages a scan visits.
type scope struct {
	// finished includes the retired pages that are not yet erased.
	finished bool
	// since lets a scan skip pages that hold only what was published before it.
	since time.Time
}

var unfinishedPages = scope{}

// visitor looks at the first of the pages from an offset on, and returns the offset
// to stop at, or wholePage. The others are those that it will be given next.
type visitor func(trees []page.Tree, from int) (int, error)

const (
	wholePage = math.MaxInt
	// scanPages bounds one stretch.
	scanPages = 400
)

func parseScanCursor(text string, now time.Time) (scanCursor, error) {
	cursor := scanCursor{Began: now}
	if text == "" {
		return cursor, nil
	}
	if err := decodeCursor(text, &cursor); err != nil || cursor.Epoch == "" || cursor.Stage < 0 {
		return cursor, errBadCursor
	}
	cursor.After = checkedIndexCursor(cursor.After)
	return cursor, nil
}

func (c *scanCursor) String() string {
	if c == nil {
		return ""
	}
	return encodeCursor(*c)
}

type scanning struct {
	*Engine
	head    page.Head
	cursor  scanCursor
	scope   scope
	visit   visitor
	visited int
}

// scan visits a stretch of a destination's pages, and returns where to go on, or nil at the end.
func (e *Engine) scan(ctx context.Context, dest *catalog.Record, from scanCursor, within scope, visit visitor) (*scanCursor, error) {
	epoch := dest.Head.Epoch
	if from.Epoch != "" && from.Epoch != epoch.Prefix() {
		return nil, nil
	}
	from.Epoch = epoch.Prefix()
	s := scanning{Engine: e, head: dest.Head, cursor: from, scope: within, visit: visit}
	var partitions []string
	if hasKeyed(dest, dest.Head) {
		partitions = []string{epoch.DuePartition(0)}
		if within.finished {
			partitions = []string{epoch.RetiredPartition(), epoch.IdlePartition(), epoch.DuePartition(0)}
		}
	}
	for ; s.cursor.Stage <= len(partitions); s.cursor.Stage, s.cursor.At, s.cursor.After = s.cursor.Stage+1, "", (table.Cursor{}) {
		var stopped bool
		var err error
		if s.cursor.Stage == 0 {
			stopped, err = s.lanes(ctx)
		} else {
			stopped, err = s.keyed(ctx, partitions[s.cursor.Stage-1])
		}
		if err != nil || stopped {
			return &s.cursor, err
		}
	}
	return nil, nil
}

func (s *scanning) lanes(ctx context.Context) (stopped bool, err error) {
	resume, resuming := page.ParsePosition(s.cursor.At)
	for _, lane := range s.head.SortedLanes() {
		if lane.IsTally() || resuming && page.CompareLanes(lane, resume.Page.Lane) < 0 {
			continue
		}
		state := s.head.Lanes[lane]
		first := state.First
		if s.scope.finished {
			first = state.Kept
		}
		if resuming && lane == resume.Page.Lane {
			first = max(first, resume.Page.Number)
		} else if first, err = s.seek(ctx, lane, first); err != nil {
			return false, err
		}
		for ahead := int64(2); first < state.Tail.End(); first, ahead = first+ahead, min(2*ahead, 64) {
			if _, stopped, err := s.pagesAt(ctx, page.Run(s.head.Address(lane, first), min(first+ahead, state.Tail.End()))); err != nil || stopped {
				return stopped, err
			}
		}
	}
	return false, nil
}

// seek finds, by halving, a page that is not after the first one to matter.
func (s *scanning) seek(ctx context.Context, lane page.Lane, low int64) (int64, error) {
	for high := s.head.Lanes[lane].Tail.End(); !s.scope.since.IsZero() && high-low > 8; {
		middle := low + (high-low)/2
		p, err := s.pages.Read(ctx, s.head.Address(lane, middle))
		if err != nil {
			return low, err
		}
		// The margin is for the clocks of other publishers.
		if p != nil && p.Born.Add(publishLimit).Before(s.scope.since) {
			low = middle
		} else {
			high = middle
		}
	}
	return low, nil
}

// pagesAt visits pages in order, and says at which of them it stopped.
func (s *scanning) pagesAt(ctx context.Context, addresses []page.Address) (int, bool, error) {
	trees, err := s.pages.ReadTrees(ctx, addresses)
	if err != nil {
		return 0, false, err
	}
	resume, _ := page.ParsePosition(s.cursor.At)
	coming := slices.DeleteFunc(slices.Clone(trees), func(tree page.Tree) bool { return len(tree) == 0 })
	for i, tree := range trees {
		at := page.Position{Page: addresses[i]}
		if at.Page == resume.Page {
			at.Offset = resume.Offset
		}
		if s.visited++; s.visited <= scanPages {
			if len(tree) == 0 {
				continue
			}
			if at.Offset, err = s.visit(coming, at.Offset); err != nil {
				return i, false, err
			}
			coming = coming[1:]
		}
		if at.Offset != wholePage {
			s.cursor.At = at.String()
			return i, true, nil
		}
	}
	return 0, false, nil
}

func (s *scanning) keyed(ctx context.Context, partition string) (bool, error) {
	for {
		found, err := table.FirstEntries(ctx, s.table, table.Span{Partition: partition, After: s.cursor.After}, 64)
		if err != nil {
			return false, err
		}
		var addresses []page.Address
		var before []table.Cursor
		for _, entry := range found.Entries {
			if address, _ := page.AddressOf(entry.Key); address.Lane.Kind == page.Keyed {
				addresses, before = append(addresses, address), append(before, s.cursor.After)
			}
			s.cursor.After = entry
		}
		i, stopped, err := s.pagesAt(ctx, addresses)
		if stopped {
			s.cursor.After = before[i]
		}
		if err != nil || stopped || found.Next.IsZero() {
			return stopped, err
		}
	}
}
