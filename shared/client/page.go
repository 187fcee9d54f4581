package client

import (
	"context"
	"net/url"

	"github.com/sluice/sluice/shared/wire"
)

// Page reads one page of the listing at a path in the client's project, for
// callers that keep the cursor between requests of their own.
func Page[T any](ctx context.Context, c *Client, query url.Values, path ...string) (wire.List[T], error) {
	return get[wire.List[T]](ctx, c, c.path(path...), query)
}
