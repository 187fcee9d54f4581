package queue

import (
	"context"
	"strconv"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/wire"
)

// runPlan is stored with a segment. It is all that any attempt needs to commit it.
type runPlan struct {
	// Guessed is the version of the settings that were assumed without a read.
	Guessed int64        `json:"g,omitzero"`
	Child   int          `json:"c,omitzero"`
	Barrier bool         `json:"b,omitzero"`
	Delays  []page.Delay `json:"d,omitempty"`
	// By names the publish that won a dedupId, so that its own retry is no duplicate.
	By       string    `json:"by,omitempty"`
	Forwards []forward `json:"f,omitempty"`
}

// stored is a segment on its way to a page.
type stored struct {
	segment.Record
	plan runPlan
	// messages are set if this attempt stored the segment, or has read it.
	messages []segment.Message
	created  bool
	// shared says that another attempt could find it.
	shared    bool
	duplicate bool
	tail      *page.Tail
	landing   page.Landing
	target    *catalog.Record
	// batch is the segments that it may have landed together with.
	batch []*stored
	// forwarded says that a topic's subscribers have it.
	forwarded bool
}

func adopt(record segment.Record) (*stored, error) {
	s := &stored{Record: record, shared: true}
	if s.isNote() || len(record.Plan) == 0 {
		return s, nil
	}
	return s, wire.Unmarshal(record.Plan, &s.plan)
}

func (s *stored) isNote() bool { return s.Kind == segment.NoBodies && s.Count == 0 }

func (s *stored) private() bool { return s.created && !s.shared }

func (p *publication) startTail(ctx context.Context, target *catalog.Record, lane page.Lane) (page.Tail, error) {
	if lane.Kind == page.Keyed {
		return p.pages.StartTail(ctx, target.Head, lane)
	}
	return p.hints.of(target.Ref).tail(target.Head, lane), nil
}

// store writes a run's segment, or finds the one that another attempt wrote.
func (p *publication) store(ctx context.Context, draft segment.Draft, r *run, plan runPlan) (*stored, error) {
	target, err := p.child(ctx, int(r.child))
	if err != nil {
		return nil, err
	}
	tail, err := p.startTail(ctx, target, r.lane)
	if err != nil {
		return nil, err
	}
	draft.Window, draft.Messages = target.Head.Address(r.lane, tail.Number).String(), p.contents(r)
	plan.Child, plan.Delays = int(r.child), r.delays
	if len(draft.Messages) > 0 {
		plan.Barrier = draft.Messages[0].Barrier
	}
	if plan.Forwards, err = p.forwards(ctx, draft.Messages); err != nil {
		return nil, err
	}
	if draft.Plan, err = wire.Marshal(plan); err != nil {
		return nil, err
	}
	record, created, err := p.segments.Put(ctx, draft)
	if err != nil {
		return nil, err
	}
	if !created {
		return adopt(record)
	}
	s := &stored{Record: record, plan: plan, messages: draft.Messages, created: true}
	if r.lane.Kind == page.Keyed {
		s.tail = &tail
	}
	return s, nil
}

// contents returns a run's messages as they are stored. In a queue the lane
// stands for the priority and the hold for the delay; a topic keeps both for its subscribers.
func (p *publication) contents(r *run) []segment.Message {
	messages := make([]segment.Message, len(r.members))
	for i, member := range r.members {
		if messages[i] = p.messages[member]; p.dest.Kind == wire.Queue {
			messages[i].Priority, messages[i].DelaySeconds = nil, nil
		}
	}
	return messages
}

func (p *publication) storeRun(ctx context.Context, root string, r *run) (*stored, error) {
	var plan runPlan
	draft, shared := p.draft(p.segments.NewID()), root != ""
	if shared {
		draft.ID = p.scoped(root + "/" + strconv.Itoa(r.members[0]))
	}
	first := &p.messages[r.members[0]]
	if r.alone && !first.Barrier {
		plan.By, shared = string(draft.ID), true
		draft.ID, draft.Reusable = p.dedupID(first), true
		draft.Until, draft.Owner = p.began.Add(seconds(p.dest.DedupSeconds)), ""
	}
	s, err := p.store(ctx, draft, r, plan)
	if err == nil {
		s.shared, s.duplicate = shared, s.plan.By != plan.By
	}
	return s, err
}
