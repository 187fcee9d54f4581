package table

import "strconv"

const (
	readUnitBytes  = 4096
	writeUnitBytes = 1024
)

// ItemBytes is an item's size as DynamoDB limits and bills it; 0 for a missing one.
func ItemBytes(key Key, item Item) int {
	if item == nil {
		return 0
	}
	size := len(AttrPK) + len(key.PK) + len(AttrSK) + len(key.SK)
	for name, value := range item {
		if value.content == number {
			size += len(name) + numberBytes(value.n)
			continue
		}
		size += len(name) + len(value.Text()) + len(value.Bytes())
		for _, member := range value.IntSet() {
			size += numberBytes(member)
		}
	}
	return size
}

// numberBytes counts an exponent, a sign if negative, and base-100 digits without trailing zeros.
func numberBytes(n int64) int {
	size := 1
	if n < 0 {
		size++
	}
	for n != 0 && n%100 == 0 {
		n /= 100
	}
	for ; n != 0; n /= 100 {
		size++
	}
	return size
}

// IndexEntry is an item's place in the index. The zero value is no place.
type IndexEntry struct{ PK, SK string }

// IndexEntry returns the item's place in the index.
func (item Item) IndexEntry() IndexEntry {
	entry := IndexEntry{PK: item[AttrIndexPK].Text(), SK: item[AttrIndexSK].Text()}
	if entry.PK == "" || entry.SK == "" {
		return IndexEntry{}
	}
	return entry
}

// Bytes is the size of the entry for the item at key.
func (e IndexEntry) Bytes(key Key) int {
	if e == (IndexEntry{}) {
		return 0
	}
	return ItemBytes(key, Item{}) + len(AttrIndexPK) + len(e.PK) + len(AttrIndexSK) + len(e.SK)
}

// ReadUsage is the cost of one call that read so many bytes. Reading nothing is billed too.
func ReadUsage(bytes int, consistency Consistency) Usage {
	usage := Usage{Calls: 1, ReadUnits: max(1, units(bytes, readUnitBytes))}
	if consistency == Eventual {
		usage.ReadUnits /= 2
	}
	return usage
}

// WriteUsage is the cost of turning before into after; either may be nil.
// A refused write costs as much as one that changed nothing.
func WriteUsage(key Key, before, after Item) Usage {
	size := max(ItemBytes(key, before), ItemBytes(key, after))
	usage := Usage{Calls: 1, WriteUnits: max(1, units(size, writeUnitBytes))}
	if from, to := before.IndexEntry(), after.IndexEntry(); from != to {
		usage.IndexWriteUnits = units(from.Bytes(key), writeUnitBytes) + units(to.Bytes(key), writeUnitBytes)
	}
	return usage
}

// BatchUsage is the cost of one call that read the items at keys, each rounded up by itself.
func BatchUsage(keys []Key, found map[Key]Item, consistency Consistency) Usage {
	usage := Usage{Calls: 1}
	for _, key := range keys {
		usage.ReadUnits += ReadUsage(ItemBytes(key, found[key]), consistency).ReadUnits
	}
	return usage
}

func units(bytes, unit int) float64 { return float64((bytes + unit - 1) / unit) }

// String shows a key in errors.
func (k Key) String() string { return strconv.Quote(k.PK) + " " + strconv.Quote(k.SK) }
