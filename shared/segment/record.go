package segment

import (
	"context"
	"errors"
	"time"

	"github.com/sluice/sluice/shared/compact"
	"github.com/sluice/sluice/shared/table"
)

const (
	attrNonce       = "n"
	attrShape       = "z"
	attrUntil       = "u"
	attrFingerprint = "h"
	attrWindow      = "w"
	attrPlan        = "p"
	attrLanding     = "l"
	attrBody        = "b"
	attrChunks      = "c"
	// An id that is used again while its first segment is still stored points to the second.
	attrAlias      = "a"
	attrAliasUntil = "au"
)

// Record is a segment without its bodies: what every attempt at a publish agrees on.
type Record struct {
	Ref
	// Until ends the time in which the id stands for this publish.
	Until       time.Time
	Fingerprint []byte
	// Window names the first of the few pages in which the reference may land.
	// A record without one is a note: it holds only a Plan.
	Window string
	Plan   []byte
	// Landing is where the reference landed. It is set when the bodies are
	// erased before Until, as then no page is left to tell a retry.
	Landing string
	// Owner is set on a record that never expires, so that it goes with its destination.
	Owner string
}

func decodeRecord(id ID, item table.Item) Record {
	shape := item[attrShape].Int()
	return Record{
		Ref:         Ref{id, item[attrNonce].Text(), ShapeOf(int(shape&1023), shape>>10)},
		Until:       compact.FromMillis(item[attrUntil].Int()),
		Fingerprint: item[attrFingerprint].Bytes(),
		Window:      item[attrWindow].Text(),
		Plan:        item[attrPlan].Bytes(),
		Landing:     item[attrLanding].Text(),
	}
}

func (r Record) item() table.Item {
	item := table.Item{
		attrNonce: table.String(r.Nonce),
		attrShape: table.Int(int64(r.Count) | r.Traits()<<10),
		attrUntil: table.Int(compact.Millis(r.Until)),
	}
	if len(r.Fingerprint) > 0 {
		item[attrFingerprint] = table.Bytes(r.Fingerprint)
	}
	if len(r.Plan) > 0 {
		item[attrPlan] = table.Bytes(r.Plan)
	}
	if r.Owner != "" {
		item[table.AttrOwner] = table.String(r.Owner)
	}
	if r.Window != "" {
		item[attrWindow] = table.String(r.Window)
	} else {
		item[table.AttrIndexPK], item[table.AttrIndexSK] = expiryEntry(r.ID, r.Until)
	}
	return item
}

// ErrWithdrawn says that a record was removed before its reference landed.
var ErrWithdrawn = errors.New("segment was withdrawn")

// Find returns the record that an id stands for at a time, if any.
func (s *Store) Find(ctx context.Context, id ID, at time.Time) (Record, bool, error) {
	item, err := s.table.Get(ctx, id.key(), table.Strong)
	if err != nil {
		return Record{}, false, err
	}
	return s.standing(ctx, id, item, at)
}

func (s *Store) standing(ctx context.Context, id ID, item table.Item, at time.Time) (Record, bool, error) {
	if alias := ID(item[attrAlias].Text()); alias != "" {
		target, err := s.table.Get(ctx, alias.key(), table.Strong)
		if err != nil {
			return Record{}, false, err
		}
		id, item = alias, target
	}
	record := decodeRecord(id, item)
	return record, item != nil && at.Before(record.Until), nil
}

// Reload reads a record again, or returns ErrWithdrawn.
func (s *Store) Reload(ctx context.Context, ref Ref) (Record, error) {
	item, err := s.table.Get(ctx, ref.ID.key(), table.Strong)
	if err != nil {
		return Record{}, err
	}
	return sameRecord(ref, item)
}

func sameRecord(ref Ref, item table.Item) (Record, error) {
	record := decodeRecord(ref.ID, item)
	if record.Nonce != ref.Nonce || record.Window == "" && record.Landing == "" {
		return Record{}, ErrWithdrawn
	}
	return record, nil
}

// unchanged guards against another attempt moving the window or renewing the record, and against erasing.
func (r Record) unchanged() []table.Condition {
	window := table.Equal(attrWindow, table.String(r.Window))
	if r.Window == "" {
		window = table.Absent(attrWindow)
	}
	return []table.Condition{table.Equal(attrNonce, table.String(r.Nonce)), window, table.Equal(attrUntil, table.Int(compact.Millis(r.Until)))}
}

// MoveWindow is for a record whose window is sealed without its reference. Of
// racing attempts one wins, and each gets the record as it then stands.
func (s *Store) MoveWindow(ctx context.Context, record Record, window string) (Record, error) {
	_, err := s.table.Update(table.Staged(ctx), record.ID.key(), table.Update{
		Actions:    []table.Action{table.Set(attrWindow, table.String(window))},
		Conditions: record.unchanged(),
	})
	if current, refused := table.Refused(err); refused {
		return sameRecord(record.Ref, current)
	}
	record.Window = window
	return record, err
}
