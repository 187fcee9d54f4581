package page

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/shared/compact"
	"github.com/sluice/sluice/shared/table"
)

// Attributes of a head item that this package reads. The catalog sets the first two.
const (
	AttrStore      = "store"
	AttrGeneration = "gen"
	// AttrTurns rises whenever a lane in the head gets a new page.
	AttrTurns = "turns"
)

// A lane's attributes in the head are named by a Mark, the generation and the lane: "T0.r0".
const tailPrefix = 'T'

// Mark is a page number that a head keeps for a lane. Marks only rise.
type Mark byte

const (
	// Kept is the first page that is not erased.
	Kept Mark = 'K'
	// First is the first page that is not retired.
	First Mark = 'O'
	// Front is the first page of a Ready lane that is not Passed.
	Front Mark = 'F'
	// Reach is the page after the last one from which messages were taken out of turn.
	Reach Mark = 'R'
	// Fence is the page after the last barrier.
	Fence Mark = 'B'
)

// Tail is the end of a lane. While it is open, appends go to page Number. While
// it is closed, Number is the next page to make.
type Tail struct {
	Number int64
	// Base counts the messages before page Number.
	Base int64
	// nonce is 0 while the lane is closed. A page that a stale publisher made
	// anew after it was erased has another nonce, and so takes no appends.
	nonce int64
	born  time.Time
}

// Open reports whether page Number exists to be appended to.
func (t Tail) Open() bool { return t.nonce != 0 }

// End is the number after the lane's last page.
func (t Tail) End() int64 {
	if t.Open() {
		return t.Number + 1
	}
	return t.Number
}

// Is reports whether p is the open last page, and not a stray with its number.
func (t Tail) Is(p *Page) bool {
	return p != nil && p.Number == t.Number && p.item[attrNonce].Int() == t.nonce
}

// Total counts all that the lane ever got, given its last page as read.
func (t Tail) Total(last *Page) int64 {
	if t.Is(last) {
		return t.Base + int64(last.Count)
	}
	return t.Base
}

func tailOf(p *Page) Tail { return Tail{p.Number, p.Base, p.item[attrNonce].Int(), p.Born} }

func (t Tail) value() table.Value {
	if t == (Tail{}) {
		return table.Value{}
	}
	var w compact.Writer
	w.Int(t.Number)
	w.Int(t.Base)
	w.Int(t.nonce)
	w.Time(t.born)
	return table.Bytes(w)
}

func decodeTail(value table.Value) (Tail, error) {
	if !value.Exists() {
		return Tail{}, nil
	}
	r := compact.NewReader(value.Bytes())
	return Tail{Number: r.Int(), Base: r.Int(), nonce: r.Int(), born: r.Time()}, r.Close()
}

// LaneState is what a head knows of one lane.
type LaneState struct {
	Tail                             Tail
	Kept, First, Front, Reach, Fence int64
}

// Active reports whether the lane may have unfinished messages.
func (l LaneState) Active() bool { return l.First < l.Tail.End() }

// Head is one generation's lanes, as a head item had them. Keyed lanes are too
// many for it, and have an item each.
type Head struct {
	Key   table.Key
	Epoch Epoch
	// Owner is written on pages that the head cannot lead to, so that they can be collected.
	Owner string
	Lanes map[Lane]LaneState
}

// ErrEpochOver says that the destination was purged or deleted meanwhile.
var ErrEpochOver = errors.New("destination was purged or deleted")

// DecodeHead reads the lanes of a generation, current or not, from a head item.
func DecodeHead(key table.Key, item table.Item, generation int64, owner string) (Head, error) {
	head := Head{key, Epoch{item[AttrStore].Int(), generation}, owner, map[Lane]LaneState{}}
	prefix := string(tailPrefix) + base36(generation) + "."
	for name, value := range item {
		text, isTail := strings.CutPrefix(name, prefix)
		if !isTail {
			continue
		}
		lane, ok := ParseLane(text)
		tail, err := decodeTail(value)
		if err != nil || !ok {
			return Head{}, fmt.Errorf("lane %s of %s: %w", name, key.PK, cmp.Or(err, compact.ErrMalformed))
		}
		mark := func(m Mark) int64 { return item[string(m)+name[1:]].Int() }
		first := max(mark(First), mark(Kept))
		head.Lanes[lane] = LaneState{tail, mark(Kept), first, max(mark(Front), first), mark(Reach), mark(Fence)}
	}
	return head, nil
}

func (h Head) attr(prefix byte, lane Lane) string {
	return string(prefix) + base36(h.Epoch.Generation) + "." + lane.String()
}

// Address names a page of one of the head's lanes.
func (h Head) Address(lane Lane, number int64) Address { return Address{h.Epoch, lane, number, ""} }

// WithFront returns the head as it will be once a lane's front is raised.
func (h Head) WithFront(lane Lane, front int64) Head {
	state := h.Lanes[lane]
	state.Front, h.Lanes = front, maps.Clone(h.Lanes)
	h.Lanes[lane] = state
	return h
}

// SortedLanes lists the lanes in the order of CompareLanes.
func (h Head) SortedLanes() []Lane { return slices.SortedFunc(maps.Keys(h.Lanes), CompareLanes) }

// HasKeyedLanes reports whether anything was ever published to one in this epoch.
func (h Head) HasKeyedLanes() bool {
	_, found := h.Lanes[Lane{Kind: Published}]
	return found
}

// Priorities lists, highest first, those that may have unfinished messages.
func (h Head) Priorities() []uint8 {
	var priorities []uint8
	for _, lane := range h.SortedLanes() {
		if lane.Kind == Published || !lane.IsTally() && h.Lanes[lane].Active() {
			priorities = append(priorities, lane.Priority)
		}
	}
	return slices.Compact(priorities)
}

// Raise moves a mark up to number, unless it is there already or the lane is gone.
func (s *Store) Raise(ctx context.Context, head Head, lane Lane, mark Mark, number int64) error {
	name := head.attr(byte(mark), lane)
	_, err := s.table.Update(ctx, head.Key, table.Update{
		Actions: []table.Action{table.Set(name, table.Int(number))},
		Conditions: []table.Condition{
			table.Equal(AttrStore, table.Int(head.Epoch.Store)),
			table.Exists(head.attr(tailPrefix, lane)),
			table.Any(table.Absent(name), table.AtMost(name, table.Int(number-1))),
		},
	})
	return table.IgnoreRefusal(err)
}

// Forget removes an erased lane of an earlier generation from the head.
func (s *Store) Forget(ctx context.Context, head Head, lane Lane) error {
	update := table.Update{Conditions: []table.Condition{table.Equal(AttrStore, table.Int(head.Epoch.Store))}}
	for _, prefix := range []Mark{tailPrefix, Kept, First, Front, Reach, Fence} {
		update.Do(table.Remove(head.attr(byte(prefix), lane)))
	}
	_, err := s.table.Update(ctx, head.Key, update)
	return table.IgnoreRefusal(err)
}
