package queue

import (
	"context"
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
	next, err := e.scan(ctx, r.dest, from, unfinishedPages, r.offering(ctx, limit+1, func(_ int, message *wire.Message, stored *segment.Message) (bool, error) {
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
	_, err = r.each(ctx, chosen{tree: tree, held: tree.Held(), offsets: page.Offsets{offset}}, 1, func(_ int, found *wire.Message, _ *segment.Message) (bool, error) {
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
