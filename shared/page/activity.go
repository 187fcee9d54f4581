package page

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/table"
)

// Activity is when a page, a lane or a queue was last used.
type Activity struct {
	PublishedAt time.Time `json:"p,omitzero"`
	LeasedAt    time.Time `json:"l,omitzero"`
	ConsumedAt  time.Time `json:"c,omitzero"`
	ConsumedID  string    `json:"i,omitempty"`
}

// Merge keeps the later of each.
func (a Activity) Merge(other Activity) Activity {
	if other.PublishedAt.After(a.PublishedAt) {
		a.PublishedAt = other.PublishedAt
	}
	if other.LeasedAt.After(a.LeasedAt) {
		a.LeasedAt = other.LeasedAt
	}
	// Within a lane, longer ids and then greater ones are later.
	tie := cmp.Or(cmp.Compare(len(other.ConsumedID), len(a.ConsumedID)), cmp.Compare(other.ConsumedID, a.ConsumedID))
	if cmp.Or(other.ConsumedAt.Compare(a.ConsumedAt), tie) > 0 {
		a.ConsumedAt, a.ConsumedID = other.ConsumedAt, other.ConsumedID
	}
	return a
}

// Activity reads the times that publishes, leases and acks leave as they pass.
func (p *Page) Activity() Activity {
	at := func(name string) time.Time {
		if !p.item[name].Exists() {
			return time.Time{}
		}
		return p.Born.Add(time.Duration(p.item[name].Int()) * time.Millisecond)
	}
	activity := Activity{PublishedAt: at(attrPublishedAt), LeasedAt: at(attrLeasedAt), ConsumedAt: at(attrConsumedAt)}
	if !activity.ConsumedAt.IsZero() {
		activity.ConsumedID = Position{p.Root(), int(p.item[attrConsumed].Int())}.String()
	}
	return activity
}

// TouchedAt is the last time that anything happened on the page.
func (t Tree) TouchedAt() time.Time {
	activity := t.Activity()
	return slices.MaxFunc([]time.Time{t[0].Born, activity.PublishedAt, activity.LeasedAt, activity.ConsumedAt}, time.Time.Compare)
}

// stamp stores a time as its distance from the page's birth, which is shorter.
func stamp(name string, now, born time.Time) table.Action {
	return table.Set(name, table.Int(now.Sub(born).Milliseconds()))
}

// Activity is the latest of the page's and its sheets'.
func (t Tree) Activity() (activity Activity) {
	for _, p := range t {
		activity = activity.Merge(p.Activity())
	}
	return activity
}
