package page

import (
	"strconv"
	"time"

	"github.com/sluice/sluice/shared/table"
)

// A page is in at most one index partition at a time. The index lags, so it
// only says where to look.

// DuePartition lists the pages and sheets with holds at a priority, each by a
// lower bound on when one falls due. Keyed lanes are at priority 0.
func (e Epoch) DuePartition(priority uint8) string {
	return "d:" + e.Prefix() + strconv.Itoa(int(priority))
}

// IdlePartition lists the last pages of keyed lanes that have nothing unfinished, by since when.
func (e Epoch) IdlePartition() string { return "i:" + e.Prefix() }

// RetiredPartition lists the pages that can never change again, by their last use.
func (e Epoch) RetiredPartition() string { return "f:" + e.Prefix() }

// never sorts after every time. It marks a keyed page that waits for the one before it.
const never = "~"

// entry is an item's place in the index; the zero value is none.
type entry struct{ partition, sortKey string }

func (e entry) actions() []table.Action {
	if e == (entry{}) {
		return []table.Action{table.Remove(table.AttrIndexPK), table.Remove(table.AttrIndexSK)}
	}
	return []table.Action{
		table.Set(table.AttrIndexPK, table.String(e.partition)),
		table.Set(table.AttrIndexSK, table.String(e.sortKey)),
	}
}

func (p *Page) entry() entry {
	return entry{p.item[table.AttrIndexPK].Text(), p.item[table.AttrIndexSK].Text()}
}

func (a Address) dueEntry(sortKey string) entry {
	return entry{a.Epoch.DuePartition(a.Lane.Priority), sortKey}
}

// numbered keeps the pages of one key in order where their times tie.
func (a Address) numbered(sortKey string) string {
	if a.Lane.Kind != Keyed {
		return sortKey
	}
	return sortKey + base36(a.Number)
}

// BoundPassed reports whether the page's index entry says that it may have something due.
func (p *Page) BoundPassed(now time.Time) bool {
	current := p.entry()
	return current.partition == p.Epoch.DuePartition(p.Lane.Priority) && current.sortKey <= table.TimeKey(now)
}

// wantedEntry is the tightest true entry for a page that is not retired.
func (p *Page) wantedEntry(now time.Time) entry {
	if due, ok := p.nextDue(); ok {
		return p.dueEntry(table.TimeKey(due))
	}
	switch {
	case p.Lane.Kind != Keyed:
		return entry{}
	case p.Gated:
		return p.dueEntry(p.numbered(never))
	case p.Sealed():
		// It stays due until it has opened the next page and retired.
		return p.dueEntry(table.TimeKey(now))
	case p.entry().partition == p.Epoch.IdlePartition():
		return p.entry()
	}
	return entry{p.Epoch.IdlePartition(), table.TimeKey(now)}
}

// nextDue is the earliest time at which there is something to do.
func (p *Page) nextDue() (due time.Time, found bool) {
	consider := func(t time.Time) {
		if !found || t.Before(due) {
			due, found = t, true
		}
	}
	for _, hold := range p.AllHolds() {
		if p.Lane.Kind != Keyed || hold.State == Moving {
			consider(hold.Due)
		}
	}
	if first, ok := p.FirstInLine(); ok && !p.Gated {
		opens := first.Due
		for _, hold := range p.Holds {
			if hold.State == Leased && hold.Due.After(opens) {
				opens = hold.Due
			}
		}
		consider(opens)
	}
	return due, found
}

// keepBound makes sure that the index entry is no later than a new hold's due
// time, without touching the index if it can. Its conditions fail if a sweeper
// has raised the bound meanwhile, or another writer has set a lower one.
func (p *Page) keepBound(update *table.Update, due, now time.Time) {
	current, wanted := p.entry(), p.dueEntry(table.TimeKey(due))
	inPartition := table.Equal(table.AttrIndexPK, table.String(wanted.partition))
	if current.partition == wanted.partition && current.sortKey <= wanted.sortKey {
		update.If(inPartition, table.AtMost(table.AttrIndexSK, table.String(wanted.sortKey)))
		return
	}
	// Consumers that reach a new page together agree on a rounded bound, and so do not conflict.
	if due.Sub(now) > 2*time.Second {
		wanted.sortKey = table.TimeKey(due.Truncate(time.Second))
	}
	update.Do(wanted.actions()...)
	update.If(table.Any(
		table.Absent(table.AttrIndexSK),
		table.AtLeast(table.AttrIndexSK, table.String(wanted.sortKey)),
		table.Equal(table.AttrIndexPK, table.String(p.Epoch.IdlePartition())),
	))
}

// placeExactly adds to an update the index entry that its result calls for. The
// revision guards against raising the bound over a hold added meanwhile.
func (p *Page) placeExactly(update *table.Update, now time.Time) error {
	after, err := Decode(p.Address, update.Apply(p.item))
	if err != nil {
		return err
	}
	if wanted := after.wantedEntry(now); wanted != p.entry() {
		update.Do(wanted.actions()...)
	}
	update.If(table.Equal(attrRevision, p.item[attrRevision]))
	return nil
}
