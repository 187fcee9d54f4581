package bolt

import (
	"encoding/binary"
	"errors"

	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/internal/ordered"
)

var errDamaged = errors.New("bolt: a stored item is damaged")

// The first byte of a stored value.
const (
	tagDeleted byte = iota
	tagItem
	tagBlob
)

func appendField[T string | []byte](out []byte, field T) []byte {
	return append(binary.AppendVarint(out, int64(len(field))), field...)
}

func appendItem(out []byte, item table.Item) []byte {
	if item == nil {
		return append(out, tagDeleted)
	}
	out = binary.AppendVarint(append(out, tagItem), int64(len(item)))
	for name, value := range item {
		out = append(appendField(out, name), byte(value.Kind()))
		switch value.Kind() {
		case table.KindInt:
			out = binary.AppendVarint(out, value.Int())
		case table.KindString:
			out = appendField(out, value.Text())
		case table.KindBytes:
			out = appendField(out, value.Bytes())
		case table.KindIntSet:
			out = binary.AppendVarint(out, int64(len(value.IntSet())))
			for _, member := range value.IntSet() {
				out = binary.AppendVarint(out, member)
			}
		}
	}
	return out
}

func appendEntries(out []byte, entries []ordered.Entry) []byte {
	for _, entry := range entries {
		out = appendItem(appendField(out, entry.Key), entry.Item)
	}
	return out
}

// decoder reads what the append functions wrote. Its results share its bytes.
// After damage it returns zero values, and err is set.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) fail() { d.rest, d.err = nil, errDamaged }

func (d *decoder) tag() byte {
	if len(d.rest) == 0 {
		d.fail()
		return 0
	}
	tag := d.rest[0]
	d.rest = d.rest[1:]
	return tag
}

func (d *decoder) number() int64 {
	n, size := binary.Varint(d.rest)
	if size <= 0 {
		d.fail()
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

// count reads how many things follow, each of at least one byte.
func (d *decoder) count() int {
	n := d.number()
	if n < 0 || n > int64(len(d.rest)) {
		d.fail()
		return 0
	}
	return int(n)
}

func (d *decoder) field() []byte {
	size := d.count()
	field := d.rest[:size:size]
	d.rest = d.rest[size:]
	return field
}

func (d *decoder) item() table.Item {
	if d.tag() != tagItem {
		return nil
	}
	count := d.count()
	item := make(table.Item, count)
	for range count {
		name := string(d.field())
		item[name] = d.value()
	}
	return item
}

func (d *decoder) value() table.Value {
	switch table.Kind(d.tag()) {
	case table.KindInt:
		return table.Int(d.number())
	case table.KindString:
		return table.String(string(d.field()))
	case table.KindBytes:
		return table.Bytes(d.field())
	case table.KindIntSet:
		members := make([]int64, d.count())
		for i := range members {
			members[i] = d.number()
		}
		return table.IntSet(members...)
	}
	d.fail()
	return table.Value{}
}
