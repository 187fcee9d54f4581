package client

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/sluice/sluice/shared/wire"
)

// View runs a view over the whole queue. The largest group comes first.
func (q Queue) View(ctx context.Context, view wire.ViewRequest) ([]wire.Group, error) {
	var merged Groups
	for page, err := range q.ViewPages(ctx, view) {
		if err != nil {
			return nil, err
		}
		merged.Add(page.Groups)
	}
	return merged.Sorted(), nil
}

// ViewPages runs a view a stretch at a time, for a caller that may stop early. Groups merges them.
func (q Queue) ViewPages(ctx context.Context, view wire.ViewRequest) iter.Seq2[wire.ViewResult, error] {
	return pages(view.Cursor, func(cursor string) (wire.ViewResult, string, error) {
		stretch := view
		stretch.Cursor = cursor
		result, err := call[wire.ViewResult](ctx, q.client, request{method: http.MethodPost, path: q.path("view"), body: stretch})
		return result, result.Cursor, err
	})
}

// SaveView keeps a view on the queue, in place of any of that name.
func (q Queue) SaveView(ctx context.Context, name string, view wire.View) error {
	_, err := q.client.send(ctx, request{method: http.MethodPut, path: q.path("views", name), body: view})
	return err
}

// SavedView returns one saved view.
func (q Queue) SavedView(ctx context.Context, name string) (wire.SavedView, error) {
	return get[wire.SavedView](ctx, q.client, q.path("views", name), nil)
}

// SavedViews lists the queue's saved views.
func (q Queue) SavedViews(ctx context.Context) iter.Seq2[wire.SavedView, error] {
	return list[wire.SavedView](ctx, q.client, q.path("views"), nil)
}

// DeleteView forgets a saved view.
func (q Queue) DeleteView(ctx context.Context, name string) error {
	return q.client.remove(ctx, q.path("views", name), nil)
}

// Groups merges the stretches of one view. Totals stay exact at any size.
// The zero value is ready to use.
type Groups struct{ byKey map[string]wire.Group }

// Add merges one stretch.
func (g *Groups) Add(groups []wire.Group) {
	if g.byKey == nil {
		g.byKey = map[string]wire.Group{}
	}
	for _, group := range groups {
		key := groupKey(group)
		if earlier, seen := g.byKey[key]; seen {
			group.Count += earlier.Count
			group.Sum = mergeTotals(earlier.Sum, group.Sum, addNumbers)
			group.Min = mergeTotals(earlier.Min, group.Min, pickNumber(-1))
			group.Max = mergeTotals(earlier.Max, group.Max, pickNumber(+1))
		}
		g.byKey[key] = group
	}
}

// Sorted returns the groups, largest first and then by key.
func (g *Groups) Sorted() []wire.Group {
	keys := slices.SortedFunc(maps.Keys(g.byKey), func(a, b string) int {
		return cmp.Or(cmp.Compare(g.byKey[b].Count, g.byKey[a].Count), strings.Compare(a, b))
	})
	groups := make([]wire.Group, len(keys))
	for i, key := range keys {
		groups[i] = g.byKey[key]
	}
	return groups
}

func groupKey(group wire.Group) string {
	var key strings.Builder
	for _, part := range group.Key {
		key.Write(part)
		key.WriteByte(0) // which JSON text never holds
	}
	return key.String()
}

func mergeTotals(earlier, later []wire.JSON, merge func(a, b wire.JSON) wire.JSON) []wire.JSON {
	merged := slices.Clone(later)
	for i := range min(len(earlier), len(later)) {
		switch {
		case later[i].Kind() != '0':
			merged[i] = earlier[i]
		case earlier[i].Kind() == '0':
			merged[i] = merge(earlier[i], later[i])
		}
	}
	return merged
}

func addNumbers(a, b wire.JSON) wire.JSON {
	var sum apd.Decimal
	_, _ = apd.BaseContext.Add(&sum, parseNumber(a), parseNumber(b)) // It neither rounds nor, on a view's numbers, overflows.
	sum.Reduce(&sum)
	return sum.Append(nil, 'f')
}

func pickNumber(sign int) func(a, b wire.JSON) wire.JSON {
	return func(a, b wire.JSON) wire.JSON {
		if parseNumber(a).Cmp(parseNumber(b)) == sign {
			return a
		}
		return b
	}
}

func parseNumber(number wire.JSON) *apd.Decimal {
	var parsed apd.Decimal
	_, _, _ = parsed.SetString(string(number)) // It was decoded as a JSON number.
	return &parsed
}
