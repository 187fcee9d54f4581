package client

import (
	"context"
	"iter"
	"maps"
	"net/url"

	"github.com/sluice/sluice/shared/wire"
)

// Collect reads an iterator to its end, or to its first error.
func Collect[T any](items iter.Seq2[T, error]) ([]T, error) {
	all := []T{}
	for item, err := range items {
		if err != nil {
			return all, err
		}
		all = append(all, item)
	}
	return all, nil
}

// Page reads one page of the listing at a path in the client's project, for
// callers that keep the cursor between requests of their own.
func Page[T any](ctx context.Context, c *Client, query url.Values, path ...string) (wire.List[T], error) {
	return get[wire.List[T]](ctx, c, c.path(path...), query)
}

// pages calls fetch with each cursor that it returns, until there is none.
func pages[T any](start string, fetch func(cursor string) (T, string, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for cursor := start; ; {
			page, next, err := fetch(cursor)
			if !yield(page, err) || err != nil || next == "" {
				return
			}
			cursor = next
		}
	}
}

// list iterates over the items of a listing, through short and empty pages.
// Unless the query has a limit, a caller that reads past the server's first page gets the largest pages.
func list[T any](ctx context.Context, c *Client, path []string, query url.Values) iter.Seq2[T, error] {
	listing := pages(query.Get("cursor"), func(cursor string) (wire.List[T], string, error) {
		paged := url.Values{}
		maps.Copy(paged, query)
		maps.Copy(paged, params("cursor", cursor))
		if cursor != query.Get("cursor") && !query.Has("limit") {
			paged.Set("limit", countParam(wire.MaxListLimit))
		}
		page, err := get[wire.List[T]](ctx, c, path, paged)
		return page, page.Cursor, err
	})
	return flatten(listing, func(page wire.List[T]) []T { return page.Items })
}

func flatten[Page, T any](listing iter.Seq2[Page, error], items func(Page) []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for page, err := range listing {
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, item := range items(page) {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}
