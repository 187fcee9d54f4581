// Package segment stores message bodies. A segment holds the messages of one
// publish for one lane. It is written once, and is also the record that makes
// the publish idempotent.
package segment

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"

	"github.com/sluice/sluice/shared/compact"
	"github.com/sluice/sluice/shared/table"
)

// ID is 72 bits in ASCII. Pages hold dozens of them, so it is no longer.
type ID string

const (
	idLength    = 12
	nonceLength = 4
)

// Derive makes the id that every attempt with the same parts arrives at.
func Derive(parts ...string) ID {
	var joined compact.Writer
	for _, part := range parts {
		joined.Text(part)
	}
	sum := sha256.Sum256(joined)
	return ID(base64.RawURLEncoding.EncodeToString(sum[:9]))
}

func randomText(random func() uint64, length int) string {
	raw := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, random()), random())
	return base64.RawURLEncoding.EncodeToString(raw)[:length]
}

// Kind says where a segment's bodies are.
type Kind uint8

// The remaining values of its two bits are free for other stores.
const (
	InTable Kind = iota
	NoBodies
)

// Shape is what a page records about a segment, so that a reader knows which
// items to fetch and how much they can weigh.
type Shape struct {
	Kind      Kind
	Count     int
	Encrypted bool
	chunked   bool
	// partBits is 0 for a single part, else 1 + log2 of the messages per part.
	partBits uint8
	// weightClass bounds each message's Weight by lightWeight << weightClass.
	weightClass uint8
}

const lightWeight = 4096

// TraitBits is the width of Shape.Traits.
const TraitBits = 12

// Traits packs all but Count. It is 0 for a few small plain messages.
func (s Shape) Traits() int64 {
	traits := int64(s.weightClass) | int64(s.partBits)<<4 | int64(s.Kind)<<8
	if s.Encrypted {
		traits |= 1 << 10
	}
	if s.chunked {
		traits |= 1 << 11
	}
	return traits
}

// ShapeOf undoes Traits.
func ShapeOf(count int, traits int64) Shape {
	return Shape{
		Count: count, weightClass: uint8(traits & 15), partBits: uint8(traits >> 4 & 15),
		Kind: Kind(traits >> 8 & 3), Encrypted: traits&(1<<10) != 0, chunked: traits&(1<<11) != 0,
	}
}

// MaxWeight is at least the Weight of each message.
func (s Shape) MaxWeight() int { return lightWeight << s.weightClass }

func weightClassOf(weight int) uint8 { return uint8(bits.Len(uint((weight - 1) / lightWeight))) }

func (s Shape) perPart() int {
	if s.partBits == 0 {
		return max(s.Count, 1)
	}
	return 1 << (s.partBits - 1)
}

func (s Shape) parts() int { return (s.Count + s.perPart() - 1) / s.perPart() }

// Ref points to one segment. The nonce tells it from an earlier or later one with the same id.
type Ref struct {
	ID    ID
	Nonce string
	Shape
}

// Name is unique to the segment.
func (r Ref) Name() string { return string(r.ID) + r.Nonce }

// ParseName undoes Ref.Name.
func ParseName(name string, shape Shape) (Ref, bool) {
	if len(name) != idLength+nonceLength {
		return Ref{}, false
	}
	return Ref{ID(name[:idLength]), name[idLength:], shape}, true
}

const (
	recordPrefix = "s:"
	chunkPrefix  = "b:"
)

func (id ID) key() table.Key { return table.Key{PK: recordPrefix + string(id), SK: "."} }

// chunkKey gives each chunk a partition of its own. The first chunk of the
// first part is in the record itself.
func (r Ref) chunkKey(part, chunk int) table.Key {
	if part == 0 && chunk == 0 {
		return r.ID.key()
	}
	return table.Key{PK: chunkPrefix + r.Name() + "." + strconv.Itoa(part) + "." + strconv.Itoa(chunk), SK: "."}
}

// Owns reports whether a key is of this package's items.
func Owns(key table.Key) bool {
	return strings.HasPrefix(key.PK, recordPrefix) || strings.HasPrefix(key.PK, chunkPrefix)
}
