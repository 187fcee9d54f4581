package page

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/shared/compact"
	"github.com/sluice/sluice/shared/table"
)

// Fixed attributes are in lower case. The others start with a capital that says what they are.
const (
	attrNonce       = "n"
	attrBase        = "b"
	attrBorn        = "t"
	attrSlots       = "s"
	attrCount       = "c"
	attrNext        = "x"
	attrSkipped     = "k"
	attrRevision    = "r"
	attrSheets      = "h"
	attrOutbox      = "o"
	attrBarrier     = "w"
	attrGated       = "g"
	attrDropped     = "d"
	attrPublishedAt = "p"
	attrLeasedAt    = "l"
	attrConsumedAt  = "a"
	attrConsumed    = "e"

	segmentPrefix = 'S'
)

const (
	// slots keeps a page of single messages, with a dozen leases on it, within one write unit.
	slots = 26
	// fullCount seals a page of large batches.
	fullCount = 4800
)

// Page is a page or a sheet as it was read. It is immutable.
type Page struct {
	Address
	// Base counts the messages on the lane's earlier pages.
	Base int64
	Born time.Time
	// Offsets from Next up to Count wait for their first lease, as do the Skipped.
	Count, Next int
	Skipped     Offsets
	// Holds are in order of their first offset.
	Holds []Hold
	// Sheets counts the sheets directly under this one.
	Sheets int
	// A Barrier page has one message, which waits for every earlier page.
	Barrier bool
	// A Gated page waits for the one before it in a keyed lane.
	Gated bool

	// outbox holds are on their way to the newest sheet.
	outbox []Hold
	// spent holds have no offsets left.
	spent   []Hold
	item    table.Item
	entries func() []Entry
}

// Decode interprets an item that was read by its address's key. A missing item gives nil.
func Decode(address Address, item table.Item) (*Page, error) {
	if item == nil {
		return nil, nil
	}
	p := &Page{
		Address: address, item: item,
		Base: item[attrBase].Int(), Born: compact.FromMillis(item[attrBorn].Int()),
		Count: int(item[attrCount].Int()), Next: int(item[attrNext].Int()), Sheets: int(item[attrSheets].Int()),
		Barrier: item[attrBarrier].Exists(), Gated: item[attrGated].Exists(),
	}
	p.entries = sync.OnceValue(p.decodeEntries)
	if err := p.decodeState(); err != nil {
		return nil, fmt.Errorf("page %s: %w", address, err)
	}
	return p, nil
}

func (p *Page) decodeState() error {
	if p.Next < 0 || p.Next > p.Count || p.Count > OffsetLimit {
		return compact.ErrMalformed
	}
	names := p.names(make([]string, 0, 2*crowd), leasePrefix, delayPrefix, holdPrefix)
	p.Holds = slices.Grow(p.Holds, len(names))
	for _, name := range names {
		hold, err := decodeHold(name, p.item, p.Born)
		switch {
		case err != nil:
			return err
		case len(hold.Offsets) == 0:
			p.spent = append(p.spent, hold)
		default:
			p.Holds = append(p.Holds, hold)
		}
	}
	slices.SortFunc(p.Holds, func(a, b Hold) int { return cmp.Compare(a.Offsets[0], b.Offsets[0]) })
	skipped := compact.NewReader(p.item[attrSkipped].Bytes())
	if skipped.More() {
		p.Skipped = decodeOffsets(skipped)
	}
	outbox := compact.NewReader(p.item[attrOutbox].Bytes())
	for outbox.More() {
		hold := Hold{ID: Token(outbox.Int())}
		hold.decode(outbox)
		p.outbox = append(p.outbox, hold)
	}
	return cmp.Or(skipped.Close(), outbox.Close())
}

// names appends those of the page's attributes that start with one of the prefixes.
func (p *Page) names(names []string, prefixes ...byte) []string {
	for name := range p.item {
		if name != "" && slices.Contains(prefixes, name[0]) {
			names = append(names, name)
		}
	}
	return names
}

// Sealed reports whether the page takes no more appends. That is final.
func (p *Page) Sealed() bool { return p.item[attrSlots].Int() <= 0 || p.Count >= fullCount }

// Barren reports whether a page, which may be nil, cannot have sheets. Under a
// missing one, or a stray in its place, a sheet is a late copy of finished holds.
func (p *Page) Barren() bool { return p == nil || p.Count == 0 }

// Over reports whether a page, which may be nil, is Barren or Retired. Only a late copy could show holds under it.
func (p *Page) Over() bool { return p.Barren() || p.Retired() }

// Retired reports whether the page and its sheets are finished for good.
func (p *Page) Retired() bool { return p.entry().partition == p.Epoch.RetiredPartition() }

// WaitingCount is how many messages have had no first lease.
func (p *Page) WaitingCount() int { return len(p.Skipped) + p.Count - p.Next }

// Waiting returns the offsets that have had no first lease.
func (p *Page) Waiting() Offsets { return slices.Concat(p.Skipped, Span(p.Next, p.Count)) }

// AllHolds includes those on their way to a sheet, which cannot be changed here.
func (p *Page) AllHolds() []Hold {
	if len(p.outbox) == 0 {
		return p.Holds
	}
	return slices.Concat(p.Holds, p.outbox)
}

// Empty reports whether nothing is unfinished on this item; its sheets may differ.
func (p *Page) Empty() bool { return p.WaitingCount() == 0 && len(p.Holds) == 0 && len(p.outbox) == 0 }

// Passed reports whether a lease need never stop at this page again for a first delivery.
func (p *Page) Passed() bool { return p.Sealed() && p.WaitingCount() == 0 && (!p.Barrier || p.Empty()) }

// Hold finds a hold by its ID.
func (p *Page) Hold(id Token) (*Hold, bool) {
	for i := range p.Holds {
		if p.Holds[i].ID == id {
			return &p.Holds[i], true
		}
	}
	return nil, false
}

// HoldAt finds the hold on an offset, on this item alone.
func (p *Page) HoldAt(offset int) (*Hold, bool) {
	i := slices.IndexFunc(p.Holds, func(h Hold) bool { return h.Offsets.Has(offset) })
	if i < 0 {
		return nil, false
	}
	return &p.Holds[i], true
}

// FirstInLine returns, on a keyed page, the hold of the key's oldest unfinished message.
func (p *Page) FirstInLine() (*Hold, bool) {
	if p.Lane.Kind == Keyed {
		for i := range p.Holds {
			if p.Holds[i].State != Moving {
				return &p.Holds[i], true
			}
		}
	}
	return nil, false
}
