package page

import (
	"context"
	"time"

	"github.com/sluice/sluice/shared/compact"
	"github.com/sluice/sluice/shared/table"
)

const attrKeyedTail = "t"

// runBits is the width of a keyed lane's page count. A keyed lane is deleted
// whenever it empties, and starts again at a number made of the time and
// chance, so that ids keep rising and are never used twice.
const runBits = 20

func keyedLaneKey(epoch Epoch, lane Lane) table.Key {
	return table.Key{PK: lanePrefix + epoch.Prefix() + lane.String(), SK: "."}
}

func (h Head) tailKey(lane Lane) table.Key {
	if lane.Kind == Keyed {
		return keyedLaneKey(h.Epoch, lane)
	}
	return h.Key
}

func (h Head) tailIn(item table.Item, lane Lane) (Tail, error) {
	if lane.Kind == Keyed {
		return decodeTail(item[attrKeyedTail])
	}
	if !table.Holds(item, h.stillCurrent()) {
		return Tail{}, ErrEpochOver
	}
	return decodeTail(item[h.attr(tailPrefix, lane)])
}

func (h Head) stillCurrent() []table.Condition {
	return []table.Condition{
		table.Equal(AttrStore, table.Int(h.Epoch.Store)),
		table.Equal(AttrGeneration, table.Int(h.Epoch.Generation)),
	}
}

// ReadTail returns a lane's tail as it is now.
func (s *Store) ReadTail(ctx context.Context, head Head, lane Lane) (Tail, error) {
	item, err := s.table.Get(ctx, head.tailKey(lane), table.Strong)
	if err != nil {
		return Tail{}, err
	}
	return head.tailIn(item, lane)
}

// StartTail returns the tail from which to choose a window. A keyed lane has
// no page numbers until it is open, so this opens it.
func (s *Store) StartTail(ctx context.Context, head Head, lane Lane) (Tail, error) {
	if lane.Kind != Keyed {
		return head.Lanes[lane].Tail, nil
	}
	tail, err := s.ReadTail(ctx, head, lane)
	for attempt := 0; err == nil && !tail.Open(); attempt++ {
		if attempt == MaxAttempts {
			return tail, ErrContended
		}
		tail, err = s.open(ctx, head, lane, tail, 0)
	}
	return tail, err
}

// swapTail is a compare-and-set that returns the tail as it then stands.
func (s *Store) swapTail(ctx context.Context, head Head, lane Lane, from, to Tail) (Tail, error) {
	var err error
	key := head.tailKey(lane)
	switch unchanged := table.Equal(attrKeyedTail, from.value()); {
	case lane.Kind != Keyed:
		name := head.attr(tailPrefix, lane)
		_, err = s.table.Update(ctx, key, table.Update{
			Actions:    []table.Action{table.Set(name, to.value()), table.Add(AttrTurns, table.Int(1))},
			Conditions: append(head.stillCurrent(), table.Equal(name, from.value())),
		})
	case to.Open():
		err = s.table.Put(ctx, key, table.Item{attrKeyedTail: to.value(), table.AttrOwner: table.String(head.Owner)}, unchanged)
	default:
		to, err = Tail{}, s.table.Delete(ctx, key, unchanged)
	}
	if current, refused := table.Refused(err); refused {
		return head.tailIn(current, lane)
	}
	if err != nil {
		// Callers remember the tail, and would append to a page that the head may not lead to.
		return from, err
	}
	return to, nil
}

// open makes the page after a sealed or closed tail, then moves the tail to it.
// total is what the lane has got so far.
func (s *Store) open(ctx context.Context, head Head, lane Lane, tail Tail, total int64) (Tail, error) {
	now := s.clock.Now()
	address := head.Address(lane, tail.End())
	item := table.Item{
		attrNonce: s.newNonce(), attrBase: table.Int(total), attrBorn: table.Int(compact.Millis(now)),
		attrSlots: table.Int(slots), attrCount: table.Int(0), attrNext: table.Int(0),
	}
	if lane.Kind == Keyed {
		place := entry{head.Epoch.IdlePartition(), table.TimeKey(now)}
		if tail.Open() {
			item[attrGated], place = table.Int(1), address.dueEntry(address.numbered(never))
		} else {
			address.Number = now.UnixMilli()<<runBits | int64(s.random()%(1<<runBits))
		}
		item[table.AttrOwner] = table.String(head.Owner)
		item = table.Update{Actions: place.actions()}.Apply(item)
	}
	ctx = table.Staged(ctx)
	err := s.table.Put(ctx, address.Key(), item, table.NoItem())
	if current, refused := table.Refused(err); refused {
		item, err = current, nil
	}
	if err != nil {
		return tail, err
	}
	next, err := Decode(address, item)
	if err != nil || next == nil {
		return tail, err
	}
	return s.swapTail(ctx, head, lane, tail, tailOf(next))
}

// turn gets past a tail whose page, last, is sealed or gone.
func (s *Store) turn(ctx context.Context, head Head, lane Lane, tail Tail, last *Page) (Tail, error) {
	// Nobody would open the gate of a page that followed a finished one.
	if lane.Kind == Keyed && (!tail.Is(last) || last.Empty() && !last.Gated) {
		return s.swapTail(ctx, head, lane, tail, Tail{})
	}
	if tail.Open() && !tail.Is(last) {
		// An erased page took its count with it, and a next page made without that could be adopted.
		if current, err := s.ReadTail(ctx, head, lane); err != nil || current != tail {
			return current, err
		}
	}
	return s.open(ctx, head, lane, tail, tail.Total(last))
}

// Seal ends appends to a page, and returns it as it then is: nil if it is missing.
func (s *Store) Seal(ctx context.Context, address Address) (*Page, error) {
	result, err := s.update(ctx, address, table.Update{Actions: []table.Action{table.Set(attrSlots, table.Int(0))}})
	return result.now, err
}

// SealIfBehind is for a page, which may be nil, that looks open although the
// tail is past it. Either it was read too early, or it is a stray that a stale
// publisher made anew and that would stop every reader.
func (s *Store) SealIfBehind(ctx context.Context, head Head, p *Page) (*Page, error) {
	if p == nil || p.Sealed() || p.Number >= head.Lanes[p.Lane].Tail.Number {
		return p, nil
	}
	again, err := s.Read(ctx, p.Address)
	if err != nil || again == nil || again.Sealed() {
		return again, err
	}
	return s.Seal(ctx, p.Address)
}

// Close seals a lane's last page and closes the lane, so that leases stop
// reading the page and it can be erased. The next publish opens a new one.
func (s *Store) Close(ctx context.Context, head Head, lane Lane) (Tail, error) {
	tail := head.Lanes[lane].Tail
	if !tail.Open() {
		return tail, nil
	}
	last, err := s.Seal(ctx, head.Address(lane, tail.Number))
	if err != nil {
		return tail, err
	}
	return s.swapTail(ctx, head, lane, tail, Tail{Number: tail.End(), Base: tail.Total(last)})
}

// releaseKey lets a keyed lane go on after its page p has finished: it opens
// the next page's gate or, if there is none, deletes the lane.
func (s *Store) releaseKey(ctx context.Context, head Head, p *Page, now time.Time) error {
	tail, err := s.ReadTail(ctx, head, p.Lane)
	if err == nil && tail.Is(p) {
		// This and a publisher's turn exclude each other.
		tail, err = s.swapTail(ctx, head, p.Lane, tail, Tail{})
	}
	if err != nil || !tail.Open() || tail.Number <= p.Number {
		return err
	}
	// If the lane has begun again, no live page follows p and this changes nothing.
	next := p.At(p.Number + 1)
	update := table.Update{Conditions: []table.Condition{table.Exists(attrGated)}}
	update.Do(append(next.dueEntry(table.TimeKey(now)).actions(), table.Remove(attrGated))...)
	_, err = s.update(ctx, next, update)
	return err
}
