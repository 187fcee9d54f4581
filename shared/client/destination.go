package client

import (
	"context"
	"crypto/rand"
	"fmt"
	"iter"
	"net/http"
	"strings"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

// Destination has the calls that queues and topics share. Making one calls nothing.
type Destination struct {
	client *Client
	kind   wire.Kind
	name   string
}

// Destination addresses a queue or a topic.
func (c *Client) Destination(kind wire.Kind, name string) Destination {
	return Destination{c, kind, name}
}

// Destinations lists the project's queues or topics by name. Limit is the size of a page.
func (c *Client) Destinations(ctx context.Context, kind wire.Kind, selection wire.ListRequest) iter.Seq2[wire.Listed, error] {
	query := params("prefix", selection.Prefix, "names", strings.Join(selection.Names, ","), "status", flagParam(selection.Status),
		"limit", countParam(selection.Limit), "cursor", selection.Cursor)
	return list[wire.Listed](ctx, c, c.path(string(kind)+"s"), query)
}

// Shared lists the queues and topics that other projects share.
func (c *Client) Shared(ctx context.Context) iter.Seq2[wire.Listed, error] {
	return list[wire.Listed](ctx, c, []string{"v1", "shared"}, nil)
}

// Name is the destination's name.
func (d Destination) Name() string { return d.name }

// Kind tells a queue from a topic.
func (d Destination) Kind() wire.Kind { return d.kind }

func (d Destination) path(segments ...string) []string {
	return append(d.client.path(string(d.kind)+"s", d.name), segments...)
}

// Put creates the destination, or edits it. A setting left out keeps its value.
func (d Destination) Put(ctx context.Context, settings Patch) (wire.Destination, error) {
	return call[wire.Destination](ctx, d.client, request{method: http.MethodPut, path: d.path(), body: settings})
}

// Edit is Put for a destination that must exist already.
func (d Destination) Edit(ctx context.Context, settings Patch) (wire.Destination, error) {
	return call[wire.Destination](ctx, d.client, request{method: http.MethodPatch, path: d.path(), body: settings})
}

// Get returns the settings.
func (d Destination) Get(ctx context.Context) (wire.Destination, error) {
	return get[wire.Destination](ctx, d.client, d.path(), nil)
}

// Delete removes the destination. Without force it refuses a queue that holds
// messages and a topic that has subscribers.
func (d Destination) Delete(ctx context.Context, force bool) error {
	return d.client.remove(ctx, d.path(), params("force", flagParam(force)))
}

// Status returns the figures.
func (d Destination) Status(ctx context.Context) (wire.Status, error) {
	return get[wire.Status](ctx, d.client, d.path("status"), nil)
}

// Publish stores up to 1,000 messages, once however often it has to retry.
func (d Destination) Publish(ctx context.Context, messages ...wire.Outgoing) (wire.PublishResult, error) {
	return d.PublishBatch(ctx, wire.PublishRequest{Messages: messages}, "")
}

// PublishBatch is Publish with the whole request. Give an idempotency key to
// be able to repeat the call yourself; an empty one is made up.
func (d Destination) PublishBatch(ctx context.Context, batch wire.PublishRequest, idempotencyKey string) (wire.PublishResult, error) {
	for i, message := range batch.Messages {
		// A body is spliced into the request, where a fragment could pose as other fields.
		if message.Body != nil && !message.Body.IsValid(wire.Lenient) {
			return wire.PublishResult{}, problem.Invalid(fmt.Sprintf("messages[%d].body", i), "is not valid JSON; send other bytes as data")
		}
	}
	if idempotencyKey == "" {
		idempotencyKey = rand.Text()
	}
	result, err := call[wire.PublishResult](ctx, d.client, request{
		method: http.MethodPost, path: d.path("messages"), body: batch, idempotencyKey: idempotencyKey,
	})
	if err == nil && len(result.IDs) != len(batch.Messages) {
		err = fmt.Errorf("publish to %s: %d ids for %d messages", d.name, len(result.IDs), len(batch.Messages))
	}
	return result, err
}

// Replay reads finished messages again, or publishes them into a queue, a stretch at a time.
func (d Destination) Replay(ctx context.Context, replay wire.ReplayRequest) iter.Seq2[wire.ReplayResult, error] {
	return pages(replay.Cursor, func(cursor string) (wire.ReplayResult, string, error) {
		stretch := replay
		stretch.Cursor = cursor
		result, err := call[wire.ReplayResult](ctx, d.client, request{
			method: http.MethodPost, path: d.path("replay"), body: stretch, idempotencyKey: rand.Text(),
		})
		return result, result.Cursor, err
	})
}

// Replayed iterates over the messages of a replay without Into.
func (d Destination) Replayed(ctx context.Context, replay wire.ReplayRequest) iter.Seq2[wire.Message, error] {
	return flatten(d.Replay(ctx, replay), func(stretch wire.ReplayResult) []wire.Message { return stretch.Messages })
}

// Encode makes a message whose body is value as JSON.
func Encode(value any) (wire.Outgoing, error) {
	body, err := wire.Marshal(value)
	return wire.Outgoing{Body: body}, err
}
