package queue

import (
	"cmp"
	"context"
	"maps"
	"math/big"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/problem"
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

// Browse lists unfinished messages, by priority and then in publish order. It leases nothing.
func (e *Engine) Browse(ctx context.Context, ref catalog.Ref, request wire.BrowseRequest) (wire.List[wire.Message], error) {
	list := wire.List[wire.Message]{Items: []wire.Message{}}
	limit, err := catalog.PageLimit(request.Paging)
	if err != nil {
		return list, err
	}
	projection, err := rule.CompileSelect(request.Select)
	if err != nil {
		return list, err
	}
	from, err := parseScanCursor(request.Cursor, time.Time{})
	if err != nil {
		return list, err
	}
	r, err := e.newReading(ctx, ref, request.Filter)
	if err != nil {
		return list, err
	}
	left := allowance{count: limit, bytes: replyBytes, first: true}
	next, err := e.scan(ctx, r.dest, from, unfinishedPages, r.unfinished(ctx, limit+1, func(_ int, message *wire.Message, stored *segment.Message) (bool, error) {
		weight := stored.Weight()
		if !left.fits(weight) {
			return false, nil
		}
		left.spend(weight)
		list.Items = append(list.Items, detached(message, projection))
		return true, nil
	}))
	list.Cursor = next.String()
	return list, err
}

// detached copies a message out of its part, so that a few matches do not keep many parts in memory.
func detached(message *wire.Message, projection *rule.Projection) wire.Message {
	kept := *message
	kept.Body, kept.Data, kept.Extra = slices.Clone(projection.Apply(kept.Body)), slices.Clone(kept.Data), slices.Clone(kept.Extra)
	return kept
}

func messageNotFound(ref catalog.Ref, id string) error {
	return problem.New(problem.MessageNotFound, "queue %s has no unfinished message %.100q", ref.Name, id)
}

// findUnfinished returns the page of an unfinished message, and its offset there.
func (e *Engine) findUnfinished(ctx context.Context, dest *catalog.Record, id string) (page.Tree, int, error) {
	at, ok := page.ParsePosition(id)
	if !ok || at.Page.Epoch != dest.Head.Epoch || at.Page.Lane.IsTally() {
		return nil, 0, messageNotFound(dest.Ref, id)
	}
	tree, err := e.pages.ReadTree(ctx, at.Page)
	if err == nil && (len(tree) == 0 || !unfinishedOffsets(tree, tree.Held()).Has(at.Offset)) {
		err = messageNotFound(dest.Ref, id)
	}
	return tree, at.Offset, err
}

// Message returns one unfinished message.
func (e *Engine) Message(ctx context.Context, ref catalog.Ref, id string) (wire.Message, error) {
	r, err := e.newReading(ctx, ref, "")
	if err != nil {
		return wire.Message{}, err
	}
	tree, offset, err := e.findUnfinished(ctx, r.dest, id)
	if err != nil {
		return wire.Message{}, err
	}
	var message wire.Message
	_, err = r.each(ctx, tree, tree.Held(), page.Offsets{offset}, 0, 1, func(_ int, found *wire.Message, _ *segment.Message) (bool, error) {
		message = *found
		return true, nil
	})
	if err == nil && message.ID == "" {
		err = problem.New(problem.Conflict, "the stored body of message %s is missing or damaged; restore the table from a backup, or delete the message", id)
	}
	return message, err
}

// DeleteMessage removes one unfinished message, leased or not.
func (e *Engine) DeleteMessage(ctx context.Context, ref catalog.Ref, id string) error {
	dest, err := e.get(ctx, ref)
	if err != nil {
		return err
	}
	tree, offset, err := e.findUnfinished(ctx, dest, id)
	if err != nil {
		return err
	}
	if place := tree.Held()[offset]; place.InTransit {
		if _, err := e.pages.Flush(ctx, place.Ledger); err != nil {
			return err
		}
		if tree, _, err = e.findUnfinished(ctx, dest, id); err != nil {
			return err
		}
	}
	now := e.now()
	count, err := e.moveOut(ctx, dest, tree, func(o offer) (page.Move, bool) { return page.Move{At: now}, o.offset == offset })
	if err == nil && count == 0 {
		err = messageNotFound(ref, id)
	}
	e.waiters.wake(dest, 1)
	return err
}

// Sequence turns a message id into a number that rises with publish order within a priority or a key.
func Sequence(id string) (*big.Int, bool) {
	at, ok := page.ParsePosition(id)
	sequence := big.NewInt(at.Page.Epoch.Generation)
	sequence.Lsh(sequence, 63).Add(sequence, big.NewInt(at.Page.Number))
	return sequence.Mul(sequence, big.NewInt(page.OffsetLimit)).Add(sequence, big.NewInt(int64(at.Offset))), ok
}
