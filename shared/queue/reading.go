package queue

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/rule"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/wire"
)

// readBudget bounds one stretch of a browse, view, redrive or replay, in the units of filterBudget.
const readBudget = 2 * filterBudget

// reading goes through the messages of pages without leasing them.
type reading struct {
	*Engine
	dest   *catalog.Record
	at     time.Time
	filter *rule.Expression
	spent  int
	// subject is the message in hand, as its expressions see it.
	subject *rule.Subject
}

func (e *Engine) newReading(ctx context.Context, ref catalog.Ref, filter string) (*reading, error) {
	expression, err := rule.CompileFilter("filter", filter)
	if err != nil {
		return nil, err
	}
	dest, err := e.get(ctx, ref)
	return &reading{Engine: e, dest: dest, at: e.now(), filter: expression}, err
}

// found is a message that matched. Returning false for it stops the reading before it.
type found func(offset int, message *wire.Message, stored *segment.Message) (bool, error)

func unfinishedOffsets(tree page.Tree, held map[int]page.Place) page.Offsets {
	return page.Sorted(slices.AppendSeq(tree[0].Waiting(), maps.Keys(held)))
}

// unfinished makes a visitor that offers each matching unfinished message.
func (r *reading) unfinished(ctx context.Context, ahead int, use found) visitor {
	return func(tree page.Tree, from int) (int, error) {
		held := tree.Held()
		return r.each(ctx, tree, held, unfinishedOffsets(tree, held), from, ahead, use)
	}
}

func (r *reading) each(ctx context.Context, tree page.Tree, held map[int]page.Place, offsets page.Offsets, from, ahead int, use found) (int, error) {
	start, _ := slices.BinarySearch(offsets, from)
	root, offsets := tree[0], offsets[start:]
	reader := bodyReader{engine: r.Engine, dest: r.dest, root: root, offsets: offsets, caching: segment.Uncached, ahead: ahead}
	presenter := presenterOf(root)
	if len(offsets) > 0 {
		r.spent += filterPageCost
	}
	for i, offset := range offsets {
		if r.spent >= readBudget {
			return offset, nil
		}
		stored, err := reader.at(ctx, i)
		if err != nil {
			return offset, err
		}
		if stored == nil {
			r.reportDamage(ctx, r.dest, root, offset)
			continue
		}
		message := presenter.present(stored, offset, 0)
		describe(&message, root, offset, held[offset].Hold, r.at)
		r.subject = rule.NewSubject(&message)
		matches, err := r.filter.Matches(r.subject)
		if err == nil && matches {
			var onward bool
			if onward, err = use(offset, &message, stored); !onward {
				return offset, err
			}
		}
		r.spent += workOn(stored, r.subject)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return offset, err
		}
	}
	return wholePage, nil
}

// describe adds what the page knows of a message.
func describe(message *wire.Message, root *page.Page, offset int, hold *page.Hold, now time.Time) {
	switch {
	case hold != nil:
		message.State, message.Deliveries = stateOf(hold, now), hold.Deliveries
		if message.State == wire.Delayed {
			message.DueAt = hold.Due
		} else if message.State == wire.InFlight && hold.State == page.Leased {
			message.LeasedUntil = hold.Due
		}
	case offset >= root.Next || root.Skipped.Has(offset):
		message.State = wire.Waiting
	default:
		message.State = wire.Done
	}
}
