package page

import (
	"context"

	"github.com/sluice/sluice/shared/segment"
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

// AppendTogether tries one write that commits a's segment and then more, all of
// one message each and with windows that begin at the open tail. a's Delays cover
// them all. It returns that page and the tail as they then are. Whatever the page
// lacks still needs an Append.
func (s *Store) AppendTogether(ctx context.Context, head Head, tail Tail, a Append, more []segment.Ref) (_ *Page, _ Tail, err error) {
	w := walk{store: s, head: head, tail: tail, Append: a, more: more}
	if len(a.Delays) > 0 {
		if w.seen, err = s.Read(ctx, a.Window); err != nil || !tail.Is(w.seen) || w.seen.Sealed() || w.seen.Room() <= len(more) {
			return w.seen, tail, err
		}
	}
	p, err := w.write(ctx, a.Window)
	return p, w.tail, err
}
