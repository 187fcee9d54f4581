package queue

import (
	"context"
	"slices"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/wire"
)

// admit routes a publish and decides every refusal, before anything is stored.
// Publishes in progress do not see each other, so together they can pass a capacity.
func (p *publication) admit(ctx context.Context) (routing, error) {
	if err := p.loadReceivers(ctx); err != nil {
		return routing{}, err
	}
	r, err := p.route(ctx)
	if err != nil || p.owed {
		return r, err
	}
	if p.dest.Kind == wire.Topic {
		return r, p.admitToTopic(ctx)
	}
	shares := map[uint8]int{}
	for _, child := range r.Children {
		shares[child]++
	}
	targets := append([]*catalog.Record{p.dest}, p.children...)
	err = fan.Each(ctx, len(targets), func(i int) error {
		number := uint8(targets[i].Child)
		if i == 0 {
			number = 0
		}
		return p.checkRoom(ctx, targets[i], targets[i].Capacity, shares[number], func() string { return "queue " + targets[i].Name })
	})
	if err != nil {
		return r, err
	}
	return r, p.admitPastBarrier(ctx, r)
}

func (p *publication) loadReceivers(ctx context.Context) (err error) {
	switch {
	case p.dest.Kind == wire.Topic:
		p.subscribers, err = p.catalog.Subscribers(ctx, p.dest)
	case p.spread && p.dest.Children > 1 && p.children == nil:
		err = p.loadChildren(ctx)
	}
	return err
}

// unlessAllDuplicates withdraws a refusal for lack of room if the publish would
// add nothing. It may be the retry of the one that filled the queue.
func (p *publication) unlessAllDuplicates(ctx context.Context, full error) error {
	if p.copied || slices.ContainsFunc(p.messages, func(m segment.Message) bool { return m.DedupID == "" }) {
		return full
	}
	for batch := range slices.Chunk(p.messages, fan.Width) {
		err := fan.Each(ctx, len(batch), func(i int) error {
			_, found, err := p.segments.Find(ctx, p.dedupID(&batch[i]), p.began)
			if err == nil && !found {
				return full
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// backlogCount is a queue's backlog at some moment, and what had been published by then.
type backlogCount struct {
	epoch              page.Epoch
	pending, published int64
}

// checkRoom refuses if adding to a queue would take it past a capacity.
func (p *publication) checkRoom(ctx context.Context, queue *catalog.Record, capacity int64, adding int, name func() string) error {
	if capacity == 0 || adding == 0 {
		return nil
	}
	// Only publishes add to a backlog, so an old count and the lanes' lengths bound it cheaply.
	hint, head := p.hints.of(queue.Ref), queue.Head
	hint.mu.Lock()
	last := hint.backlog
	hint.mu.Unlock()
	if last.epoch != head.Epoch {
		last = backlogCount{}
	}
	published, err := p.countPublished(ctx, head)
	if err != nil || last.pending+published-last.published+int64(adding) <= capacity {
		return err
	}
	counted, err := p.census(ctx, queue, head, statusPages)
	if err != nil {
		return err
	}
	hint.mu.Lock()
	hint.backlog = backlogCount{head.Epoch, counted.pending(), published}
	hint.mu.Unlock()
	if counted.pending()+int64(adding) <= capacity {
		return nil
	}
	return problem.New(problem.QueueFull, "%s has no room for %d more within the capacity of %d; let consumers catch up, or raise the capacity",
		name(), adding, capacity)
}
