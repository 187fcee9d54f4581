package page

import (
	"context"
	"time"

	"github.com/sluice/sluice/shared/table"
)

// Claim leases the next count waiting messages of a page that has no Skipped
// ones. The table does the arithmetic, so consumers do not conflict; it fails
// only if fewer are left of those that p showed.
func (s *Store) Claim(ctx context.Context, p *Page, count int, due time.Time) (Applied, error) {
	id, now := s.NewToken(), s.clock.Now()
	name := string(leasePrefix) + id.String()
	var update table.Update
	update.If(
		table.Equal(attrNonce, p.item[attrNonce]),
		// Sent twice, the claim must not take a second run of messages.
		table.Absent(name), table.Absent(string(holdPrefix)+id.String()),
		table.Absent(attrSkipped),
		table.AtMost(attrNext, table.Int(int64(p.Count-count))),
	)
	update.Do(
		table.Sum(name, attrNext, int64(pack(count, due, p.Born))),
		table.Sum(attrNext, attrNext, int64(count)),
		stamp(attrLeasedAt, now, p.Born),
	)
	p.keepBound(&update, due, now)
	result, err := s.update(ctx, p.Address, update)
	if err != nil || result.now == nil {
		return Applied{}, err
	}
	for _, hold := range result.now.AllHolds() {
		if hold.ID == id {
			return Applied{OK: true, Page: result.now, Added: []Hold{hold}}, nil
		}
	}
	return Applied{Page: result.now}, nil
}

// Claimed is all that it takes to ack a hold made by Claim without reading it.
type Claimed struct {
	Page   Address
	Born   time.Time
	ID     Token
	Packed Packed
}

// Consume finishes offsets of a claimed hold in one write, and returns those
// that were still in it. The condition is on that hold alone.
func (s *Store) Consume(ctx context.Context, claimed Claimed, offsets Offsets) (Offsets, *Page, error) {
	name, left := string(leasePrefix)+claimed.ID.String(), leftName(claimed.ID)
	update := table.Update{Conditions: []table.Condition{table.Equal(name, table.Int(int64(claimed.Packed)))}}
	if len(offsets) == claimed.Packed.Count() {
		update.Do(table.Remove(name), table.Remove(left))
	} else {
		update.Do(table.Add(left, table.IntSet(offsets.members()...)))
	}
	update.Do(consumedTrace(offsets[len(offsets)-1], s.clock.Now(), claimed.Born)...)
	result, err := s.update(ctx, claimed.Page, update)
	if err != nil || !result.applied() {
		return nil, result.now, err
	}
	return offsets.Without(offsetsOf(result.before[left].IntSet())), result.now, nil
}
