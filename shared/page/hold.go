package page

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"time"

	"github.com/sluice/sluice/shared/compact"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

// Token is a random name for a hold or a lease.
type Token uint64

func (t Token) String() string {
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint64(nil, uint64(t)))
}

func parseToken(text string) (Token, bool) {
	raw, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(raw) != 8 {
		return 0, false
	}
	return Token(binary.BigEndian.Uint64(raw)), true
}

// HoldState says why offsets are held.
type HoldState uint8

const (
	// Leased offsets are with a consumer until Due.
	Leased HoldState = iota
	// Resting offsets wait out a delay or a backoff.
	Resting
	// Moving offsets are being published elsewhere; at Due anyone may finish that.
	Moving
)

// Terms are what a hold says about each of its offsets.
type Terms struct {
	State HoldState
	// Owner is the token in the receipts of a lease. An extension keeps it.
	Owner      Token
	Due        time.Time
	Deliveries int
	Cancels    int
	// Detail is the last reason that a consumer gave.
	Detail string
	Move   Move
}

// Move fixes where Moving offsets go, so that every attempt sends them to the same place.
type Move struct {
	// Target is a destination's Ref as text, or empty to discard.
	Target string
	// Reason is set if they go as dead letters.
	Reason wire.Reason
	Alert  bool
	// At is when the move began. For a move that keeps a delay, it is when that ends.
	At time.Time
}

// Hold puts terms on some offsets. Under one ID they only ever become fewer.
type Hold struct {
	ID Token
	Terms
	Offsets Offsets
	// A hold is two attributes: its value, and a set of the offsets that have left it.
	name  string
	value table.Value
	left  int
}

// The first letter of a hold's attribute, before its ID.
const (
	leasePrefix = 'H' // a first lease, packed in a number
	delayPrefix = 'D' // a delay, packed in a number
	holdPrefix  = 'G' // any hold, in bytes
	leftPrefix  = 'L'
)

func leftName(id Token) string { return string(leftPrefix) + id.String() }

// Packed is a hold in one number, with its first offset in the low bits. The
// table adds the cursor to it, so a claim need not know where the cursor is.
type Packed int64

const (
	offsetBits = 13
	countBits  = 10
)

func pack(count int, due, born time.Time) Packed {
	return Packed(int64(count)<<offsetBits | max(due.Sub(born).Milliseconds(), 0)<<(offsetBits+countBits))
}

// Start is the hold's first offset.
func (p Packed) Start() int { return int(p & (1<<offsetBits - 1)) }

// Count is how many offsets it began with.
func (p Packed) Count() int { return int(p >> offsetBits & (1<<countBits - 1)) }

func (p Packed) rest() int64 { return int64(p >> (offsetBits + countBits)) }

// Packed returns the hold's number if it is a first lease stored as one, else 0.
func (h *Hold) Packed() Packed {
	if h.State != Leased {
		return 0
	}
	return Packed(h.value.Int())
}

func decodeHold(name string, item table.Item, born time.Time) (Hold, error) {
	id, ok := parseToken(name[1:])
	if !ok {
		return Hold{}, compact.ErrMalformed
	}
	hold := Hold{ID: id, name: name, value: item[name]}
	if name[0] == holdPrefix {
		r := compact.NewReader(hold.value.Bytes())
		hold.decode(r)
		if err := r.Close(); err != nil {
			return Hold{}, err
		}
	} else {
		packed := Packed(hold.value.Int())
		hold.Offsets = Span(packed.Start(), packed.Start()+packed.Count())
		hold.Terms = Terms{State: Resting, Due: born.Add(time.Duration(packed.rest()) * time.Millisecond)}
		if name[0] == leasePrefix {
			hold.State, hold.Owner, hold.Deliveries = Leased, id, 1
		}
	}
	left := offsetsOf(item[string(leftPrefix)+name[1:]].IntSet())
	hold.Offsets, hold.left = hold.Offsets.Without(left), len(left)
	return hold, nil
}

func (h *Hold) encode(w *compact.Writer) {
	w.Int(int64(h.State))
	w.Time(h.Due)
	w.Int(int64(h.Deliveries))
	w.Int(int64(h.Cancels))
	w.Text(h.Detail)
	h.Offsets.encode(w)
	switch h.State {
	case Leased:
		w.Int(int64(h.Owner ^ h.ID)) // mostly 0
	case Moving:
		w.Text(h.Move.Target)
		w.Text(string(h.Move.Reason))
		w.Time(h.Move.At)
		w.Int(map[bool]int64{true: 1}[h.Move.Alert])
	case Resting:
	}
}

func (h *Hold) decode(r *compact.Reader) {
	h.Terms = Terms{
		State: HoldState(r.UpTo(int(Moving))), Due: r.Time(),
		Deliveries: r.UpTo(math.MaxInt32), Cancels: r.UpTo(math.MaxInt32), Detail: r.Text(),
	}
	h.Offsets = decodeOffsets(r)
	switch h.State {
	case Leased:
		h.Owner = Token(r.Int()) ^ h.ID
	case Moving:
		h.Move = Move{Target: r.Text(), Reason: wire.Reason(r.Text()), At: r.Time(), Alert: r.UpTo(1) == 1}
	case Resting:
	}
}

// general returns the attribute that stores any hold.
func (h *Hold) general() (string, table.Value) {
	var w compact.Writer
	h.encode(&w)
	return string(holdPrefix) + h.ID.String(), table.Bytes(w)
}

func (h *Hold) unchanged() []table.Condition {
	return []table.Condition{table.Equal(h.name, h.value), table.Size(leftName(h.ID), h.left)}
}

func (h *Hold) removal() []table.Action {
	if h.left == 0 {
		return []table.Action{table.Remove(h.name)}
	}
	return []table.Action{table.Remove(h.name), table.Remove(leftName(h.ID))}
}
