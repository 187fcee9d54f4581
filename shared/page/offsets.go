package page

import (
	"slices"

	"github.com/sluice/sluice/shared/compact"
)

// OffsetLimit is above every offset in a page.
const OffsetLimit = 1 << 13

// Offsets are places in a page, ascending and distinct.
type Offsets []int

// Span is the offsets from start up to, but not including, end.
func Span(start, end int) Offsets {
	offsets := make(Offsets, 0, max(end-start, 0))
	for offset := start; offset < end; offset++ {
		offsets = append(offsets, offset)
	}
	return offsets
}

// Sorted makes Offsets of any list, which it takes over.
func Sorted(offsets []int) Offsets {
	slices.Sort(offsets)
	return slices.Compact(offsets)
}

// Has reports whether an offset is among them.
func (o Offsets) Has(offset int) bool {
	_, found := slices.BinarySearch(o, offset)
	return found
}

// Without returns those that are not among others.
func (o Offsets) Without(others Offsets) Offsets {
	if len(others) == 0 {
		return o
	}
	return slices.DeleteFunc(slices.Clone(o), others.Has)
}

func offsetsOf(set []int64) Offsets {
	offsets := make(Offsets, len(set))
	for i, member := range set {
		offsets[i] = int(member)
	}
	return offsets
}

func (o Offsets) members() []int64 {
	set := make([]int64, len(o))
	for i, offset := range o {
		set[i] = int64(offset)
	}
	return set
}

// encode writes a bitmap from the first offset on, which is small however they are scattered.
func (o Offsets) encode(w *compact.Writer) {
	bitmap := make([]byte, (o[len(o)-1]-o[0])/8+1)
	for _, offset := range o {
		bitmap[(offset-o[0])/8] |= 1 << ((offset - o[0]) % 8)
	}
	w.Int(int64(o[0]))
	w.Bytes(bitmap)
}

func decodeOffsets(r *compact.Reader) Offsets {
	first, bitmap := r.UpTo(OffsetLimit-1), r.Bytes()
	if len(bitmap) == 0 || len(bitmap) > OffsetLimit/8 || bitmap[0]&1 == 0 {
		r.Fail()
		return nil
	}
	var offsets Offsets
	for bit := range 8 * len(bitmap) {
		if bitmap[bit/8]&(1<<(bit%8)) != 0 {
			offsets = append(offsets, first+bit)
		}
	}
	return offsets
}
