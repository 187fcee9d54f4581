package queue

import (
	"cmp"
	"context"
	"slices"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/rule"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/wire"
)

// forward is one subscriber's share of a topic's segment, fixed when that is stored.
type forward struct {
	// Annex names the queue and its incarnation.
	Annex string `json:"a"`
	// Picks has a bit for each message that passed the filter; empty means all.
	Picks []byte `json:"p,omitempty"`
}

func (f forward) picks(i int) bool { return len(f.Picks) == 0 || f.Picks[i/8]&(1<<(i%8)) != 0 }

func (p *publication) forwards(ctx context.Context, messages []segment.Message) ([]forward, error) {
	var forwards []forward
	var subjects []*rule.Subject
	for _, subscriber := range p.subscribers {
		// A filter that no longer compiles, or costs too much, must not drop messages.
		filter, _ := rule.CompileFilter("filter", subscriber.Filter)
		for i := len(subjects); filter != nil && i < len(messages); i++ {
			subjects = append(subjects, rule.NewSubject(p.preview(&messages[i])))
		}
		at := slices.IndexFunc(forwards, func(f forward) bool { return f.Annex == subscriber.Queue.Annex })
		picks, count := make([]byte, (len(messages)+7)/8), 0
		for i := range messages {
			picked := filter == nil || at >= 0 && forwards[at].picks(i)
			if !picked {
				matches, err := filter.Matches(subjects[i])
				if picked = matches || err != nil; ctx.Err() != nil {
					return nil, ctx.Err()
				}
			}
			if picked {
				picks[i/8] |= 1 << (i % 8)
				count++
			}
		}
		if count == len(messages) {
			picks = nil
		}
		if at >= 0 {
			forwards[at].Picks = picks
		} else if count > 0 {
			forwards = append(forwards, forward{subscriber.Queue.Annex, picks})
		}
	}
	return forwards, nil
}

func (p *publication) subscriber(annex string) *catalog.Record {
	for _, subscriber := range p.subscribers {
		if subscriber.Queue.Annex == annex {
			return subscriber.Queue
		}
	}
	return nil
}

// admitToTopic holds the topic's capacity against its own backlog and against each subscriber's.
func (p *publication) admitToTopic(ctx context.Context) error {
	topic := p.dest
	if err := p.checkRoom(ctx, topic, topic.Capacity, len(p.messages), func() string { return "topic " + topic.Name }); err != nil {
		return err
	}
	if topic.Capacity == 0 && !slices.ContainsFunc(p.subscribers, func(s catalog.Subscriber) bool { return s.Queue.Capacity > 0 }) {
		return nil
	}
	forwards, err := p.forwards(ctx, p.messages)
	if err != nil {
		return err
	}
	return fan.Each(ctx, len(forwards), func(f int) error {
		queue, share := p.subscriber(forwards[f].Annex), 0
		for i := range p.messages {
			if forwards[f].picks(i) {
				share++
			}
		}
		capacity := min(cmp.Or(queue.Capacity, topic.Capacity), cmp.Or(topic.Capacity, queue.Capacity))
		return p.checkRoom(ctx, queue, capacity, share, func() string {
			if queue.Project != topic.Project {
				return "a subscriber of topic " + topic.Name
			}
			return "subscriber " + queue.Name + " of topic " + topic.Name
		})
	})
}

// Subscribe edits a subscription or, if create is set, makes it. The topic's
// name may be a pattern; the queue may be of another project if the topic is shared.
func (e *Engine) Subscribe(ctx context.Context, topic, queue catalog.Ref, patch wire.Patch, create bool) (wire.Subscription, error) {
	return e.catalog.Subscribe(ctx, topic, queue, patch, create)
}

// Subscription returns one subscription.
func (e *Engine) Subscription(ctx context.Context, topic, queue catalog.Ref) (wire.Subscription, error) {
	return e.catalog.Subscription(ctx, topic, queue)
}

// Unsubscribe ends a subscription. What the queue has collected stays.
func (e *Engine) Unsubscribe(ctx context.Context, topic, queue catalog.Ref) error {
	return e.catalog.Unsubscribe(ctx, topic, queue)
}

// Subscribers lists a topic's subscriptions with their queues' backlogs, those of other projects included.
func (e *Engine) Subscribers(ctx context.Context, ref catalog.Ref) ([]wire.Subscription, error) {
	topic, err := e.get(ctx, ref)
	if err != nil {
		return nil, err
	}
	subscribers, err := e.catalog.Subscribers(ctx, topic)
	if err != nil {
		return nil, err
	}
	subscriptions := make([]wire.Subscription, len(subscribers))
	return subscriptions, fan.Each(ctx, len(subscribers), func(i int) error {
		queue := subscribers[i].Queue
		counted, err := e.census(ctx, queue, queue.Head, statusPages)
		subscriptions[i] = subscribers[i].Subscription
		subscriptions[i].Pending = new(counted.pending())
		return err
	})
}
