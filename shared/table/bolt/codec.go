package bolt

import (
	"errors"

	"github.com/sluice/sluice/shared/compact"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/internal/ordered"
)

var errDamaged = errors.New("bolt: a stored item is damaged")

// The first byte of a stored value.
const (
	tagDeleted = iota
	tagItem
	tagBlob
)

func appendItem(w compact.Writer, item table.Item) compact.Writer {
	if item == nil {
		return append(w, tagDeleted)
	}
	w.Int(tagItem)
	w.Int(int64(len(item)))
	for name, value := range item {
		w.Text(name)
		w.Int(int64(value.Kind()))
		switch value.Kind() {
		case table.KindInt:
			w.Int(value.Int())
		case table.KindString:
			w.Text(value.Text())
		case table.KindBytes:
			w.Bytes(value.Bytes())
		case table.KindIntSet:
			w.Int(int64(len(value.IntSet())))
			for _, member := range value.IntSet() {
				w.Int(member)
			}
		}
	}
	return w
}

func appendEntries(w compact.Writer, entries []ordered.Entry) compact.Writer {
	for _, entry := range entries {
		w.Text(entry.Key)
		w = appendItem(w, entry.Item)
	}
	return w
}

// readItem returns an item that shares the reader's bytes.
func readItem(r *compact.Reader) table.Item {
	if r.Int() != tagItem {
		return nil
	}
	count := r.Count()
	item := make(table.Item, count)
	for range count {
		name := r.Text()
		item[name] = readValue(r)
	}
	return item
}

func readValue(r *compact.Reader) table.Value {
	switch table.Kind(r.Int()) {
	case table.KindInt:
		return table.Int(r.Int())
	case table.KindString:
		return table.String(r.Text())
	case table.KindBytes:
		return table.Bytes(r.Bytes())
	case table.KindIntSet:
		members := make([]int64, r.Count())
		for i := range members {
			members[i] = r.Int()
		}
		return table.IntSet(members...)
	}
	r.Fail()
	return table.Value{}
}
