package catalog

import (
	"cmp"
	"context"
	"slices"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

// Selection narrows a listing; empty fields match all. Kind needs Project, and Prefix needs Kind.
type Selection struct {
	Project string
	Kind    wire.Kind
	Prefix  string
	// WithDeleted includes the heads that are waiting to be erased.
	WithDeleted bool
}

func (s Selection) prefix() string {
	switch {
	case s.Project == "":
		return ""
	case s.Kind == "":
		return s.Project + "/"
	}
	return Ref{s.Project, s.Kind, s.Prefix}.String()
}

// CursorAfter is the cursor that resumes a listing after a destination.
func CursorAfter(ref Ref) string { return ref.String() }

// PageLimit checks a listing's limit and fills in the default.
func PageLimit(paging wire.Paging) (int, error) {
	return cmp.Or(paging.Limit, 100), InRange("limit", paging.Limit, 0, wire.MaxListLimit)
}

// listNames reads a page of an index partition whose sort keys are names, and so are their own cursors.
func (s *Store) listNames(ctx context.Context, span table.Span, paging wire.Paging) (names []string, cursor string, err error) {
	limit, err := PageLimit(paging)
	if err != nil {
		return nil, "", err
	}
	if len(paging.Cursor) > 3*wire.MaxNameLength || len(span.From) > 3*wire.MaxNameLength {
		return nil, "", problem.New(problem.InvalidCursor, "the cursor or prefix is too long for this listing; start again without it")
	}
	if paging.Cursor != "" {
		span.From = max(span.From, paging.Cursor+" ")
	}
	if span.From > span.To {
		return nil, "", nil
	}
	found, err := table.FirstEntries(ctx, s.table, span, limit+1)
	for _, entry := range found.Entries {
		names = append(names, entry.IndexSK)
	}
	if len(names) > limit {
		names, cursor = names[:limit], names[limit-1]
	}
	return names, cursor, err
}

// List returns destinations in order of project, kind and name. It finds them
// through the index, so on DynamoDB a new one can be missing for a moment.
func (s *Store) List(ctx context.Context, selection Selection, paging wire.Paging) (wire.List[Record], error) {
	names, cursor, err := s.listNames(ctx, table.Prefix(headsPartition, selection.prefix()), paging)
	if err != nil {
		return wire.List[Record]{}, err
	}
	refs := make([]Ref, len(names))
	for i, name := range names {
		refs[i], _ = ParseRef(name)
	}
	heads, err := s.ReadAll(ctx, refs)
	list := wire.List[Record]{Items: make([]Record, 0, len(heads)), Cursor: cursor}
	for _, head := range slices.DeleteFunc(heads, func(head *Record) bool { return head == nil || head.Deleted && !selection.WithDeleted }) {
		list.Items = append(list.Items, *head)
	}
	return list, err
}
