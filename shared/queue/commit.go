package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/fan"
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

func (p *publication) report(result *wire.PublishResult, s *stored, members []int) {
	pageName := s.landing.Position.Page.String()
	for i, member := range members {
		result.IDs[member] = page.MessageID(pageName, s.landing.Offset+i)
		if p.heard != nil {
			p.heard[member] = slices.ContainsFunc(s.plan.Forwards, func(f forward) bool { return f.picks(i) })
		}
	}
	if s.duplicate {
		result.Duplicates += len(members)
	}
}

func (p *publication) newResult(count int) wire.PublishResult {
	return wire.PublishResult{IDs: make([]string, count)}
}

func (p *publication) finish(result wire.PublishResult, segments []*stored) wire.PublishResult {
	if p.dest.Kind == wire.Topic {
		reached := map[string]bool{}
		for _, s := range segments {
			for _, f := range s.plan.Forwards {
				reached[f.Annex] = true
			}
		}
		result.Subscribers = new(len(reached))
	}
	return result
}

// child returns the queue that a run goes to. A child that is gone leaves its share to the base.
func (p *publication) child(ctx context.Context, number int) (*catalog.Record, error) {
	if number == 0 {
		return p.base(ctx)
	}
	if i := slices.IndexFunc(p.children, func(child *catalog.Record) bool { return child.Child == number }); i >= 0 && !p.remembered[number] {
		return p.children[i], nil
	}
	child, err := p.catalog.Read(ctx, p.dest.Ref.Child(number))
	if err == nil && (!child.Live() || child.Base != p.dest.Name) {
		return p.base(ctx)
	}
	return child, err
}

// base returns p.dest as read since the publish began.
func (p *publication) base(ctx context.Context) (*catalog.Record, error) {
	if p.remembered == nil {
		return p.dest, nil
	}
	return p.reread(ctx)
}

func (p *publication) reread(ctx context.Context) (*catalog.Record, error) {
	dest, err := p.get(ctx, p.dest.Ref)
	if err == nil && dest.Incarnation != p.dest.Incarnation {
		return nil, p.dest.Ref.NotFound()
	}
	return dest, err
}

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

// commitRuns publishes lanes side by side, and the runs of each in order. The
// ids of the segments derive from root, if there is one.
func (p *publication) commitRuns(ctx context.Context, root string, lanes [][]*run, repeats map[int]int) (wire.PublishResult, error) {
	done := make([][]*stored, len(lanes))
	err := fan.Each(ctx, len(lanes), func(l int) (err error) {
		done[l], err = p.commitLane(ctx, len(lanes[l]), func(i int) (*stored, error) { return p.storeRun(ctx, root, lanes[l][i]) })
		return err
	})
	if err != nil {
		return wire.PublishResult{}, err
	}
	result, segments := p.newResult(len(p.messages)), slices.Concat(done...)
	for i, r := range slices.Concat(lanes...) {
		p.report(&result, segments[i], r.members)
	}
	for repeat, first := range repeats {
		result.IDs[repeat] = result.IDs[first]
		result.Duplicates++
	}
	return p.finish(result, segments), p.tallyKeyed(ctx, segments)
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

// errRecordChanged says that a segment's record has been reloaded, and differs.
var errRecordChanged = errors.New("segment record changed")

func (p *publication) appendOf(ctx context.Context, s *stored, window page.Address) page.Append {
	// Another attempt may have stored it after this one began, and it must not seem older than it is.
	at := p.began
	if !s.created {
		at = p.now()
	}
	return page.Append{
		Ref: s.Ref, At: at, Window: window, Delays: s.plan.Delays, Barrier: s.plan.Barrier, Private: s.private(),
		StillStored: func() error {
			record, err := p.segments.Reload(ctx, s.Ref)
			if err == nil && record.Window != s.Window {
				s.Record, err = record, errRecordChanged
			}
			return err
		},
		InTime: p.inTime,
	}
}

func (p *publication) inTime() error {
	if p.now().Sub(p.began) > publishLimit {
		return errLate
	}
	return nil
}

// commit sees to it that a segment's reference is on exactly one page.
func (p *publication) commit(ctx context.Context, s *stored) (err error) {
	if s.target, err = p.child(ctx, s.plan.Child); err != nil {
		return err
	}
	for range page.MaxAttempts {
		if s.Window == "" {
			position, landed := page.ParsePosition(s.Landing)
			if s.landing.Position = position; !landed {
				return segment.ErrWithdrawn
			}
			return nil
		}
		switch err := p.tryAppend(ctx, s); {
		case err == nil:
			return p.committed(ctx, s)
		case errors.Is(err, page.ErrEpochOver):
			if err := p.retarget(ctx, s); err != nil {
				return err
			}
		case !errors.Is(err, errRecordChanged):
			return err
		}
	}
	return errContended
}

func (p *publication) tryAppend(ctx context.Context, s *stored) error {
	window, ok := page.ParseAddress(s.Window)
	if !ok {
		return fmt.Errorf("%w: window %q", segment.ErrDamaged, s.Window)
	}
	if window.Epoch != s.target.Head.Epoch {
		// Another attempt may know of a later purge than this one does.
		if err := p.retarget(ctx, s); err != nil {
			return err
		}
	}
	if s.tail == nil {
		tail, err := p.currentTail(ctx, s.target, window.Lane)
		if s.tail = &tail; err != nil {
			return err
		}
	}
	head, hint, appending := s.target.Head, p.hints.of(s.target.Ref), p.appendOf(ctx, s, window)
	appending.Crowded = hint.crowded(p.began)
	landing, tail, err := p.pages.Append(ctx, head, *s.tail, appending)
	s.landing, s.tail = landing, nil
	if hint.sawTail(head, window.Lane, tail); landing.Collided {
		hint.sawCollision(p.began)
	}
	if !errors.Is(err, page.ErrWindowSpent) {
		return err
	}
	// The walk ended at the lane's tail, but a keyed lane may have to be opened again.
	if window.Lane.Kind == page.Keyed {
		if tail, err = p.startTail(ctx, s.target, window.Lane); err != nil {
			return err
		}
	}
	record, err := p.segments.MoveWindow(ctx, s.Record, head.Address(window.Lane, tail.Number).String())
	if err != nil {
		return err
	}
	// Another attempt may have moved it first, to a later run of a keyed lane.
	if s.Record = record; window.Lane.Kind != page.Keyed {
		s.tail = &tail
	}
	return errRecordChanged
}

// currentTail is startTail for a segment that may have landed already, and so opens nothing.
func (p *publication) currentTail(ctx context.Context, target *catalog.Record, lane page.Lane) (page.Tail, error) {
	if lane.Kind == page.Keyed {
		return p.pages.ReadTail(ctx, target.Head, lane)
	}
	return p.startTail(ctx, target, lane)
}

// errOutlived says that the messages that a tally counts were purged first.
var errOutlived = errors.New("tally outlived its generation")

// retarget reads again the queue that a segment goes to.
func (p *publication) retarget(ctx context.Context, s *stored) error {
	window, _ := page.ParseAddress(s.Window)
	dest, err := p.reread(ctx)
	if err != nil {
		return err
	}
	s.target, s.tail = dest, nil
	if s.plan.Child > 0 && window.Epoch.Store != dest.Head.Epoch.Store {
		if s.target, err = (&publication{Engine: p.Engine, dest: dest}).child(ctx, s.plan.Child); err != nil {
			return err
		}
	}
	if window.Lane.IsTally() && window.Epoch != s.target.Head.Epoch {
		return errOutlived
	}
	return nil
}

// committed does what has to follow an append before the publish is answered.
func (p *publication) committed(ctx context.Context, s *stored) error {
	at, head := s.landing.Position.Page, s.target.Head
	switch {
	case at.Epoch != head.Epoch || at.Lane.IsTally():
		return nil
	case p.dest.Kind == wire.Topic:
		return p.forwardLanded(ctx, s)
	case s.plan.Barrier:
		if err := p.pages.Raise(ctx, head, at.Lane, page.Fence, at.Number+1); err != nil {
			return err
		}
	case at.Lane.Kind != page.Ready:
		p.hints.of(s.target.Ref).setQuiet(head, at.Lane.Priority, p.began)
	}
	if !s.duplicate {
		p.waiters.wake(s.target, s.Count)
	}
	return nil
}
