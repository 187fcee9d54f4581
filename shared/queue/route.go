package queue

import (
	"context"

	"github.com/sluice/sluice/shared/catalog"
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
