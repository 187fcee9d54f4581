package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"

	"github.com/sluice/sluice/shared/wire"
)

// Topic has the calls of one topic. For the calls on one subscription, its
// name may be a pattern such as orders.*.
type Topic struct {
	Destination
	queueProject string
}

// Topic addresses a topic. It calls nothing.
func (c *Client) Topic(name string) Topic { return Topic{Destination: c.Destination(wire.Topic, name)} }

// ForQueuesOf lets the deployment's admin name the project of the subscribing
// queue. For any other key it is the key's own.
func (t Topic) ForQueuesOf(project string) Topic { return Topic{t.Destination, project} }

func (t Topic) query() url.Values { return params("queueProject", t.queueProject) }

// Subscribe sends the topic's messages that match filter, or all if it is empty, to a queue.
func (t Topic) Subscribe(ctx context.Context, queue, filter string) (wire.Subscription, error) {
	return t.subscribe(ctx, http.MethodPut, queue, filter)
}

// EditSubscription is Subscribe for a subscription that must exist already.
func (t Topic) EditSubscription(ctx context.Context, queue, filter string) (wire.Subscription, error) {
	return t.subscribe(ctx, http.MethodPatch, queue, filter)
}

func (t Topic) subscribe(ctx context.Context, method, queue, filter string) (wire.Subscription, error) {
	return call[wire.Subscription](ctx, t.client, request{
		method: method, path: t.path("subscriptions", queue), query: t.query(), body: Patch{"filter": filter},
	})
}

// Subscription returns one subscription.
func (t Topic) Subscription(ctx context.Context, queue string) (wire.Subscription, error) {
	return get[wire.Subscription](ctx, t.client, t.path("subscriptions", queue), t.query())
}

// Unsubscribe stops sending to a queue, which keeps what it has.
func (t Topic) Unsubscribe(ctx context.Context, queue string) error {
	return t.client.remove(ctx, t.path("subscriptions", queue), t.query())
}

// Subscriptions lists the subscribers, by name or by pattern, with their backlogs.
func (t Topic) Subscriptions(ctx context.Context) iter.Seq2[wire.Subscription, error] {
	return list[wire.Subscription](ctx, t.client, t.path("subscriptions"), nil)
}
