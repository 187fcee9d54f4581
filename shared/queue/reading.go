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

// chosen is the messages of a page that a reading wants.
type chosen struct {
	tree    page.Tree
	held    map[int]page.Place
	offsets page.Offsets
	// bodies are those of the first offsets, if they have been read.
	bodies []*segment.Message
}

func allUnfinished(tree page.Tree) chosen {
	held := tree.Held()
	return chosen{tree: tree, held: held, offsets: unfinishedOffsets(tree, held)}
}

// visitor makes one that passes visit what choose picks. Small pages, as of many keys,
// have their bodies read together, for up to about ahead messages.
func (r *reading) visitor(ctx context.Context, ahead int, choose func(page.Tree) chosen, visit func(chosen) (int, error)) visitor {
	var ready []chosen
	return func(trees []page.Tree, from int) (_ int, err error) {
		// Pages are read ahead from their start, and the one that a cursor is in need not come first.
		if from > 0 || len(ready) == 0 || ready[0].tree[0] != trees[0][0] {
			if ready, err = r.readAhead(ctx, trees, from, ahead, choose); err != nil {
				return from, err
			}
		}
		next := ready[0]
		ready = ready[1:]
		return visit(next)
	}
}

// readAhead returns what is chosen of the first tree from an offset on, and of as many more as one read serves.
func (r *reading) readAhead(ctx context.Context, trees []page.Tree, from, ahead int, choose func(page.Tree) chosen) ([]chosen, error) {
	var ready []chosen
	var wants []segment.Want
	for weight := 0; len(ready) < len(trees) && len(wants) < ahead; from = 0 {
		next := choose(trees[len(ready)])
		start, _ := slices.BinarySearch(next.offsets, from)
		next.offsets = next.offsets[start:]
		root := next.tree[0]
		more := wantsOf(root, next.offsets)
		weight += segment.PartsWeight(more)
		// Holds that were read later than the page can be on messages that it did not have yet.
		if weight > replyBytes || len(more) > ahead || len(more) > 0 && slices.Max(next.offsets) >= root.Count {
			if len(ready) == 0 {
				return []chosen{next}, nil
			}
			break
		}
		ready, wants = append(ready, next), append(wants, more...)
	}
	bodies, err := r.segments.Read(ctx, r.dest.Family().String(), wants, segment.Uncached)
	for i := 0; err == nil && i < len(ready); i++ {
		ready[i].bodies, bodies = bodies[:len(ready[i].offsets)], bodies[len(ready[i].offsets):]
	}
	return ready, err
}

// offering makes a visitor that offers each unfinished message that matches.
func (r *reading) offering(ctx context.Context, ahead int, use found) visitor {
	return r.visitor(ctx, ahead, allUnfinished, func(c chosen) (int, error) { return r.each(ctx, c, ahead, use) })
}

func (r *reading) each(ctx context.Context, c chosen, ahead int, use found) (int, error) {
	root, offsets := c.tree[0], c.offsets
	reader := bodyReader{engine: r.Engine, dest: r.dest, root: root, offsets: offsets, caching: segment.Uncached, ahead: ahead, loaded: c.bodies}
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
		describe(&message, root, offset, c.held[offset].Hold, r.at)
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
