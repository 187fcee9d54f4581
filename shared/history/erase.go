package history

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/shared/table"
)

const concurrentDeletes = 16

// Erase deletes every item of a span.
func Erase(ctx context.Context, t table.Table, span table.Span) error {
	deletes, ctx := errgroup.WithContext(ctx)
	deletes.SetLimit(concurrentDeletes)
	for row, err := range table.EachRow(ctx, t, span) {
		if err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err(), deletes.Wait())
		}
		deletes.Go(func() error { return t.Delete(ctx, row.Key) })
	}
	return deletes.Wait()
}
