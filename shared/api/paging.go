package api

import (
	"cmp"
	"strconv"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

// pageOf pages a short list that is read whole.
func pageOf[T any](all []T, paging wire.Paging) (wire.List[T], error) {
	limit, err := catalog.PageLimit(paging)
	if err != nil {
		return wire.List[T]{}, err
	}
	start, err := strconv.Atoi(cmp.Or(paging.Cursor, "0"))
	if err != nil || start < 0 {
		return wire.List[T]{}, problem.New(problem.InvalidCursor, "cursor is not from this list; start again without it").At("cursor")
	}
	rest := all[min(start, len(all)):]
	if len(rest) <= limit {
		return wire.List[T]{Items: rest}, nil
	}
	return wire.List[T]{Items: rest[:limit], Cursor: strconv.Itoa(start + limit)}, nil
}
