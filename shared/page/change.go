package page

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/compact"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

const (
	// maxSources and maxNewHolds keep one update within table.MaxConditions and table.MaxActions.
	maxSources  = 24
	maxNewHolds = 16
	// Up to fewOffsets leave a hold through its set, which does not conflict with other takers.
	fewOffsets = 10
	// maxLeft is when the set has grown enough to be folded into the hold.
	maxLeft = 128
)

// Change gives some offsets of one page new terms, or finishes them, in one write.
type Change struct {
	page *Page
	now  time.Time
	// taken is by source hold; nil stands for the waiting offsets.
	taken    map[*Hold][]int
	added    []Hold
	weights  []int
	consumed []int
	dropped  []int
}

// Change starts a change to the page as it was read.
func (p *Page) Change(now time.Time) *Change {
	return &Change{page: p, now: now, taken: map[*Hold][]int{}}
}

// Empty reports whether nothing has been asked for.
func (c *Change) Empty() bool { return len(c.taken) == 0 }

func (c *Change) canTake(from *Hold) bool {
	_, known := c.taken[from]
	// A keyed page is guarded by its revision alone, so its sources cost no conditions.
	return known || len(c.taken) < maxSources || c.page.Lane.Kind == Keyed
}

// Assign moves an offset from one of the page's Holds, or with nil from the
// waiting, to a new hold. Offsets with equal terms share one. It reports false,
// and does nothing, if the change is full.
func (c *Change) Assign(offset int, from *Hold, terms Terms, weight int) bool {
	if !c.canTake(from) {
		return false
	}
	i := len(c.added) - 1
	for i >= 0 && c.added[i].Terms != terms {
		i--
	}
	// A moving hold becomes one publish, which has to fit in memory.
	if i < 0 || len(c.added[i].Offsets) == wire.MaxBatch || terms.State == Moving && c.weights[i]+weight > segment.MaxBytes {
		if len(c.added) == maxNewHolds {
			return false
		}
		i, c.added, c.weights = len(c.added), append(c.added, Hold{Terms: terms}), append(c.weights, 0)
	}
	c.added[i].Offsets = append(c.added[i].Offsets, offset)
	c.weights[i] += weight
	c.taken[from] = append(c.taken[from], offset)
	return true
}

// Consume finishes an offset as acked. Like Assign, it reports whether there was room.
func (c *Change) Consume(offset int, from *Hold) bool {
	if !c.canTake(from) {
		return false
	}
	c.taken[from], c.consumed = append(c.taken[from], offset), append(c.consumed, offset)
	return true
}

// Drop finishes offsets that left without an ack. If they are remembered, a replay leaves them out.
func (c *Change) Drop(offsets Offsets, from *Hold, remember bool) {
	c.taken[from] = append(c.taken[from], offsets...)
	if remember {
		c.dropped = append(c.dropped, offsets...)
	}
}

// RevokeLapsed is for a change to a keyed page that takes from a lapsed lease.
// It ends the rest of that lease too, so that its holder cannot go on with later
// messages of the key, and gives those their delivery back.
func (c *Change) RevokeLapsed() {
	first, keyed := c.page.FirstInLine()
	if !keyed || !c.takesOver() {
		return
	}
	for i := range c.page.Holds {
		hold := &c.page.Holds[i]
		if hold.State != Leased || hold.Due.After(c.now) {
			continue
		}
		for _, offset := range hold.Offsets.Without(Sorted(slices.Clone(c.taken[hold]))) {
			terms := Terms{State: Resting, Due: c.now, Deliveries: hold.Deliveries, Cancels: hold.Cancels, Detail: hold.Detail}
			if offset != first.Offsets[0] {
				terms.Deliveries--
			}
			c.Assign(offset, hold, terms, 0)
		}
	}
}

// takesOver reports whether the change starts a new lease or a move.
func (c *Change) takesOver() bool {
	return slices.ContainsFunc(c.added, func(h Hold) bool { return h.State == Moving || h.State == Leased && h.Owner == 0 })
}

// Applied is the result of a write.
type Applied struct {
	// OK is false if someone else changed the same offsets first.
	OK bool
	// Page is the page afterwards, either way; nil if it is gone.
	Page *Page
	// Added are the new holds.
	Added []Hold
}

// Apply writes a change, on the condition that its offsets are where it found them.
func (s *Store) Apply(ctx context.Context, c *Change) (Applied, error) {
	p := c.page
	var update table.Update
	for _, from := range slices.SortedFunc(maps.Keys(c.taken), compareSources) {
		if offsets := Sorted(c.taken[from]); from == nil {
			p.takeWaiting(&update, offsets)
		} else {
			p.takeHeld(&update, from, offsets)
		}
	}
	var lease Token
	for i := range c.added {
		hold := &c.added[i]
		hold.ID, hold.Offsets = s.NewToken(), Sorted(hold.Offsets)
		if hold.State == Leased && hold.Owner == 0 {
			// One owner for all, so that one ack settles them in one write.
			lease = cmp.Or(lease, hold.ID)
			hold.Owner = lease
		}
		update.Do(table.Set(hold.general()))
	}
	c.leaveTraces(&update)
	if err := c.place(&update); err != nil {
		return Applied{}, err
	}
	if p.Sheet != "" {
		update.If(table.Equal(attrNonce, p.item[attrNonce]))
	}
	result, err := s.update(ctx, p.Address, update)
	if p.Sheet != "" && result.now != nil && !result.now.item[attrNonce].Equal(p.item[attrNonce]) {
		return Applied{}, err
	}
	// A write that was sent twice fails against its own success.
	ok := result.applied() || len(c.added) > 0 && result.now.has(c.added[0].ID)
	return Applied{OK: ok, Page: result.now, Added: c.added}, err
}

func compareSources(a, b *Hold) int {
	first := func(h *Hold) int {
		if h == nil {
			return -1
		}
		return h.Offsets[0]
	}
	return first(a) - first(b)
}

func (p *Page) has(id Token) bool {
	return p != nil && slices.ContainsFunc(p.AllHolds(), func(h Hold) bool { return h.ID == id })
}

func (c *Change) leaveTraces(update *table.Update) {
	if len(c.consumed) > 0 {
		update.Do(consumedTrace(slices.Max(c.consumed), c.now, c.page.Born)...)
	}
	if len(c.dropped) > 0 {
		update.Do(table.Add(attrDropped, table.IntSet(Offsets(c.dropped).members()...)))
	}
	if slices.ContainsFunc(c.added, func(h Hold) bool { return h.State == Leased && h.Owner == h.ID }) {
		update.Do(stamp(attrLeasedAt, c.now, c.page.Born))
	}
}

func consumedTrace(offset int, now, born time.Time) []table.Action {
	return []table.Action{stamp(attrConsumedAt, now, born), table.Set(attrConsumed, table.Int(int64(offset)))}
}

func (c *Change) place(update *table.Update) error {
	if c.page.Lane.Kind == Keyed {
		return c.page.placeExactly(update, c.now)
	}
	if len(c.added) > 0 {
		soonest := slices.MinFunc(c.added, func(a, b Hold) int { return a.Due.Compare(b.Due) })
		c.page.keepBound(update, soonest.Due, c.now)
	}
	return nil
}

// takeWaiting moves the cursor past the offsets, and keeps those that it passes over waiting.
func (p *Page) takeWaiting(update *table.Update, offsets Offsets) {
	next := max(p.Next, offsets[len(offsets)-1]+1)
	// A stray page in this one's place has the same cursor but another nonce.
	update.If(table.Equal(attrNonce, p.item[attrNonce]), table.Equal(attrNext, p.item[attrNext]), table.Equal(attrSkipped, p.item[attrSkipped]))
	update.Do(table.Set(attrNext, table.Int(int64(next))))
	skipped := slices.Concat(p.Skipped, Span(p.Next, next)).Without(offsets)
	if len(skipped) == 0 {
		update.Do(table.Remove(attrSkipped))
		return
	}
	var w compact.Writer
	skipped.encode(&w)
	update.Do(table.Set(attrSkipped, table.Bytes(w)))
}

func (p *Page) takeHeld(update *table.Update, from *Hold, offsets Offsets) {
	rest := *from
	rest.Offsets = from.Offsets.Without(offsets)
	guarded := p.Lane.Kind != Keyed
	if guarded && len(rest.Offsets) > 0 && len(offsets) <= fewOffsets && from.left < maxLeft && len(update.Conditions) < 3*fewOffsets {
		left := leftName(from.ID)
		update.If(table.Equal(from.name, from.value))
		for _, offset := range offsets {
			update.If(table.Lacks(left, int64(offset)))
		}
		update.Do(table.Add(left, table.IntSet(offsets.members()...)))
		return
	}
	if guarded {
		update.If(from.unchanged()...)
	}
	removal := from.removal()
	if len(rest.Offsets) > 0 {
		name, value := rest.general()
		if update.Do(table.Set(name, value)); name == from.name {
			removal = removal[1:]
		}
	}
	update.Do(removal...)
}

// Postpone gives a Moving hold a new due time under the same ID, so that one
// helper at a time finishes a move.
func (s *Store) Postpone(ctx context.Context, p *Page, hold *Hold, due time.Time) (Applied, error) {
	later := *hold
	later.Due = due
	update := table.Update{Conditions: hold.unchanged(), Actions: []table.Action{table.Set(later.general())}}
	result, err := s.update(ctx, p.Address, update)
	return Applied{OK: result.applied(), Page: result.now, Added: []Hold{later}}, err
}
