package queue

import (
	"context"
	"reflect"
	"strings"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/rule"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

const (
	viewPrefix    = "view/"
	attrView      = "view"
	maxSavedViews = 100
	// viewBytes ends a stretch whose groups have grown large.
	viewBytes = 1 << 20
)

// View groups and totals the next stretch of a queue's unfinished messages.
func (e *Engine) View(ctx context.Context, ref catalog.Ref, request wire.ViewRequest) (wire.ViewResult, error) {
	from, err := parseScanCursor(request.Cursor, time.Time{})
	if err != nil {
		return wire.ViewResult{}, err
	}
	r, err := e.newReading(ctx, ref, "")
	if err != nil {
		return wire.ViewResult{}, err
	}
	if request.Name != "" {
		if !reflect.ValueOf(request.View).IsZero() {
			return wire.ViewResult{}, problem.Invalid("name", "runs a saved view, so filter, groupBy, sum, min and max must be left out")
		}
		if request.View, err = e.savedView(ctx, r.dest, request.Name); err != nil {
			return wire.ViewResult{}, err
		}
	}
	tally, err := rule.NewTally(request.View)
	if err != nil {
		return wire.ViewResult{}, err
	}
	next, err := e.scan(ctx, r.dest, from, unfinishedPages, r.offering(ctx, page.OffsetLimit, func(int, *wire.Message, *segment.Message) (bool, error) {
		if tally.Bytes() >= viewBytes {
			return false, nil
		}
		return true, tally.Add(r.subject)
	}))
	return wire.ViewResult{Groups: tally.Groups(), Cursor: next.String()}, err
}

func viewKey(dest *catalog.Record, name string) table.Key {
	return table.Key{PK: dest.Annex, SK: viewPrefix + name}
}

func (e *Engine) savedView(ctx context.Context, dest *catalog.Record, name string) (view wire.View, err error) {
	var item table.Item
	if catalog.CheckName("name", name) == nil {
		item, err = e.table.Get(ctx, viewKey(dest, name), table.Strong)
	}
	if err != nil || item == nil {
		return view, orRefusal(err, problem.New(problem.NotFound, "queue %s has no saved view %.130q", dest.Name, name))
	}
	return view, wire.Unmarshal([]byte(item[attrView].Text()), &view)
}

// SaveView keeps a view on its queue, in place of any with the same name.
func (e *Engine) SaveView(ctx context.Context, ref catalog.Ref, view wire.SavedView) error {
	if err := catalog.CheckName("name", view.Name); err != nil {
		return err
	}
	if _, err := rule.NewTally(view.View); err != nil {
		return err
	}
	dest, err := e.get(ctx, ref)
	if err != nil {
		return err
	}
	saved, err := e.savedViews(ctx, dest)
	if err != nil {
		return err
	}
	if _, err := e.savedView(ctx, dest, view.Name); len(saved) >= maxSavedViews && err != nil {
		return problem.New(problem.Conflict, "queue %s has %d saved views, which is the limit; delete one first", ref.Name, maxSavedViews)
	}
	encoded, err := wire.Marshal(view.View)
	if err != nil {
		return err
	}
	return e.table.Put(ctx, viewKey(dest, view.Name), table.Item{attrView: table.String(string(encoded))})
}

// SavedViews lists a queue's saved views by name.
func (e *Engine) SavedViews(ctx context.Context, ref catalog.Ref) ([]wire.SavedView, error) {
	dest, err := e.get(ctx, ref)
	if err != nil {
		return nil, err
	}
	return e.savedViews(ctx, dest)
}

func (e *Engine) savedViews(ctx context.Context, dest *catalog.Record) ([]wire.SavedView, error) {
	views := []wire.SavedView{}
	for row, err := range table.EachRow(ctx, e.table, table.Prefix(dest.Annex, viewPrefix)) {
		view := wire.SavedView{Name: strings.TrimPrefix(row.Key.SK, viewPrefix)}
		if err == nil {
			err = wire.Unmarshal([]byte(row.Item[attrView].Text()), &view.View)
		}
		if err != nil {
			return nil, err
		}
		views = append(views, view)
	}
	return views, nil
}

// DeleteView removes a saved view.
func (e *Engine) DeleteView(ctx context.Context, ref catalog.Ref, name string) error {
	dest, err := e.get(ctx, ref)
	if err != nil {
		return err
	}
	if _, err := e.savedView(ctx, dest, name); err != nil {
		return err
	}
	return e.table.Delete(ctx, viewKey(dest, name))
}
