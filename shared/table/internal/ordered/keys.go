package ordered

import (
	"strings"

	"github.com/sluice/sluice/shared/table"
)

// A stored key is a list of parts. Each ends in a terminator that sorts below
// any text, so keys sort as their lists do.
const (
	terminator     = "\x00\x01"
	pastTerminator = "\x00\x02"
	escapedZero    = "\x00\xff"
	pastAllText    = "\xff"

	rowSpace   = "r"
	indexSpace = "i"
)

func escape(part string) string { return strings.ReplaceAll(part, "\x00", escapedZero) }

func rowKey(key table.Key) string {
	return rowSpace + escape(key.PK) + terminator + escape(key.SK) + terminator
}

func indexKey(entry table.IndexEntry, key table.Key) string {
	return indexSpace + escape(entry.PK) + terminator + escape(entry.SK) + terminator +
		escape(key.PK) + terminator + escape(key.SK) + terminator
}

// cursorAt reverses rowKey and indexKey.
func cursorAt(stored string) table.Cursor {
	parts := strings.Split(stored[1:], terminator)
	for i, part := range parts {
		parts[i] = strings.ReplaceAll(part, escapedZero, "\x00")
	}
	if stored[:1] == rowSpace {
		return table.Cursor{Key: table.Key{PK: parts[0], SK: parts[1]}}
	}
	return table.Cursor{IndexSK: parts[1], Key: table.Key{PK: parts[2], SK: parts[3]}}
}

func rangeOf(space string, span table.Span) Range {
	partition := space + escape(span.Partition) + terminator
	r := Range{Low: partition + escape(span.From), High: partition + pastAllText, Descending: span.Descending}
	if span.To != "" {
		r.High = partition + escape(span.To) + pastTerminator
	}
	switch {
	case span.After.IsZero():
		return r
	case space == rowSpace:
		return r.Past(rowKey(table.Key{PK: span.Partition, SK: span.After.Key.SK}))
	default:
		return r.Past(indexKey(table.IndexEntry{PK: span.Partition, SK: span.After.IndexSK}, span.After.Key))
	}
}
