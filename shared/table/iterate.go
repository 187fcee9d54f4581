package table

import (
	"context"
	"iter"
)

// EachRow yields every row of a span, following cursors. Span.Limit sizes each call.
func EachRow(ctx context.Context, t Table, span Span) iter.Seq2[Row, error] {
	return follow(span, func(span Span) ([]Row, Cursor, error) {
		reply, err := t.Query(ctx, span)
		return reply.Rows, reply.Next, err
	})
}

// EachEntry yields every index entry of a span, following cursors. Span.Limit sizes each call.
func EachEntry(ctx context.Context, t Table, span Span) iter.Seq2[Cursor, error] {
	return follow(span, func(span Span) ([]Cursor, Cursor, error) {
		reply, err := t.QueryIndex(ctx, span)
		return reply.Entries, reply.Next, err
	})
}

// FirstEntries reads up to limit index entries, however short the replies are.
// Next is set if there may be more.
func FirstEntries(ctx context.Context, t Table, span Span, limit int) (Entries, error) {
	var found Entries
	for {
		span.Limit = limit - len(found.Entries)
		reply, err := t.QueryIndex(ctx, span)
		if err != nil {
			return Entries{}, err
		}
		found = Entries{Entries: append(found.Entries, reply.Entries...), Next: reply.Next}
		if reply.Next.IsZero() || len(found.Entries) >= limit {
			return found, nil
		}
		span.After = reply.Next
	}
}

func follow[T any](first Span, read func(Span) ([]T, Cursor, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for span := first; ; {
			elements, next, err := read(span)
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, element := range elements {
				if !yield(element, nil) {
					return
				}
			}
			if next.IsZero() {
				return
			}
			span.After = next
		}
	}
}

// GetAll reads any number of keys with the cheapest call: none, Get or BatchGet.
func GetAll(ctx context.Context, t Table, keys []Key, consistency Consistency) ([]Item, error) {
	switch len(keys) {
	case 0:
		return nil, nil
	case 1:
		item, err := t.Get(ctx, keys[0], consistency)
		return []Item{item}, err
	}
	return t.BatchGet(ctx, keys, consistency)
}

// DecodeAll reads strongly the items that names lead to, and decodes each. decode gets nil for a missing one.
func DecodeAll[Name interface{ Key() Key }, T any](ctx context.Context, t Table, names []Name, decode func(Name, Item) (T, error)) ([]T, error) {
	keys := make([]Key, len(names))
	for i, name := range names {
		keys[i] = name.Key()
	}
	items, err := GetAll(ctx, t, keys, Strong)
	if err != nil {
		return nil, err
	}
	decoded := make([]T, len(names))
	for i, item := range items {
		if decoded[i], err = decode(names[i], item); err != nil {
			return nil, err
		}
	}
	return decoded, nil
}
