package simulation

import (
	"cmp"
	"maps"
	"slices"

	"github.com/anishathalye/porcupine"

	"github.com/sluice/sluice/shared/page"
)

// placed is a message under one id, with its deliveries in the order of their answers.
type placed struct {
	page.Position
	parcel     *parcel
	deliveries []*delivery
}

// original says that this is where its publish put it, and not a move.
func (p *placed) original() bool { return p.deliveries[0].ID == p.parcel.id }

type lane struct {
	messages   []*placed
	deliveries []*delivery
}

func (w *world) checkOrder(f *family) {
	lanes, byID := map[string]*lane{}, map[string]*placed{}
	for _, l := range slices.SortedFunc(slices.Values(f.leases), func(a, b *lease) int { return cmp.Compare(a.end, b.end) }) {
		for _, d := range l.deliveries {
			at, _ := page.ParsePosition(d.ID)
			name := at.Page.At(0).String()
			if lanes[name] == nil {
				lanes[name] = &lane{}
			}
			if byID[d.ID] == nil {
				byID[d.ID] = &placed{Position: at, parcel: d.parcel}
				lanes[name].messages = append(lanes[name].messages, byID[d.ID])
			}
			byID[d.ID].deliveries, lanes[name].deliveries = append(byID[d.ID].deliveries, d), append(lanes[name].deliveries, d)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(lanes)) {
		switch l := lanes[name]; l.messages[0].Page.Lane.Kind {
		case page.Keyed:
			w.checkKey(l)
		case page.Ready:
			slices.SortFunc(l.messages, func(a, b *placed) int {
				return cmp.Or(cmp.Compare(a.Page.Number, b.Page.Number), cmp.Compare(a.Offset, b.Offset))
			})
			w.checkFIFO(f, name, l.messages)
			w.checkBarriers(l.messages)
		}
	}
}

// inTurn accepts operations only in the order of their inputs: 0, 1, 2 and so on.
var inTurn = porcupine.Model{
	Init: func() any { return 0 },
	Step: func(next, rank, _ any) (bool, any) { return rank == next, next.(int) + 1 },
}

// checkFIFO takes the order of ids for the commit order, and requires that both
// the publishes and the first unfiltered leases can be linearized in it.
func (w *world) checkFIFO(f *family, name string, messages []*placed) {
	var publishes, leases []porcupine.Operation
	add := func(operations *[]porcupine.Operation, during span) {
		*operations = append(*operations, porcupine.Operation{Input: len(*operations), Call: int64(during.begin), Return: int64(during.end)})
	}
	var previous *message
	for _, m := range messages {
		if m.original() {
			// The shares of two children that are gone reach their base side by side.
			if previous != nil && !f.resizes && previous.batch == m.parcel.batch && previous.number > m.parcel.number {
				w.violate(ruleOrder, "m%d is behind m%d of the same publish", m.parcel.number, previous.number)
			}
			previous = m.parcel.message
			add(&publishes, m.parcel.span)
		}
		if first := m.deliveries[0]; first.Deliveries == 1 && !w.givenBack[m.Page.String()] {
			if w.checkNotPassedOver(f, m); first.lease.Filter == "" {
				add(&leases, first.lease.span)
			}
		}
	}
	if !porcupine.CheckOperations(inTurn, publishes) {
		w.violate(ruleOrder, "the ids in %s are not in the order of their publishes", name)
	}
	if !porcupine.CheckOperations(inTurn, leases) {
		w.violate(ruleOrder, "the first deliveries in %s are not in commit order", name)
	}
}

// checkNotPassedOver requires that each plain lease that ran while a message
// waited was filled with messages of no lower priority.
func (w *world) checkNotPassedOver(f *family, m *placed) {
	first := m.deliveries[0].lease
	if !m.original() || first.Children || f.barriers || f.settings.MaxBacklog > 0 {
		return
	}
	start, _ := slices.BinarySearchFunc(f.leases, m.parcel.end, func(l *lease, at moment) int { return cmp.Compare(l.begin, at) })
	for _, l := range f.leases[start:] {
		if l.begin >= first.begin {
			return
		}
		if l.end > first.begin || l.queue != first.queue || l.Children || l.Filter != "" || l.WaitSeconds > 0 || l.uncertain() || l.frozen {
			continue
		}
		if len(l.deliveries) < l.Max || l.deliveries[l.Max-1].Priority < int(m.Page.Lane.Priority) {
			w.violate(ruleOrder, "r%d passed over m%d (%s)", l.number, m.parcel.number, m.Position)
		}
	}
}

// checkFollows requires that no lease got later while earlier was unfinished,
// unless together is set and it got earlier too, and first.
func (w *world) checkFollows(earlier, later *placed, together bool) {
	var lastBegin moment
	for _, d := range earlier.deliveries {
		lastBegin = max(lastBegin, d.lease.begin)
	}
	for _, d := range later.deliveries {
		if lastBegin < d.lease.begin {
			return
		}
		got := d.lease.deliveries
		at := slices.IndexFunc(got, func(other *delivery) bool { return other.ID == earlier.deliveries[0].ID })
		// A lease that was frozen part way can answer with a message that has lapsed, and that another has finished.
		held := at >= 0 && got[at].LeasedUntil.Sub(epoch)-w.tolerance() > d.lease.end
		if at < 0 && lastBegin > d.lease.end || !together && held || together && at > slices.Index(got, d) {
			w.violate(ruleOrder, "r%d leased m%d before m%d was finished", d.lease.number, later.parcel.number, earlier.parcel.number)
		}
	}
}

func (w *world) checkKey(l *lane) {
	w.checkExclusive(l.deliveries)
	originals := slices.DeleteFunc(l.messages, func(m *placed) bool { return !m.original() })
	for _, a := range originals {
		for _, b := range originals {
			if a.parcel.end < b.parcel.begin || a.parcel.batch == b.parcel.batch && a.parcel.number < b.parcel.number {
				w.checkFollows(a, b, true)
			}
		}
	}
}

func (w *world) checkBarriers(messages []*placed) {
	for i, barrier := range messages {
		if !barrier.deliveries[0].Barrier {
			continue
		}
		for _, before := range messages[:i] {
			w.checkFollows(before, barrier, false)
		}
		for _, after := range messages[i+1:] {
			w.checkFollows(barrier, after, false)
		}
	}
}
