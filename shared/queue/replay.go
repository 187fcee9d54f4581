package queue

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/wire"
)

// replayEnd is one end of a replay: a time and, if it was given as an id, a place.
type replayEnd struct {
	at    time.Time
	place *page.Position
}

// compare orders a message against the end: by place within the same lane, else by time.
func (end replayEnd) compare(at page.Position, publishedAt time.Time) int {
	if end.place != nil && end.place.Page.Lane == at.Page.Lane {
		return slices.Compare([]int64{at.Page.Number, int64(at.Offset)}, []int64{end.place.Page.Number, int64(end.place.Offset)})
	}
	return publishedAt.Compare(end.at)
}

type replaying struct {
	*reading
	from, to replayEnd
	left     allowance
	messages []wire.Message
	copies   []segment.Message
}

// Replay reads a stretch of the messages that were acked within replaySeconds,
// and returns them or publishes them to a queue.
func (e *Engine) Replay(ctx context.Context, ref catalog.Ref, request wire.ReplayRequest, idempotencyKey string) (wire.ReplayResult, error) {
	cursor, err := parseScanCursor(request.Cursor, e.now())
	if err != nil {
		return wire.ReplayResult{}, err
	}
	r, err := e.newReplaying(ctx, ref, request, cursor.Began)
	if err != nil {
		return wire.ReplayResult{}, err
	}
	if err := checkKey("Idempotency-Key", idempotencyKey); err != nil {
		return wire.ReplayResult{}, err
	}
	if request.Into == "" {
		result, err := r.stretch(ctx, cursor)
		result.Messages = r.messages
		return result, err
	}
	into := publication{Engine: e, began: r.at, copied: true}
	if into.dest, err = e.get(ctx, catalog.Queue(ref.Project, request.Into)); err != nil {
		return wire.ReplayResult{}, err
	}
	if idempotencyKey == "" {
		return r.copyStretch(ctx, cursor, into)
	}
	into.key = "replay/" + string(segment.Derive(r.dest.Annex, idempotencyKey, request.Cursor))
	asked := segment.Derive(into.key, request.From, request.To, request.Filter)
	return r.copyStretchOnce(ctx, cursor, into, []byte(asked))
}

func (r *replaying) stretch(ctx context.Context, cursor scanCursor) (wire.ReplayResult, error) {
	next, err := r.scan(ctx, r.dest, cursor, scope{finished: true, since: r.from.at}, r.visitor(ctx, wire.MaxBatch+1, r.acked, func(c chosen) (int, error) { return r.page(ctx, c) }))
	if err != nil {
		return wire.ReplayResult{}, err
	}
	// An ack that comes too late for a purge can still mark its page.
	if current, err := r.get(ctx, r.dest.Ref); err != nil || current.Head.Epoch != r.dest.Head.Epoch {
		r.messages, r.copies = nil, nil
		return wire.ReplayResult{}, err
	}
	return wire.ReplayResult{Replayed: len(r.messages), Cursor: next.String()}, nil
}

func (r *replaying) copyStretch(ctx context.Context, cursor scanCursor, into publication) (wire.ReplayResult, error) {
	result, err := r.stretch(ctx, cursor)
	if err != nil || len(r.copies) == 0 {
		return result, err
	}
	if into.messages = r.copies; into.key != "" {
		// Acks and ageing can give a retry other messages, which the first attempt's copy must not stand for.
		ids := make([]string, len(r.messages))
		for i := range r.messages {
			ids[i] = r.messages[i].ID
		}
		into.key += "/" + string(segment.Derive(ids...))
	}
	return result, r.copyTo(ctx, into)
}

// copyStretchOnce notes its answer, and gives a retry with the same fingerprint the same one.
func (r *replaying) copyStretchOnce(ctx context.Context, cursor scanCursor, into publication, fingerprint []byte) (result wire.ReplayResult, err error) {
	note := into.rootDraft()
	note.Fingerprint = fingerprint
	first, answered, err := r.segments.Find(ctx, note.ID, r.at)
	if err != nil {
		return result, err
	}
	if answered && !bytes.Equal(first.Fingerprint, fingerprint) {
		return result, problem.New(problem.IdempotencyMismatch, "this Idempotency-Key was used with another from, to or filter; use a new key for each replay")
	}
	if answered {
		err = wire.Unmarshal(first.Plan, &result)
		return result, err
	}
	if result, err = r.copyStretch(ctx, cursor, into); err != nil {
		return result, err
	}
	if note.Plan, err = wire.Marshal(result); err == nil {
		_, _, err = r.segments.Put(ctx, note)
	}
	return result, err
}

func (e *Engine) newReplaying(ctx context.Context, ref catalog.Ref, request wire.ReplayRequest, began time.Time) (*replaying, error) {
	reading, err := e.newReading(ctx, ref, request.Filter)
	if err != nil {
		return nil, err
	}
	if reading.dest.ReplaySeconds == 0 {
		return nil, problem.New(problem.Conflict, "%s %s keeps nothing to replay; set its replaySeconds", ref.Kind, ref.Name)
	}
	// Without an end, a replay into its own queue would replay its own copies.
	r := &replaying{reading: reading, to: replayEnd{at: began}, left: allowance{count: wire.MaxBatch, bytes: replyBytes, first: true}}
	if request.From != "" {
		if r.from, err = r.parseEnd(ctx, "from", request.From); err != nil {
			return nil, err
		}
	}
	if request.To != "" {
		r.to, err = r.parseEnd(ctx, "to", request.To)
		r.to.at = earliest(r.to.at, began)
	}
	return r, err
}

func (r *replaying) parseEnd(ctx context.Context, field, text string) (replayEnd, error) {
	if at, err := time.Parse(time.RFC3339Nano, text); err == nil {
		return replayEnd{at: at}, nil
	}
	place, ok := page.ParsePosition(text)
	if !ok {
		return replayEnd{}, problem.Invalid(field, "must be a time in RFC 3339, such as 2030-01-31T09:00:00Z, or a message id")
	}
	var body []*segment.Message
	if place.Page.Epoch == r.dest.Head.Epoch && !place.Page.Lane.IsTally() {
		p, err := r.pages.Read(ctx, place.Page)
		if err == nil && p != nil && place.Offset < p.Count {
			body, err = r.readBodies(ctx, r.dest, p, []int{place.Offset}, segment.Uncached)
		}
		if err != nil {
			return replayEnd{}, err
		}
	}
	if len(body) == 0 || body[0] == nil {
		return replayEnd{}, problem.New(problem.MessageNotFound, "%s names a message that %s no longer keeps; give a time instead", field, r.dest.Name).At(field)
	}
	return replayEnd{body[0].PublishedAt, &place}, nil
}

func (r *replaying) acked(tree page.Tree) chosen {
	root, held := tree[0], tree.Held()
	if r.at.Sub(tree.Activity().ConsumedAt) > seconds(r.dest.ReplaySeconds) {
		return chosen{tree: tree}
	}
	acked := page.Span(0, root.Count).Without(unfinishedOffsets(tree, held)).Without(tree.Dropped())
	// An entry's time is only near the truth, so this saves reads and decides nothing.
	acked = slices.DeleteFunc(acked, func(offset int) bool { return root.EntryAt(offset).At.Add(time.Second).Before(r.from.at) })
	return chosen{tree: tree, held: held, offsets: acked}
}

func (r *replaying) page(ctx context.Context, c chosen) (int, error) {
	return r.each(ctx, c, r.left.count+1, func(offset int, message *wire.Message, stored *segment.Message) (bool, error) {
		at := page.Position{Page: c.tree[0].Address, Offset: offset}
		if r.from.compare(at, stored.PublishedAt) < 0 || r.to.compare(at, stored.PublishedAt) > 0 {
			return true, nil
		}
		weight := stored.Weight()
		if !r.left.fits(weight) {
			return false, nil
		}
		r.left.spend(weight)
		kept, again := detached(message, nil), *stored
		again.Body, again.Data, again.Extra, again.Barrier, again.DelaySeconds = kept.Body, kept.Data, kept.Extra, false, new(0)
		if message.Priority > 0 {
			again.Priority = new(message.Priority)
		}
		r.messages, r.copies = append(r.messages, kept), append(r.copies, again)
		return true, nil
	})
}
