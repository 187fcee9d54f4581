// Package turn shares things out among function instances through timed claims
// in the table. A claim is never given back: it lapses, so a crash costs nothing.
// Nothing here guards data; a skewed clock only makes two turns overlap.
package turn

import (
	"context"
	"time"

	"github.com/sluice/sluice/shared/table"
)

const (
	attrHolder = "holder"
	attrUntil  = "until"
)

func lapsed(claim table.Item, now time.Time) bool { return claim[attrUntil].Int() <= now.UnixMilli() }

// take makes or renews a claim, unless another holder's is still running.
func take(ctx context.Context, tbl table.Table, key table.Key, holder string, now time.Time, length time.Duration) (bool, error) {
	err := tbl.Put(ctx, key,
		table.Item{attrHolder: table.String(holder), attrUntil: table.Int(now.Add(length).UnixMilli())},
		table.Any(table.NoItem(), table.Equal(attrHolder, table.String(holder)), table.AtMost(attrUntil, table.Int(now.UnixMilli()))))
	return err == nil, table.IgnoreRefusal(err)
}

// DutyLength covers two runs of a schedule that fires anywhere in its minute.
const DutyLength = 130 * time.Second

// OnDuty reports whether a region should run a scheduled job now. It stays the
// same region for as long as that keeps asking, and passes on DutyLength after.
func OnDuty(ctx context.Context, tbl table.Table, job, region string, now time.Time) (bool, error) {
	return take(ctx, tbl, table.Key{PK: "turn#duty", SK: job}, region, now, DutyLength)
}
