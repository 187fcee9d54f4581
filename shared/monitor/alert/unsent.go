package alert

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sluice/sluice/shared/document"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

const unsentPartition = "alerts#unsent"

type record struct {
	Alert wire.Alert `json:"alert"`
	// DueAt is when to send it next; zero once there is nothing left to send.
	DueAt time.Time `json:"dueAt,omitzero"`
}

func (r record) index() table.Item {
	if r.DueAt.IsZero() {
		return nil
	}
	return table.Item{table.AttrIndexPK: table.String(unsentPartition), table.AttrIndexSK: table.String(table.TimeKey(r.DueAt))}
}

// Ref names an alert.
type Ref struct{ Project, ID string }

func splitKey(key table.Key) (project, id string) {
	project, id, _ = strings.Cut(key.SK, "#")
	return project, id
}

// Due lists up to limit alerts that may need sending. The index lags, so it
// can miss the newest and include finished ones.
func (l *Log) Due(ctx context.Context, limit int) ([]Ref, error) {
	found, err := table.FirstEntries(ctx, l.Table, table.Span{Partition: unsentPartition, To: table.TimeKey(l.Clock.Now())}, limit)
	if err != nil {
		return nil, fmt.Errorf("find unsent alerts: %w", err)
	}
	refs := make([]Ref, len(found.Entries))
	for i, entry := range found.Entries {
		refs[i].Project, refs[i].ID = splitKey(entry.Key)
	}
	return refs, nil
}

// Unsent is an alert that is due. Change its Notifications, then Save.
type Unsent struct {
	wire.Alert
	stored document.Document[record]
	table  table.Table
}

// Open reads an alert, and reports whether it is due.
func (l *Log) Open(ctx context.Context, ref Ref) (*Unsent, bool, error) {
	stored, err := document.Load[record](ctx, l.Table, key(ref.Project, ref.ID))
	// A first attempt never waits: the alert's time may come from a clock that is ahead.
	due := !stored.Value.DueAt.IsZero() && (len(stored.Value.Alert.Notifications) == 0 || !stored.Value.DueAt.After(l.Clock.Now()))
	return &Unsent{Alert: stored.Value.Alert, stored: stored, table: l.Table}, due, err
}

// Save stores the notifications and when the alert is next due: never, for the
// zero time. It fails with document.ErrChanged if another sender saved first.
func (u *Unsent) Save(ctx context.Context, dueAt time.Time) error {
	u.stored.Value = record{Alert: u.Alert, DueAt: dueAt}
	return u.stored.Save(ctx, u.table, u.stored.Value.index())
}
