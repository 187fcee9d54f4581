// Package page keeps the state of messages. A lane is an ordered run of pages,
// and a page is a small ledger: which segments it covers, a cursor, and the
// holds. Every change is one conditional write to one page or one lane's tail.
package page

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"strconv"
	"strings"

	"github.com/sluice/sluice/shared/table"
)

// Epoch is the life of a destination's messages between two purges.
type Epoch struct {
	// Store is random, and fixed for as long as the head item exists.
	Store      int64
	Generation int64
}

func base36(n int64) string { return strconv.FormatInt(n, 36) }

func parse36(text string) (int64, bool) {
	n, err := strconv.ParseInt(text, 36, 64)
	return n, err == nil && n >= 0 && base36(n) == text
}

// Prefix starts the name of each of the epoch's pages.
func (e Epoch) Prefix() string { return base36(e.Store) + "-" + base36(e.Generation) + "-" }

// LaneKind says how a lane's messages are found.
type LaneKind byte

// The kinds of lane.
const (
	// Ready lanes, one per priority, are read in order from the head's front.
	Ready LaneKind = 'r'
	// Delayed lanes, one per priority, are found only through the index.
	Delayed LaneKind = 'd'
	// Keyed lanes, one per key, are found only through the index, a page at a time.
	Keyed LaneKind = 'k'
	// Published and Dropped lanes hold no messages. Their length counts those
	// published to keyed lanes, and those that left without an ack.
	Published LaneKind = 'p'
	Dropped   LaneKind = 'x'
)

// Lane names a lane within an epoch.
type Lane struct {
	Kind     LaneKind
	Priority uint8
	// Key is a hash of the messages' key.
	Key string
}

var keyEncoding = base32.NewEncoding("0123456789abcdefghijklmnopqrstuv").WithPadding(base32.NoPadding)

const keyHashBytes = 10

// KeyedLane is the lane of a message key.
func KeyedLane(key string) Lane {
	sum := sha256.Sum256([]byte(key))
	return Lane{Kind: Keyed, Key: keyEncoding.EncodeToString(sum[:keyHashBytes])}
}

// IsTally reports whether the lane only counts.
func (l Lane) IsTally() bool { return l.Kind == Published || l.Kind == Dropped }

func (l Lane) String() string {
	if l.Kind == Keyed {
		return string(l.Kind) + l.Key
	}
	return string(l.Kind) + strconv.Itoa(int(l.Priority))
}

// ParseLane undoes Lane.String.
func ParseLane(text string) (Lane, bool) {
	if text == "" {
		return Lane{}, false
	}
	lane := Lane{Kind: LaneKind(text[0])}
	switch lane.Kind {
	case Keyed:
		lane.Key = text[1:]
		hash, err := keyEncoding.DecodeString(lane.Key)
		return lane, err == nil && len(hash) == keyHashBytes && keyEncoding.EncodeToString(hash) == lane.Key
	case Ready, Delayed, Published, Dropped:
		priority, err := strconv.ParseUint(text[1:], 10, 8)
		lane.Priority = uint8(priority)
		return lane, err == nil && lane.String() == text
	}
	return Lane{}, false
}

// CompareLanes puts higher priorities first, and ready lanes before delayed ones.
func CompareLanes(a, b Lane) int {
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(b.Kind, a.Kind), cmp.Compare(a.Key, b.Key))
}

// Address names a page or one of its sheets.
type Address struct {
	Epoch  Epoch
	Lane   Lane
	Number int64
	// Sheet is empty for the page itself. A sheet takes over holds from a crowded
	// page or sheet, and its name extends theirs: "1.", "1.4.".
	Sheet string
}

// Root is the address of the page itself.
func (a Address) Root() Address {
	a.Sheet = ""
	return a
}

// Child is the address of the nth sheet under a, counting from 1.
func (a Address) Child(n int) Address {
	a.Sheet += strconv.Itoa(n) + "."
	return a
}

// At is the address of another page in the same lane.
func (a Address) At(number int64) Address { return Address{a.Epoch, a.Lane, number, ""} }

// String names the page, leaving out the sheet.
func (a Address) String() string { return a.Epoch.Prefix() + a.Lane.String() + "-" + base36(a.Number) }

// maxNumber leaves room to count past any page without overflow.
const maxNumber = 1 << 62

// ParseAddress undoes Address.String.
func ParseAddress(text string) (Address, bool) {
	fields := strings.SplitN(text, "-", 5)
	if len(fields) != 4 {
		return Address{}, false
	}
	store, storeOK := parse36(fields[0])
	generation, generationOK := parse36(fields[1])
	lane, laneOK := ParseLane(fields[2])
	number, numberOK := parse36(fields[3])
	return Address{Epoch{store, generation}, lane, number, ""}, storeOK && generationOK && laneOK && numberOK && number < maxNumber
}

const (
	pagePrefix = "p:"
	lanePrefix = "k:"
)

// Key gives each page a partition of its own, in which it sorts before its sheets.
func (a Address) Key() table.Key { return table.Key{PK: pagePrefix + a.String(), SK: "." + a.Sheet} }

// AddressOf undoes Address.Key.
func AddressOf(key table.Key) (Address, bool) {
	name, isPage := strings.CutPrefix(key.PK, pagePrefix)
	address, ok := ParseAddress(name)
	address.Sheet = strings.TrimPrefix(key.SK, ".")
	return address, isPage && ok
}

// Position is where a message is. Its text is the message's id.
type Position struct {
	Page   Address
	Offset int
}

func (p Position) String() string { return MessageID(p.Page.String(), p.Offset) }

// MessageID is Position.String for a page whose name is at hand.
func MessageID(pageName string, offset int) string { return pageName + "-" + base36(int64(offset)) }

// ParsePosition undoes Position.String.
func ParsePosition(text string) (Position, bool) {
	cut := strings.LastIndexByte(text, '-')
	if cut < 0 {
		return Position{}, false
	}
	address, addressOK := ParseAddress(text[:cut])
	offset, offsetOK := parse36(text[cut+1:])
	if !addressOK || !offsetOK || offset >= OffsetLimit {
		return Position{}, false
	}
	return Position{address, int(offset)}, true
}
