package page

import (
	"context"
	"time"

	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/table"
)

// MaxTogether is the most segments in one AppendTogether: half a page.
const MaxTogether = slots / 2

// Room is how many single messages fit on the page or, if it is sealed, on the next.
func (p *Page) Room() int {
	if p.Sealed() {
		return slots
	}
	return int(p.item[attrSlots].Int())
}

// Landing finds a segment on a page, which may be nil.
func (p *Page) Landing(ref segment.Ref) (Landing, bool) {
	position, found := p.landing(ref)
	return Landing{Position: position, Page: p}, found
}

// AppendTogether tries one write that commits, in order, segments of one message
// each whose windows all begin at a ready lane's open tail. It returns that page
// and the tail as they then are. Whatever the page lacks still needs an Append.
func (s *Store) AppendTogether(ctx context.Context, head Head, lane Lane, tail Tail, refs []segment.Ref, at time.Time) (*Page, Tail, error) {
	count := int64(len(refs))
	var update table.Update
	update.If(
		table.Equal(attrNonce, table.Int(tail.nonce)),
		table.AtLeast(attrSlots, table.Int(count)),
		table.AtMost(attrCount, table.Int(fullCount-count)),
	)
	for i, ref := range refs {
		update.If(table.Absent(entryName(ref)))
		update.Do(table.Sum(entryName(ref), attrCount, packEntry(ref, at, tail.born)+int64(i)))
	}
	update.Do(table.Sum(attrCount, attrCount, count), table.Sum(attrSlots, attrSlots, -count), stamp(attrPublishedAt, s.clock.Now(), tail.born))
	result, err := s.update(ctx, head.Address(lane, tail.Number), update)
	if err != nil {
		return nil, tail, err
	}
	return result.now, s.turnIfFilled(ctx, head, lane, tail, result), nil
}
