package queue

import (
	"context"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/wire"
)

// purgePages bounds the count in a purge's answer. Retention counts again in full.
const purgePages = 200

// purgePlan is stored under a purge's idempotency key.
type purgePlan struct {
	Generation int64 `json:"generation"`
	wire.PurgeResult
}

// Purge removes a queue's waiting, delayed and in-flight messages at once, or
// with children its whole family's. Retention erases the bodies afterwards.
func (e *Engine) Purge(ctx context.Context, ref catalog.Ref, children bool, idempotencyKey string) (wire.PurgeResult, error) {
	if err := checkKey("Idempotency-Key", idempotencyKey); err != nil {
		return wire.PurgeResult{}, err
	}
	began := e.now()
	dest, err := e.get(ctx, ref)
	if err != nil {
		return wire.PurgeResult{}, err
	}
	members, err := e.members(ctx, dest, children)
	if err != nil {
		return wire.PurgeResult{}, err
	}
	results := make([]wire.PurgeResult, len(members))
	err = fan.Each(ctx, len(members), func(i int) (err error) {
		results[i], err = e.purge(ctx, members[i], idempotencyKey, began)
		return err
	})
	total := wire.PurgeResult{Exact: true}
	for _, result := range results {
		total = wire.PurgeResult{Removed: total.Removed + result.Removed, Exact: total.Exact && result.Exact}
	}
	return total, err
}

func (e *Engine) purge(ctx context.Context, dest *catalog.Record, key string, began time.Time) (wire.PurgeResult, error) {
	counted, err := e.census(ctx, dest, dest.Head, purgePages)
	if err != nil {
		return wire.PurgeResult{}, err
	}
	plan := purgePlan{dest.Head.Epoch.Generation, wire.PurgeResult{Removed: counted.pending(), Exact: counted.exact}}
	if key != "" {
		note := segment.Draft{At: began, Reusable: true}
		note.ID, note.Until = segment.Derive(dest.Annex, "purge/"+key), began.Add(seconds(dest.DedupSeconds))
		if note.Plan, err = wire.Marshal(plan); err != nil {
			return wire.PurgeResult{}, err
		}
		first, _, err := e.segments.Put(ctx, note)
		if err == nil {
			err = wire.Unmarshal(first.Plan, &plan)
		}
		if err == nil && plan.Generation > dest.Head.Epoch.Generation {
			dest, err = e.get(ctx, dest.Ref)
		}
		// The first attempt chose which generation ends. A later one is not this purge's to take.
		if err != nil || plan.Generation != dest.Head.Epoch.Generation {
			return plan.PurgeResult, err
		}
		// After a long freeze, the note of an earlier attempt may have been erased.
		if e.now().Sub(began) > publishLimit {
			return wire.PurgeResult{}, errLate
		}
	}
	e.hints.forget(dest.Ref)
	return plan.PurgeResult, e.catalog.End(ctx, dest, catalog.Ending{
		Totals: counted.totals(), Removed: counted.pending(), Estimated: !counted.exact, Activity: counted.activity,
	})
}
