package page

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/sluice/sluice/shared/segment"
)

// Entry is a segment's place on a page.
type Entry struct {
	segment.Ref
	Start int
	// At is when it was published, up to a second early.
	At time.Time
}

// An entry is one number: start, count, seconds since the page's birth, traits.
const ageBits = 26

func packEntry(ref segment.Ref, at, born time.Time) int64 {
	age := min(max(int64(at.Sub(born.Truncate(time.Second))/time.Second), 0), 1<<ageBits-1)
	return int64(ref.Count)<<offsetBits | (age|ref.Traits()<<ageBits)<<(offsetBits+countBits)
}

func entryName(ref segment.Ref) string { return string(segmentPrefix) + ref.Name() }

func (p *Page) decodeEntries() []Entry {
	names, born := p.names(make([]string, 0, slots), segmentPrefix), p.Born.Truncate(time.Second)
	entries := make([]Entry, 0, len(names))
	for _, name := range names {
		packed := Packed(p.item[name].Int())
		if ref, ok := segment.ParseName(name[1:], segment.ShapeOf(packed.Count(), packed.rest()>>ageBits)); ok {
			age := time.Duration(packed.rest()&(1<<ageBits-1)) * time.Second
			entries = append(entries, Entry{ref, packed.Start(), born.Add(age)})
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Start, b.Start) })
	return entries
}

// Entries returns the page's segments in order. A sheet has none.
func (p *Page) Entries() []Entry { return p.entries() }

// EntryAt returns the segment that covers an offset, or the zero Entry.
func (p *Page) EntryAt(offset int) Entry {
	entries := p.Entries()
	i := sort.Search(len(entries), func(i int) bool { return entries[i].Start+entries[i].Count > offset })
	if i == len(entries) || entries[i].Start > offset {
		return Entry{}
	}
	return entries[i]
}

// landing finds a segment on a page, which may be nil.
func (p *Page) landing(ref segment.Ref) (Position, bool) {
	if p == nil {
		return Position{}, false
	}
	value := p.item[entryName(ref)]
	return Position{p.Address, Packed(value.Int()).Start()}, value.Exists()
}

// Landing finds a segment on a page, which may be nil.
func (p *Page) Landing(ref segment.Ref) (Landing, bool) {
	position, found := p.landing(ref)
	return Landing{Position: position, Page: p}, found
}
