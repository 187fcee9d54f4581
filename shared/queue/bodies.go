package queue

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/wire"
)

// readBodies returns the messages at offsets of a page, with nil for a damaged one.
func (e *Engine) readBodies(ctx context.Context, dest *catalog.Record, root *page.Page, offsets []int, caching segment.Caching) ([]*segment.Message, error) {
	// Holds that were read later than the page can be on messages that it did not have yet.
	if len(offsets) > 0 && slices.Max(offsets) >= root.Count {
		current, err := e.pages.Read(ctx, root.Address)
		if err != nil {
			return nil, err
		}
		root = cmp.Or(current, root)
	}
	return e.segments.Read(ctx, dest.Family().String(), wantsOf(root, offsets), caching)
}

func wantsOf(root *page.Page, offsets []int) []segment.Want {
	wants := make([]segment.Want, len(offsets))
	var entry page.Entry
	for i, offset := range offsets {
		if offset < entry.Start || offset >= entry.Start+entry.Count {
			entry = root.EntryAt(offset)
		}
		wants[i] = segment.Want{Ref: entry.Ref, Index: offset - entry.Start}
	}
	return wants
}

// bodyReader reads a page's messages a stretch at a time, for a caller that may stop early.
type bodyReader struct {
	engine  *Engine
	dest    *catalog.Record
	root    *page.Page
	offsets []int
	caching segment.Caching
	// ahead is how many to read next time. It doubles.
	ahead  int
	start  int
	loaded []*segment.Message
}

// at returns the message of offsets[i]; i must not go back.
func (r *bodyReader) at(ctx context.Context, i int) (*segment.Message, error) {
	if i >= r.start+len(r.loaded) {
		var err error
		if r.loaded, err = r.engine.readBodies(ctx, r.dest, r.root, r.stretch(i), r.caching); err != nil {
			return nil, err
		}
		r.start, r.ahead = i, min(4*max(r.ahead, 1), page.OffsetLimit)
	}
	return r.loaded[i-r.start], nil
}

// stretch returns as many offsets from the ith on as one read may bring into memory.
func (r *bodyReader) stretch(i int) []int {
	end, weight := i, 0
	for ; end < min(len(r.offsets), i+max(r.ahead, 1)) && weight < segment.MaxBytes; end++ {
		weight += r.root.EntryAt(r.offsets[end]).MaxWeight()
	}
	offsets := r.offsets[i:end]
	if slices.Max(offsets)-slices.Min(offsets) < len(offsets) {
		return offsets
	}
	// Scattered messages bring their parts with them, which can be many times as heavy.
	wants := wantsOf(r.root, offsets)
	budget := max(segment.MaxBytes, segment.PartsWeight(wants[:1]))
	return offsets[:sort.Search(len(wants), func(last int) bool { return segment.PartsWeight(wants[:last+1]) > budget })]
}

func (e *Engine) reportDamage(ctx context.Context, dest *catalog.Record, root *page.Page, offset int) {
	e.log.ErrorContext(ctx, "a stored message is missing or damaged; it stays in the queue until it is deleted",
		"destination", dest.Ref.String(), "id", page.Position{Page: root.Address, Offset: offset}.String())
}

// present turns a stored message into its public shape, less what only its page knows.
func present(m *segment.Message) wire.Message {
	return wire.Message{
		Body: m.Body, Data: m.Data, Attributes: m.Attributes, Key: m.Key, DedupID: m.DedupID, Barrier: m.Barrier,
		PublishedAt: m.PublishedAt, Dead: m.Dead, Extra: m.Extra,
	}
}

// presenter gives the messages of one page their ids and priority.
type presenter struct {
	pageName string
	priority int
}

func presenterOf(root *page.Page) presenter {
	return presenter{root.String(), int(root.Lane.Priority)}
}

func (p presenter) present(m *segment.Message, offset, deliveries int) wire.Message {
	message := present(m)
	message.ID, message.Priority, message.Deliveries = page.MessageID(p.pageName, offset), p.priority, deliveries
	if m.Priority != nil {
		message.Priority = *m.Priority
	}
	return message
}
