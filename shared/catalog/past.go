package catalog

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

// Past is what a head remembers of pages that are purged or erased.
type Past struct {
	// Totals are those of this incarnation's purged generations.
	Totals
	Activity page.Activity     `json:"last,omitzero"`
	Purge    *wire.PurgeStatus `json:"purge,omitzero"`
	// Ended lists, oldest first, the generations that are not yet erased.
	Ended []Ended `json:"ended,omitempty"`
}

// Totals count messages over a generation's life.
type Totals struct {
	Published int64 `json:"pub,omitzero"`
	Consumed  int64 `json:"con,omitzero"`
}

// Ended is a generation that a purge or a deletion ended.
type Ended struct {
	Totals
	Generation  int64     `json:"gen"`
	Incarnation int64     `json:"inc"`
	At          time.Time `json:"at"`
	Removed     int64     `json:"removed,omitzero"`
	// Estimated says that the purge had too many pages to count them all.
	Estimated bool `json:"estimated,omitzero"`
	// Counted says that the figures were taken after it ended, and so are final.
	Counted bool `json:"counted,omitzero"`
	// Deletion says that its incarnation ended with it.
	Deletion bool `json:"deletion,omitzero"`
}

// maxEnded and maxEndedLanes keep the head, which every request reads, small.
const (
	maxEnded      = 200
	maxEndedLanes = 4000
)

// Past decodes what the head remembers.
func (r *Record) Past() (past Past, err error) {
	if stored := r.item[attrPast].Text(); stored != "" {
		err = wire.Unmarshal([]byte(stored), &past)
	}
	return past, err
}

// AnnexOf returns the annex of an ended generation's incarnation.
func (r *Record) AnnexOf(ended Ended) string { return r.Ref.annex(ended.Incarnation) }

func (r *Record) setPast(past Past) (table.Update, error) {
	encoded, err := wire.Marshal(past)
	return table.Update{
		Actions:    []table.Action{table.Set(attrPast, table.String(string(encoded)))},
		Conditions: []table.Condition{table.Equal(attrPast, r.item[attrPast])},
	}, err
}

// UpdatePast applies edit to the head's past, again and again until no other
// writer is in the way. edit returns false to leave it alone.
func (s *Store) UpdatePast(ctx context.Context, r *Record, edit func(current *Record, past *Past) bool) (*Record, error) {
	store := r.Head.Epoch.Store
	for range page.MaxAttempts {
		if r == nil || r.Head.Epoch.Store != store {
			return r, nil
		}
		past, err := r.Past()
		if err != nil || !edit(r, &past) {
			return r, err
		}
		update, err := r.setPast(past)
		if err != nil {
			return nil, err
		}
		var written bool
		if r, written, err = s.change(ctx, r, update); err != nil || written {
			return r, err
		}
	}
	return nil, page.ErrContended
}

// Ending describes the end of a destination's current generation.
type Ending struct {
	Totals
	Removed   int64
	Estimated bool
	Activity  page.Activity
	// Delete ends the destination too.
	Delete bool
	// IfUntouched refuses, with ErrTouched, if a lane has got a page or a setting
	// has changed since the record was read.
	IfUntouched bool
}

// ErrTouched says that a destination was in use after all.
var ErrTouched = errors.New("destination changed meanwhile")

// End purges or deletes with one compare-and-set of the generation. If another
// call has ended that generation since r was read, that serves for this one too,
// so sending it twice does no harm.
func (s *Store) End(ctx context.Context, r *Record, ending Ending) error {
	first := r
	for range page.MaxAttempts {
		switch {
		case !r.Live() || r.Incarnation != first.Incarnation:
			return nil
		case r.Head.Epoch != first.Head.Epoch && !ending.Delete:
			return nil
		case ending.IfUntouched && (r.Version != first.Version || !r.item[page.AttrTurns].Equal(first.item[page.AttrTurns])):
			return ErrTouched
		}
		update, err := r.ending(ending, s.clock.Now())
		if err != nil {
			return err
		}
		var written bool
		if r, written, err = s.change(ctx, r, update); err != nil || written {
			return err
		}
	}
	return page.ErrContended
}

func (r *Record) ending(ending Ending, now time.Time) (table.Update, error) {
	past, err := r.Past()
	if err != nil {
		return table.Update{}, err
	}
	if len(past.Ended) >= maxEnded || len(r.item) > maxEndedLanes {
		return table.Update{}, problem.New(problem.Overloaded,
			"%s was purged or deleted %d times since retention last erased it; try again in a minute", r.Name, len(past.Ended))
	}
	generation := r.Head.Epoch.Generation
	past.Ended = append(past.Ended, Ended{
		Totals: ending.Totals, Generation: generation, Incarnation: r.Incarnation, At: now,
		Removed: ending.Removed, Estimated: ending.Estimated, Deletion: ending.Delete,
	})
	if ending.Delete {
		past = Past{Ended: past.Ended}
	} else {
		past.Published += ending.Published
		past.Consumed += ending.Consumed
		past.Activity = past.Activity.Merge(ending.Activity)
		past.Purge = &wire.PurgeStatus{InProgress: true, Removed: ending.Removed, StartedAt: now}
	}
	update, err := r.setPast(past)
	update.Do(table.Set(page.AttrGeneration, table.Int(generation+1)))
	update.If(table.Equal(page.AttrGeneration, table.Int(generation)))
	if ending.Delete {
		update.Do(table.Set(attrDeleted, table.Int(1)), table.Set(attrVersion, table.Int(r.Version+1)))
	}
	if ending.IfUntouched {
		update.If(table.Equal(page.AttrTurns, r.item[page.AttrTurns]))
	}
	return update, err
}

// Recount replaces the figures that an ended generation got while it was still in use.
func (s *Store) Recount(ctx context.Context, r *Record, generation int64, totals Totals, removed int64) (*Record, error) {
	return s.UpdatePast(ctx, r, func(current *Record, past *Past) bool {
		i := slices.IndexFunc(past.Ended, func(e Ended) bool { return e.Generation == generation && !e.Counted })
		if i < 0 {
			return false
		}
		ended := &past.Ended[i]
		if current.Live() && ended.Incarnation == current.Incarnation {
			past.Published += totals.Published - ended.Published
			past.Consumed += totals.Consumed - ended.Consumed
			if i == len(past.Ended)-1 && past.Purge != nil {
				past.Purge.Removed = removed
			}
		}
		ended.Totals, ended.Removed, ended.Counted = totals, removed, true
		return true
	})
}

// Erased forgets an ended generation. With the last one, a purge is finished.
func (s *Store) Erased(ctx context.Context, r *Record, generation int64) (*Record, error) {
	return s.UpdatePast(ctx, r, func(_ *Record, past *Past) bool {
		before := len(past.Ended)
		past.Ended = slices.DeleteFunc(past.Ended, func(e Ended) bool { return e.Generation == generation })
		if past.Purge != nil && !slices.ContainsFunc(past.Ended, func(e Ended) bool { return !e.Deletion }) {
			past.Purge.InProgress, past.Purge.FinishedAt = false, s.clock.Now()
		}
		return len(past.Ended) < before
	})
}

// RemoveIfErased removes the head of a deleted destination that has nothing left to erase.
func (s *Store) RemoveIfErased(ctx context.Context, r *Record) error {
	if r == nil || !r.Deleted {
		return nil
	}
	if past, err := r.Past(); err != nil || len(past.Ended) > 0 {
		return err
	}
	if err := s.retract(ctx, r.Ref); err != nil {
		return err
	}
	// The name may have been created again meanwhile.
	return table.IgnoreRefusal(s.table.Delete(ctx, r.Ref.Key(),
		table.Equal(attrIncarnation, r.item[attrIncarnation]), table.Equal(attrVersion, r.item[attrVersion])))
}
