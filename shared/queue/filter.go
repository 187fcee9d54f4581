package queue

import (
	"maps"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/rule"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/table"
)

// One attempt of a filtered lease does filterBudget units of work. A message is
// one unit, more if it is large or the expression loops over it, and a page
// stands for its two table calls.
const (
	filterBudget       = 50_000
	filterPageCost     = 200
	filterBytesPerUnit = 2048
)

// workOn is the units that a message has cost, once its expressions have run.
func workOn(stored *segment.Message, subject *rule.Subject) int {
	return 1 + stored.Size()/filterBytesPerUnit + subject.Work()
}

// filterCursor is how far a filter has looked. Messages never change and never
// go back to waiting, so what it has ruled out stays ruled out. The zero value,
// for a lease without a filter, remembers nothing.
type filterCursor struct {
	// Filter is a hash of the expression.
	Filter string `json:"f"`
	// Fresh has, by lane, the id of the first waiting message not ruled out.
	Fresh map[string]string `json:"w,omitempty"`
	// Due has, by index partition, where the last look at due holds stopped.
	Due map[string]table.Cursor `json:"d,omitempty"`
}

func (l *leasing) filterName(ref catalog.Ref) string {
	return string(segment.Derive(ref.String(), l.request.Filter))
}

func (l *leasing) loadCursor(ref catalog.Ref) error {
	if l.filter == nil {
		if l.request.Cursor != "" {
			return problem.New(problem.InvalidCursor, "cursor goes with the filter that it came from, and this lease has none").At("cursor")
		}
		return nil
	}
	name := l.filterName(ref)
	start, _ := l.hints.filters.Get(name)
	if l.request.Cursor != "" {
		start = filterCursor{}
		if err := decodeCursor(l.request.Cursor, &start); err != nil {
			return err
		}
		if start.Filter != name {
			return problem.New(problem.InvalidCursor, "cursor came from another filter or queue; leave it out to start again").At("cursor")
		}
	}
	l.cursor = filterCursor{name, map[string]string{}, map[string]table.Cursor{}}
	maps.Copy(l.cursor.Fresh, start.Fresh)
	maps.Copy(l.cursor.Due, start.Due)
	return nil
}

func (l *leasing) saveCursor(ref catalog.Ref) string {
	if l.filter == nil {
		return ""
	}
	// A caller's cursor could be made up, so it must not steer other callers.
	if l.request.Cursor == "" {
		l.hints.filters.Add(l.filterName(ref), l.cursor)
	}
	if !l.unexamined {
		return ""
	}
	return encodeCursor(l.cursor)
}

// laneName leaves out the generation, so that a purge replaces a lane's place instead of adding one.
func laneName(at page.Address) string {
	at.Epoch.Generation = 0
	return at.At(0).String()
}

// freshFrom returns where to start in a lane whose front is given.
func (c filterCursor) freshFrom(front page.Address) page.Position {
	if at, ok := page.ParsePosition(c.Fresh[laneName(front)]); ok && at.Page.At(front.Number) == front && at.Page.Number >= front.Number {
		return at
	}
	return page.Position{Page: front}
}

func (c filterCursor) setFresh(at page.Position) {
	if c.Fresh != nil {
		c.Fresh[laneName(at.Page)] = at.String()
	}
}

func (c filterCursor) dueAfter(head page.Head, priority uint8) table.Cursor {
	if c.Due == nil {
		return table.Cursor{}
	}
	return checkedIndexCursor(c.Due[head.Epoch.DuePartition(priority)])
}

func (c filterCursor) setDue(head page.Head, priority uint8, after table.Cursor) {
	if partition := head.Epoch.DuePartition(priority); after.IsZero() {
		delete(c.Due, partition)
	} else if c.Due != nil {
		c.Due[partition] = after
	}
}
