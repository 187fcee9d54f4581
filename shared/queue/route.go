package queue

import (
	"context"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/rule"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/wire"
)

// routing says where each message of a publish goes. Settings can change
// between two attempts, so the first attempt's routing is stored for the others.
type routing struct {
	Ordered    bool    `json:"o,omitzero"`
	Priorities []uint8 `json:"p"`
	// Delays are in seconds.
	Delays []int `json:"d"`
	// Children has 0 for the destination itself.
	Children []uint8 `json:"c"`
}

// forwardSeconds is how long a publisher has to reach a topic's subscribers before retention helps.
const forwardSeconds = 30

func (p *publication) route(ctx context.Context) (routing, error) {
	dest, n := p.dest, len(p.messages)
	r := routing{Ordered: dest.Ordered, Priorities: make([]uint8, n), Delays: make([]int, n), Children: make([]uint8, n)}
	var expression *rule.Expression
	if dest.Priority != "" {
		var err error
		if expression, err = rule.Compile("priority", dest.Priority); err != nil {
			return r, err
		}
	}
	for i := range p.messages {
		m := &p.messages[i]
		if err := p.checkFit(dest, m); err != nil {
			return r, atMessage(i, err)
		}
		r.Delays[i] = dest.DelaySeconds
		switch {
		case dest.Kind == wire.Topic:
			r.Delays[i] = forwardSeconds
			continue
		case m.DelaySeconds != nil && (!dest.Ordered || p.copied && *m.DelaySeconds == 0):
			r.Delays[i] = *m.DelaySeconds
		}
		switch {
		case dest.Ordered:
		case m.Priority != nil:
			r.Priorities[i] = uint8(*m.Priority)
		case ctx.Err() != nil:
			return r, ctx.Err()
		case expression != nil:
			r.Priorities[i] = uint8(expression.Priority(rule.NewSubject(p.preview(m))))
		}
	}
	p.deal(r.Children)
	return r, p.checkBarriers(r)
}

// preview is a message as an expression sees it before it is stored.
func (p *publication) preview(m *segment.Message) *wire.Message {
	preview := present(m)
	preview.PublishedAt = p.began
	if m.Priority != nil {
		preview.Priority = *m.Priority
	}
	return &preview
}

// checkFit applies the rules that depend on the destination. A copy is never refused.
func (p *publication) checkFit(dest *catalog.Record, m *segment.Message) error {
	delayed := m.DelaySeconds != nil && *m.DelaySeconds > 0
	switch {
	case p.copied:
		return nil
	case m.Barrier:
		return checkBarrierFit(dest, p.spread)
	case dest.Ordered && m.Key == "":
		return problem.Invalid("key", "is required on an ordered queue")
	case dest.Ordered && m.Priority != nil && *m.Priority != 0:
		return problem.Invalid("priority", "cannot be set on an ordered queue")
	case dest.Ordered && delayed:
		return problem.Invalid("delaySeconds", "cannot be set per message on an ordered queue; set the queue's delaySeconds")
	case delayed && dest.ExpireSeconds > 0 && *m.DelaySeconds >= dest.ExpireSeconds:
		return problem.Invalid("delaySeconds", "must be less than the queue's expireSeconds of %d, or it would expire undelivered", dest.ExpireSeconds)
	}
	return nil
}

// barrierObstacle names what lets messages of a destination overtake each other, if anything does.
func barrierObstacle(dest *catalog.Record) string {
	switch {
	case dest.Kind == wire.Topic:
		return "on a topic"
	case dest.Ordered:
		return "on an ordered queue"
	case dest.Children > 1 || dest.Child > 0:
		return "among child queues"
	case dest.Priority != "":
		return "on a queue with a priority expression"
	case dest.DelaySeconds > 0:
		return "on a queue with a delay"
	case dest.Delivery == wire.AtMostOnce:
		return "on an at-most-once queue"
	}
	return ""
}

func checkBarrierFit(dest *catalog.Record, spread bool) error {
	if obstacle := barrierObstacle(dest); obstacle != "" {
		return problem.Invalid("barrier", "cannot hold %s; use a plain queue", obstacle)
	}
	if spread {
		return problem.Invalid("barrier", "cannot hold in a spread publish")
	}
	return nil
}

func (p *publication) hasBarrier() bool {
	return slices.ContainsFunc(p.messages, func(m segment.Message) bool { return m.Barrier })
}

// overtakes reports whether any message goes outside the plain lane.
func (r routing) overtakes() bool { return slices.Max(r.Priorities) > 0 || slices.Max(r.Delays) > 0 }

func (p *publication) checkBarriers(r routing) error {
	if p.hasBarrier() && r.overtakes() {
		return problem.Invalid("messages", "mixes a barrier with priorities or delays, which would pass it")
	}
	return nil
}

// run is the part of a publish that becomes one segment.
type run struct {
	child uint8
	lane  page.Lane
	// members index the publish's messages, in order.
	members []int
	delays  []page.Delay
	weight  int
	// alone marks a barrier or a message with a dedupId.
	alone bool
}

type laneOfChild struct {
	child uint8
	lane  page.Lane
}

// runs cuts a publish into segments, grouped by lane. Every attempt cuts alike.
// A message that repeats an earlier one's dedupId is left out, and noted in repeats.
func (p *publication) runs(r routing) (lanes [][]*run, repeats map[int]int) {
	places, firsts := map[laneOfChild]int{}, map[string]int{}
	for i := range p.messages {
		m := &p.messages[i]
		deduplicated := m.DedupID != "" && !p.copied
		if first, seen := firsts[m.DedupID]; deduplicated && seen {
			if repeats == nil {
				repeats = map[int]int{}
			}
			repeats[i] = first
			continue
		}
		if deduplicated {
			firsts[m.DedupID] = i
		}
		at := laneOfChild{r.Children[i], r.lane(i, m.Key)}
		place, known := places[at]
		if !known {
			place, places[at], lanes = len(lanes), len(lanes), append(lanes, nil)
		}
		next := run{child: at.child, lane: at.lane, alone: deduplicated || m.Barrier}
		// Only copies can be heavier than a request.
		if p.copied {
			next.weight = m.Weight()
		}
		lanes[place] = extend(lanes[place], next, i, p.began.Add(seconds(r.Delays[i])))
	}
	return lanes, repeats
}

func (r routing) lane(i int, key string) page.Lane {
	switch {
	case r.Ordered:
		return page.KeyedLane(key)
	case r.Delays[i] > 0:
		return page.Lane{Kind: page.Delayed, Priority: r.Priorities[i]}
	}
	return page.Lane{Kind: page.Ready, Priority: r.Priorities[i]}
}

// extend adds a message to a lane's last run, or starts next for it.
func extend(runs []*run, next run, member int, due time.Time) []*run {
	var last *run
	if len(runs) > 0 {
		last = runs[len(runs)-1]
	}
	sameDelay := last != nil && len(last.delays) > 0 && last.delays[len(last.delays)-1].Due.Equal(due)
	if last == nil || last.alone || next.alone || last.weight+next.weight > segment.MaxBytes || !sameDelay && len(last.delays) == page.MaxDelays {
		last, sameDelay = &run{child: next.child, lane: next.lane, alone: next.alone}, false
		runs = append(runs, last)
	}
	last.members, last.weight = append(last.members, member), last.weight+next.weight
	if last.lane.Kind != page.Ready {
		if !sameDelay {
			last.delays = append(last.delays, page.Delay{Due: due})
		}
		last.delays[len(last.delays)-1].Count++
	}
	return runs
}
