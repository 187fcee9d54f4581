package client

import (
	"context"
	"crypto/rand"
	"fmt"
	"iter"
	"net/http"
	"strings"

	"github.com/sluice/sluice/shared/wire"
)

// Queue has the calls of one queue.
type Queue struct{ Destination }

// Queue addresses a queue. It calls nothing.
func (c *Client) Queue(name string) Queue { return Queue{c.Destination(wire.Queue, name)} }

// FamilyStatus is Status summed over the queue and its children.
func (q Queue) FamilyStatus(ctx context.Context) (wire.Status, error) {
	return get[wire.Status](ctx, q.client, q.path("status"), params("children", "true"))
}

// Lease takes messages, or none. With a filter it follows the cursor until
// something matches or nothing remains; pass the result's cursor to the next
// call to go on from there. Messages in a lost answer return when their lease lapses.
func (q Queue) Lease(ctx context.Context, lease wire.LeaseRequest) (wire.LeaseResult, error) {
	for {
		result, err := call[wire.LeaseResult](ctx, q.client, request{method: http.MethodPost, path: q.path("leases"), body: lease})
		if err != nil || len(result.Messages) > 0 || result.Cursor == "" {
			return result, err
		}
		lease.Cursor = result.Cursor
	}
}

// Ack gives up to 1,000 receipts one outcome, and returns a verdict for each.
// After a retry, a receipt that the first attempt settled reads as gone or lost.
func (q Queue) Ack(ctx context.Context, ack wire.AckRequest) ([]wire.Verdict, error) {
	result, err := call[wire.AckResult](ctx, q.client, request{method: http.MethodPost, path: q.path("acks"), body: ack})
	if err == nil && len(result.Results) != len(ack.Receipts) {
		err = fmt.Errorf("ack on %s: %d verdicts for %d receipts", q.name, len(result.Results), len(ack.Receipts))
	}
	return result.Results, err
}

// Receipts returns the receipts of leased messages, for Ack.
func Receipts(messages []wire.Message) []string {
	receipts := make([]string, len(messages))
	for i := range messages {
		receipts[i] = messages[i].Receipt
	}
	return receipts
}

// Purge removes every unfinished message, optionally from the children too.
// A retry does not remove what was published in between.
func (q Queue) Purge(ctx context.Context, children bool) (wire.PurgeResult, error) {
	return call[wire.PurgeResult](ctx, q.client, request{
		method: http.MethodPost, path: q.path("purge"), query: params("children", flagParam(children)), idempotencyKey: rand.Text(),
	})
}

// Browse iterates over unfinished messages without leasing them. Limit is the size of a page.
func (q Queue) Browse(ctx context.Context, browse wire.BrowseRequest) iter.Seq2[wire.Message, error] {
	query := params("filter", browse.Filter, "select", strings.Join(browse.Select, ","),
		"limit", countParam(browse.Limit), "cursor", browse.Cursor)
	return list[wire.Message](ctx, q.client, q.path("messages"), query)
}

// Message returns one message without leasing it.
func (q Queue) Message(ctx context.Context, id string) (wire.Message, error) {
	return get[wire.Message](ctx, q.client, q.path("messages", id), nil)
}

// DeleteMessage removes one message, whoever holds it.
func (q Queue) DeleteMessage(ctx context.Context, id string) error {
	return q.client.remove(ctx, q.path("messages", id), nil)
}

// Redrive sends dead letters back, a stretch at a time. A retried stretch
// moves nothing twice, but its count leaves out what the first attempt moved.
func (q Queue) Redrive(ctx context.Context, redrive wire.RedriveRequest) iter.Seq2[wire.RedriveResult, error] {
	return pages(redrive.Cursor, func(cursor string) (wire.RedriveResult, string, error) {
		stretch := redrive
		stretch.Cursor = cursor
		result, err := call[wire.RedriveResult](ctx, q.client, request{method: http.MethodPost, path: q.path("redrive"), body: stretch})
		return result, result.Cursor, err
	})
}
