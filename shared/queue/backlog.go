package queue

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/compact"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/table"
)

// A consumer with a maxBacklog has one item, with an attribute for each of its
// leases. A lease reserves before it claims, and then notes where its holds are.
// Acks leave the item alone: when it looks full, the pages say what is still held.
const (
	consumerPrefix    = "consumer/"
	reservationPrefix = "R"
	attrRevision      = "rev"
	attrExpires       = "expires"

	// reconcileEvery keeps the item small under a limit that is never reached.
	reconcileEvery = 8
	// maxConsumerBytes leaves room in the item for a lease over 1,000 pages.
	maxConsumerBytes = 256 << 10
	consumerLife     = 7 * 24 * time.Hour
)

var errReservationLost = errors.New("another lease of this consumer reserved first")

type reservation struct {
	count int
	// until ends a reservation whose holds were never noted.
	until time.Time
	holds []heldAt
}

func (r reservation) value() table.Value {
	var w compact.Writer
	w.Int(int64(r.count))
	w.Time(r.until)
	for _, hold := range r.holds {
		w.Text(hold.Page.String())
		w.Int(int64(hold.Owner))
	}
	return table.Bytes(w)
}

func decodeReservation(value table.Value) (reservation, error) {
	r := compact.NewReader(value.Bytes())
	decoded := reservation{count: r.UpTo(catalog.MaxBacklog), until: r.Time()}
	for r.More() {
		address, _ := page.ParseAddress(r.Text())
		decoded.holds = append(decoded.holds, heldAt{address, page.Token(r.Int())})
	}
	return decoded, r.Close()
}

// backlog is one attempt's claim on a consumer's limit. Nil is no limit.
type backlog struct {
	table    table.Table
	key      table.Key
	name     string
	messages func() int
	reserved bool
	// reserving is shared by the parallel claims of one attempt.
	once      sync.Once
	err       error
	item      table.Item
	unchanged table.Condition
}

// limitBacklog lowers what this attempt may take to what the consumer has room for.
func (l *leasing) limitBacklog(ctx context.Context, dest *catalog.Record) error {
	limit := min(cmp.Or(l.request.MaxBacklog, dest.MaxBacklog), cmp.Or(dest.MaxBacklog, l.request.MaxBacklog))
	if limit == 0 {
		return nil
	}
	key := table.Key{PK: dest.Annex, SK: consumerPrefix + string(segment.Derive(l.request.Consumer))}
	old, err := l.table.Get(ctx, key, table.Strong)
	if err != nil {
		return err
	}
	reservations, err := l.reservations(ctx, dest, old, limit)
	if err != nil {
		return err
	}
	item := table.Item{attrRevision: table.Int(int64(l.random() >> 16)), attrExpires: table.Int(compact.Millis(l.at.Add(consumerLife)))}
	for name, r := range reservations {
		item[name], limit = r.value(), limit-r.count
	}
	if table.ItemBytes(key, item) > maxConsumerBytes {
		limit = 0
	}
	l.left.count = min(l.left.count, max(limit, 0))
	l.awaitRoom(reservations)
	name := reservationPrefix + l.pages.NewToken().String()
	item[name] = reservation{count: l.left.count, until: l.leaseEnd(dest).Add(replyMargin)}.value()
	l.backlog = &backlog{
		table: l.table, key: key, name: name, item: item, unchanged: table.Equal(attrRevision, old[attrRevision]),
		messages: func() int { return len(l.messages) },
	}
	return nil
}

// awaitRoom lets an ack in this process wake a poll that its consumer's limit holds back.
func (l *leasing) awaitRoom(reservations map[string]reservation) {
	var leases []page.Token
	for _, r := range reservations {
		for i := 0; l.full() && i < len(r.holds); i++ {
			leases = append(leases, r.holds[i].Owner)
		}
	}
	l.waiters.await(l.waiter, leases)
}

func (l *leasing) reservations(ctx context.Context, dest *catalog.Record, item table.Item, limit int) (map[string]reservation, error) {
	reservations, total := map[string]reservation{}, 0
	for name, value := range item {
		if !strings.HasPrefix(name, reservationPrefix) {
			continue
		}
		r, err := decodeReservation(value)
		if err != nil {
			return nil, err
		}
		if len(r.holds) > 0 || r.count > 0 && r.until.After(l.at) {
			reservations[name], total = r, total+r.count
		}
	}
	if total+l.left.count <= limit && (len(reservations) == 0 || len(reservations)%reconcileEvery != 0) {
		return reservations, nil
	}
	return reservations, l.reconcile(ctx, dest, reservations)
}

// reconcile counts what each reservation still holds.
func (l *leasing) reconcile(ctx context.Context, dest *catalog.Record, reservations map[string]reservation) error {
	family, err := l.catalog.Children(ctx, dest)
	if err != nil {
		return err
	}
	current := map[page.Epoch]bool{dest.Head.Epoch: true}
	for _, child := range family {
		current[child.Head.Epoch] = true
	}
	var addresses []page.Address
	for _, name := range slices.Sorted(maps.Keys(reservations)) {
		for _, hold := range reservations[name].holds {
			if current[hold.Page.Epoch] && !slices.Contains(addresses, hold.Page) {
				addresses = append(addresses, hold.Page)
			}
		}
	}
	trees, err := l.pages.ReadTrees(ctx, addresses)
	if err != nil {
		return err
	}
	held := map[page.Token]int{}
	for _, tree := range trees {
		for _, place := range tree.Held() {
			if place.Hold.State == page.Leased && place.Hold.Due.After(l.at) {
				held[place.Hold.Owner]++
			}
		}
	}
	for name, r := range reservations {
		if len(r.holds) == 0 {
			continue
		}
		r.holds, r.count = slices.DeleteFunc(r.holds, func(h heldAt) bool { return held[h.Owner] == 0 }), 0
		for _, hold := range r.holds {
			r.count += held[hold.Owner]
		}
		if reservations[name] = r; r.count == 0 {
			delete(reservations, name)
		}
	}
	return nil
}

// reserve is called just before a claim, so that an idle poll writes nothing.
func (b *backlog) reserve(ctx context.Context) error {
	if b == nil {
		return nil
	}
	b.once.Do(func() {
		b.err = b.table.Put(table.Staged(ctx), b.key, b.item, b.unchanged)
		if current, refused := table.Refused(b.err); refused {
			if b.err = errReservationLost; current[b.name].Exists() {
				b.err = nil // our own write, sent twice
			}
		}
		b.reserved = b.err == nil
	})
	return b.err
}

// record replaces the reservation with what was really leased.
func (b *backlog) record(ctx context.Context, holds []heldAt) error {
	if b == nil || !b.reserved {
		return nil
	}
	action := table.Remove(b.name)
	if len(holds) > 0 {
		action = table.Set(b.name, reservation{count: b.messages(), holds: holds}.value())
	}
	// The new revision keeps a concurrent reservation from writing the old value back.
	_, err := b.table.Update(ctx, b.key, table.Update{Actions: []table.Action{action, table.Add(attrRevision, table.Int(1))}})
	return table.IgnoreRefusal(err)
}

// collectConsumer deletes a scanned item if it is of a consumer that has long gone.
func (e *Engine) collectConsumer(ctx context.Context, row table.Row, now time.Time) (bool, error) {
	if !strings.HasPrefix(row.Key.SK, consumerPrefix) || row.Item[attrExpires].Int() > compact.Millis(now) {
		return false, nil
	}
	err := e.table.Delete(ctx, row.Key, table.Equal(attrRevision, row.Item[attrRevision]))
	return err == nil, table.IgnoreRefusal(err)
}
