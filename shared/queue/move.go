package queue

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/wire"
)

// A message leaves a queue without an ack in three steps: its hold becomes
// Moving, which no receipt can change; it is published to its target under a key
// made from that hold; and the hold is removed. Dead-lettering, redrive,
// shrinking and deleting all work so.

// moveGrace is how long the first mover has before others help.
const moveGrace = 30 * time.Second

func expired(dest *catalog.Record, publishedAt, now time.Time) bool {
	return dest.ExpireSeconds > 0 && !publishedAt.Add(seconds(dest.ExpireSeconds)).After(now)
}

// doomOf says, without its body, why a message must not be leased again; empty if it may.
func doomOf(dest *catalog.Record, root *page.Page, o offer, now time.Time) wire.Reason {
	switch {
	case dest.MaxDeliveries > 0 && o.deliveries >= dest.MaxDeliveries:
		return wire.MaxDeliveries
	case dest.ExpireSeconds > 0 && o.offset < root.Count && expired(dest, root.EntryAt(o.offset).At.Add(time.Second), now):
		return wire.TimeLimit
	}
	return ""
}

func movingTerms(terms page.Terms, move page.Move, now time.Time) page.Terms {
	terms.State, terms.Owner, terms.Due, terms.Move = page.Moving, 0, now.Add(moveGrace), move
	return terms
}

func deadTerms(dest *catalog.Record, terms page.Terms, reason wire.Reason, now time.Time) page.Terms {
	return movingTerms(terms, deadMove(dest, reason, now), now)
}

// deadMove sends a message where the queue's settings say for a reason.
func deadMove(dest *catalog.Record, reason wire.Reason, now time.Time) page.Move {
	route := dest.OnExpire[reason]
	move := page.Move{Target: catalog.Queue(dest.Project, dest.DeadLetterQueue).String(), Reason: reason, Alert: route.Alert, At: now}
	switch {
	case route.Discard:
		move.Target = ""
	case route.Queue != "":
		move.Target = catalog.Queue(dest.Project, route.Queue).String()
	case route.Topic != "":
		move.Target = catalog.Topic(dest.Project, route.Topic).String()
	}
	return move
}

// apply writes a change and carries out the moves that it starts. root may be nil.
func (e *Engine) apply(ctx context.Context, dest *catalog.Record, root *page.Page, change *page.Change) (page.Applied, error) {
	change.RevokeLapsed()
	applied, err := e.pages.Apply(ctx, change)
	if err != nil || !applied.OK {
		return applied, err
	}
	for _, hold := range applied.Added {
		if hold.State != page.Moving {
			continue
		}
		after, err := e.finishMove(ctx, dest, root, applied.Page, hold)
		e.chore(ctx, dest, "moving messages", err)
		if after != nil && after.Address == applied.Page.Address {
			applied.Page = after
		}
	}
	return applied, nil
}

// revive finishes what others left half done on a ledger, and returns it as it
// then is: nil if it is gone, or if it belongs to a page that is.
func (e *Engine) revive(ctx context.Context, dest *catalog.Record, root, ledger *page.Page, now time.Time) (*page.Page, error) {
	if ledger.Sheet != "" && root.Over() {
		_, err := e.pages.Settle(ctx, dest.Head, ledger)
		return nil, err
	}
	ledger, err := e.pages.Flush(ctx, ledger)
	for err == nil && ledger != nil {
		i := slices.IndexFunc(ledger.Holds, func(h page.Hold) bool { return h.State == page.Moving && !h.Due.After(now) })
		if i < 0 {
			break
		}
		var applied page.Applied
		applied, err = e.pages.Postpone(ctx, ledger, &ledger.Holds[i], e.now().Add(moveGrace+time.Millisecond))
		if ledger = applied.Page; err == nil && applied.OK {
			after, err := e.finishMove(ctx, dest, root, ledger, applied.Added[0])
			if e.chore(ctx, dest, "moving messages", err); after != nil && after.Address == ledger.Address {
				ledger = after
			}
		}
	}
	return ledger, err
}

// finishMove does the last two steps of a move, and returns the ledger that the hold was removed from.
func (e *Engine) finishMove(ctx context.Context, dest *catalog.Record, root, ledger *page.Page, hold page.Hold) (_ *page.Page, err error) {
	if ledger.Sheet == "" {
		root = ledger
	} else if root == nil {
		if root, err = e.pages.Read(ctx, ledger.Root()); err != nil || root == nil {
			return nil, err
		}
	}
	// The time is from before the hold was seen, so a mover that was frozen since cannot publish twice.
	p := publication{Engine: e, dest: dest, key: "move/" + root.String() + "/" + hold.ID.String(), began: hold.Due.Add(-moveGrace), copied: true, owed: true}
	moved := hold.Offsets
	if hold.Move.Target != "" {
		if moved, err = e.copyMoving(ctx, p, root, hold); err != nil {
			return nil, err
		}
	}
	if len(moved) > 0 && hold.Move.Alert && e.onExpired != nil {
		if err := e.onExpired(ctx, Expired{p.key, dest.Destination, hold.Move.Reason, len(moved)}); err != nil {
			return nil, err
		}
	}
	if len(moved) > 0 {
		if err := p.tally(ctx, page.Dropped, share{"dropped/" + p.key, len(moved)}); err != nil {
			return nil, err
		}
	}
	return e.finishHold(ctx, dest, ledger, hold.ID, func(change *page.Change, current *page.Hold) {
		if len(moved) > 0 {
			change.Drop(moved, current, dest.ReplaySeconds > 0)
		}
		for _, offset := range current.Offsets.Without(moved) {
			change.Assign(offset, current, offer{offset, current, current.Deliveries}.terms(page.Resting, e.now().Add(damagedRest)), 0)
		}
	})
}

// copyMoving publishes a hold's messages to their target, and returns the offsets that it could.
func (e *Engine) copyMoving(ctx context.Context, p publication, root *page.Page, hold page.Hold) (page.Offsets, error) {
	source := p.dest
	target, child, err := e.moveTarget(ctx, source, hold.Move)
	if p.onlyChild = child; err != nil || target == nil {
		return nil, err
	}
	bodies, err := e.readBodies(ctx, source, root, hold.Offsets, segment.Uncached)
	if err != nil {
		return nil, err
	}
	var sealed bool
	if hold.Detail, sealed, err = e.segments.OpenText(ctx, source.Family().String(), hold.Detail); err != nil {
		return nil, err
	}
	var moved page.Offsets
	for i, offset := range hold.Offsets {
		if bodies[i] == nil {
			e.reportDamage(ctx, source, root, offset)
			continue
		}
		copied := movedCopy(source, root, hold, offset, *bodies[i], p.began)
		copied.Encrypted = copied.Encrypted || sealed
		moved, p.messages = append(moved, offset), append(p.messages, copied)
	}
	if p.dest = target; len(moved) == 0 {
		return nil, nil
	}
	if target.Kind == wire.Topic {
		if p.subscribers, err = e.catalog.Subscribers(ctx, target); err != nil {
			return nil, err
		}
		return moved, e.copyToTopicOrKeep(ctx, p, source)
	}
	return moved, e.copyTo(ctx, p)
}

// copyToTopicOrKeep publishes dead letters to a topic. Those that reach no
// subscriber would be lost there, so they go to the dead-letter queue.
func (e *Engine) copyToTopicOrKeep(ctx context.Context, p publication, source *catalog.Record) (err error) {
	p.heard = make([]bool, len(p.messages))
	if err := e.copyTo(ctx, p); err != nil {
		return err
	}
	var unheard []segment.Message
	for i := range p.messages {
		if !p.heard[i] {
			unheard = append(unheard, p.messages[i])
		}
	}
	if len(unheard) == 0 {
		return nil
	}
	if p.dest, err = e.catalog.DeadLetterQueue(ctx, source); err != nil {
		return err
	}
	p.messages, p.subscribers, p.key = unheard, nil, p.key+"/"+string(segment.Derive(string(segment.Fingerprint("", unheard))))
	return e.copyTo(ctx, p)
}

// moveTarget falls back on the dead-letter queue for dead letters. For other
// messages it returns nil if the target is gone, and they stay. A child is
// reached through its base, whose idempotency records outlive shrinking.
func (e *Engine) moveTarget(ctx context.Context, source *catalog.Record, move page.Move) (target *catalog.Record, child int, err error) {
	ref, _ := catalog.ParseRef(move.Target)
	heads, err := e.catalog.ReadAll(ctx, []catalog.Ref{source.Ref, ref})
	if err != nil {
		return nil, 0, err
	}
	// A mover that was frozen through a purge must not bring the purged messages back.
	if !heads[0].Live() || heads[0].Head.Epoch != source.Head.Epoch {
		return nil, 0, page.ErrEpochOver
	}
	if target = heads[1]; target.Live() && target.Child == 0 {
		return target, 0, nil
	}
	if baseRef, number, possible := ref.AsChild(); possible {
		if base, err := e.catalog.Read(ctx, baseRef); err != nil || base.Live() && base.HasHadChild(number) {
			return base, number, err
		}
	}
	switch {
	case target.Live():
		return target, 0, nil
	case move.Reason == "":
		return nil, 0, nil
	}
	target, err = e.catalog.DeadLetterQueue(ctx, source)
	return target, 0, err
}

func movedCopy(source *catalog.Record, root *page.Page, hold page.Hold, offset int, m segment.Message, now time.Time) segment.Message {
	m.Barrier, m.DelaySeconds = false, new(0)
	if root.Lane.Priority > 0 {
		m.Priority = new(int(root.Lane.Priority))
	}
	switch {
	case hold.Move.Reason != "":
		m.Dead = &wire.Dead{
			Reason: hold.Move.Reason, Detail: hold.Detail, Queue: source.Name, ID: page.Position{Page: root.Address, Offset: offset}.String(),
			Deliveries: hold.Deliveries, PublishedAt: m.PublishedAt, At: hold.Move.At,
		}
	case hold.Move.Target == source.Family().String(): // shrinking
		m.DelaySeconds = new(max(int(math.Ceil(hold.Move.At.Sub(now).Seconds())), 0))
	default:
		m.Dead = nil
	}
	return m
}

// finishHold applies end to a hold, wherever on its page it now is, and returns
// that ledger. A hold that is gone was finished by someone else.
func (e *Engine) finishHold(ctx context.Context, dest *catalog.Record, ledger *page.Page, id page.Token, end func(*page.Change, *page.Hold)) (*page.Page, error) {
	for range page.MaxAttempts {
		hold, found := ledger.Hold(id)
		if !found {
			var err error
			if ledger, err = e.followHold(ctx, ledger, id); err != nil || ledger == nil {
				return nil, err
			}
			continue
		}
		change := ledger.Change(e.now())
		end(change, hold)
		applied, err := e.pages.Apply(ctx, change)
		if ledger = applied.Page; err != nil || ledger == nil {
			return nil, err
		}
		if applied.OK {
			e.tidy(ctx, dest, ledger)
			return ledger, nil
		}
	}
	return nil, errContended
}

// followHold looks for a hold on the sheets under a ledger.
func (e *Engine) followHold(ctx context.Context, ledger *page.Page, id page.Token) (*page.Page, error) {
	if ledger.Sheets == 0 {
		return nil, nil
	}
	if _, err := e.pages.Flush(ctx, ledger); err != nil {
		return nil, err
	}
	tree, err := e.pages.ReadTree(ctx, ledger.Address)
	for _, p := range tree {
		if _, found := p.Hold(id); found {
			return p, err
		}
	}
	return nil, err
}
