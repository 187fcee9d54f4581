package page

import (
	"cmp"
	"context"
	"slices"

	"github.com/sluice/sluice/shared/compact"
	"github.com/sluice/sluice/shared/table"
)

// A write is billed by the size of the whole item, so a page with many holds
// hands them to a sheet: one write moves them to its outbox, a second copies the
// outbox to the sheet, and a third clears it. Anyone can do the last two.
const (
	crowd = 20
	// crush is when a hand-over is tried on every write, not just now and then.
	crush      = 3 * crowd
	maxHandful = 30
	// crushBytes is the same for holds that carry long reasons.
	crushBytes = 16 << 10
)

func (p *Page) crowded() bool {
	holds := len(p.Holds)
	if holds < crowd || p.Lane.Kind == Keyed || p.Sheet == "" && p.Count < 2*crowd {
		return false
	}
	bytes := 0
	for i := range p.Holds {
		bytes += len(p.Holds[i].Detail)
	}
	return holds >= crush || bytes >= crushBytes || holds%(crowd/2) == 0
}

// Relieve keeps a page small after a write that added holds or partial acks.
// Losing a race is no error, as a later write tries again.
func (s *Store) Relieve(ctx context.Context, p *Page) error {
	switch {
	case p == nil:
		return nil
	case p.crowded():
		return s.handOver(ctx, p)
	}
	var update table.Update
	for _, hold := range p.spent[:min(len(p.spent), maxSources)] {
		update.If(hold.unchanged()...)
		update.Do(hold.removal()...)
	}
	for i := range p.Holds {
		if hold := &p.Holds[i]; hold.left >= maxLeft && hold.left%fewOffsets == 0 && len(update.Conditions) < 4*maxSources {
			p.takeHeld(&update, hold, nil)
		}
	}
	if len(update.Actions) == 0 {
		return nil
	}
	_, err := s.update(ctx, p.Address, update)
	return err
}

func (s *Store) handOver(ctx context.Context, p *Page) error {
	if len(p.outbox) > 0 {
		_, err := s.Flush(ctx, p)
		return err
	}
	// Large holds stay, since they are the ones that split into more.
	handful := slices.Clone(p.Holds)
	slices.SortStableFunc(handful, func(a, b Hold) int { return cmp.Compare(len(a.Offsets), len(b.Offsets)) })
	for kept := 0; kept < 4 && len(handful[len(handful)-1].Offsets) > crowd; kept++ {
		handful = handful[:len(handful)-1]
	}
	var update table.Update
	var outbox compact.Writer
	for _, hold := range handful[:min(len(handful), maxHandful)] {
		update.If(hold.unchanged()...)
		update.Do(hold.removal()...)
		outbox.Int(int64(hold.ID))
		hold.encode(&outbox)
	}
	update.If(table.Absent(attrOutbox), table.Equal(attrSheets, p.item[attrSheets]))
	update.Do(table.Set(attrOutbox, table.Bytes(outbox)), table.Set(attrSheets, table.Int(int64(p.Sheets+1))))
	result, err := s.update(ctx, p.Address, update)
	if err == nil && result.applied() {
		_, err = s.Flush(ctx, result.now)
	}
	return err
}

// Flush finishes a hand-over, if one is under way, and returns the page afterwards.
func (s *Store) Flush(ctx context.Context, p *Page) (*Page, error) {
	if p == nil || len(p.outbox) == 0 {
		return p, nil
	}
	address := p.Child(p.Sheets)
	soonest := slices.MinFunc(p.outbox, func(a, b Hold) int { return a.Due.Compare(b.Due) })
	fill := table.Update{Actions: address.dueEntry(table.TimeKey(soonest.Due)).actions()}
	for _, hold := range p.outbox {
		fill.Do(table.Set(hold.general()))
	}
	// Sheets stay until their page is erased, so a late copy cannot undo an ack. After that, its nonce tells it apart.
	err := s.table.Put(ctx, address.Key(), fill.Apply(table.Item{attrBorn: p.item[attrBorn], attrNonce: s.newNonce()}), table.NoItem())
	if err := table.IgnoreRefusal(err); err != nil {
		return nil, err
	}
	result, err := s.update(ctx, p.Address, table.Update{
		Actions:    []table.Action{table.Remove(attrOutbox)},
		Conditions: []table.Condition{table.Equal(attrSheets, p.item[attrSheets])},
	})
	return result.now, err
}
