package queue

import (
	"context"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/table"
)

// survey is what a lease reads of a queue before it claims anything.
type survey struct {
	dest *catalog.Record
	// pages has nil for one that is erased.
	pages map[page.Address]*page.Page
	// due has the first index entries of each priority that was asked about.
	due map[uint8]table.Entries
}

const (
	// prioritiesAhead is how many priorities are read together.
	prioritiesAhead = 8
	firstDueEntries = 16
)

// survey reads the head and, by the remembered one, the front pages and the index, all at once.
func (l *leasing) survey(ctx context.Context, ref catalog.Ref) (*survey, error) {
	s := &survey{pages: map[page.Address]*page.Page{}, due: map[uint8]table.Entries{}}
	if guess := l.hints.of(ref).last(); guess != nil {
		if err := l.prefetch(ctx, s, guess, activePriorities(guess, guess.Head), true); err != nil {
			return nil, err
		}
		if s.dest.Head.Epoch == guess.Head.Epoch {
			return s, nil
		}
		clear(s.due)
	}
	if s.dest == nil {
		var err error
		if s.dest, err = l.get(ctx, ref); err != nil {
			return nil, err
		}
	}
	return s, l.prefetch(ctx, s, s.dest, activePriorities(s.dest, s.dest.Head), false)
}

func (l *leasing) prefetch(ctx context.Context, s *survey, by *catalog.Record, priorities []uint8, withHead bool) error {
	hint, head := l.hints.of(by.Ref), by.Head
	var fronts []page.Address
	var asking []uint8
	for _, priority := range priorities[:min(len(priorities), prioritiesAhead)] {
		lane := page.Lane{Kind: page.Ready, Priority: priority}
		if front := hint.front(head, lane); by.Active && front < hint.tail(head, lane).End() {
			fronts = append(fronts, head.Address(lane, front))
		}
		if by.Active && !hint.quiet(head, priority, l.at) {
			asking = append(asking, priority)
		}
	}
	answers := make([]table.Entries, len(asking))
	err := fan.Each(ctx, len(asking)+1, func(i int) (err error) {
		if i == len(asking) {
			return l.readFronts(ctx, s, by.Ref, fronts, withHead)
		}
		answers[i], err = l.askIndex(ctx, head, asking[i], l.cursor.dueAfter(head, asking[i]), firstDueEntries)
		return err
	})
	for i, priority := range asking {
		s.due[priority] = answers[i]
	}
	return err
}

func (l *leasing) askIndex(ctx context.Context, head page.Head, priority uint8, after table.Cursor, limit int) (table.Entries, error) {
	// Looking as far ahead as a poll can sleep tells it when to wake.
	span := table.Span{Partition: head.Epoch.DuePartition(priority), To: table.TimeKey(l.at.Add(lastPause + time.Second)), After: after}
	return table.FirstEntries(ctx, l.table, span, limit)
}

func (l *leasing) readFronts(ctx context.Context, s *survey, ref catalog.Ref, fronts []page.Address, withHead bool) error {
	keys := make([]table.Key, len(fronts), len(fronts)+1)
	for i, address := range fronts {
		keys[i] = address.Key()
	}
	if withHead {
		keys = append(keys, ref.Key())
	}
	items, err := table.GetAll(ctx, l.table, keys, table.Strong)
	if err != nil {
		return err
	}
	for i, address := range fronts {
		if s.pages[address], err = page.Decode(address, items[i]); err != nil {
			return err
		}
	}
	if !withHead {
		return nil
	}
	if s.dest, err = catalog.Decode(ref, items[len(fronts)]); err != nil {
		return err
	}
	if !s.dest.Live() {
		l.hints.forget(ref)
		return ref.NotFound()
	}
	l.hints.of(ref).saw(s.dest, l.at)
	return nil
}

// load reads those of the pages that the survey does not have yet.
func (l *leasing) load(ctx context.Context, s *survey, addresses []page.Address) error {
	var missing []page.Address
	for _, address := range addresses {
		if _, known := s.pages[address]; !known {
			missing = append(missing, address)
		}
	}
	pages, err := l.pages.ReadAll(ctx, missing)
	for i, p := range pages {
		s.pages[missing[i]] = p
	}
	return err
}
