package sqsapi

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

type deleteRequest struct {
	onQueue
	ReceiptHandle string
}

type deleteEntry struct {
	entryID
	ReceiptHandle string
}

type deleteBatchRequest struct {
	onQueue
	Entries batch[deleteEntry] `query:"DeleteMessageBatchRequestEntry"`
}

type deleteBatchReply struct {
	Successful []entryID     `xml:"DeleteMessageBatchResultEntry"`
	Failed     []failedEntry `xml:"BatchResultErrorEntry"`
}

type visibilityRequest struct {
	onQueue
	ReceiptHandle     string
	VisibilityTimeout *int
}

type visibilityEntry struct {
	entryID
	ReceiptHandle     string
	VisibilityTimeout *int
}

type visibilityBatchRequest struct {
	onQueue
	Entries batch[visibilityEntry] `query:"ChangeMessageVisibilityBatchRequestEntry"`
}

type visibilityBatchReply struct {
	Successful []entryID     `xml:"ChangeMessageVisibilityBatchResultEntry"`
	Failed     []failedEntry `xml:"BatchResultErrorEntry"`
}

func (c *call) deleteMessage(ctx context.Context, request deleteRequest) (noResult, error) {
	q, err := c.open(ctx, request.onQueue, auth.Consume)
	if err != nil {
		return noResult{}, err
	}
	refusals, err := c.settle(ctx, q, wire.AckRequest{Receipts: []string{request.ReceiptHandle}})
	return noResult{}, errors.Join(append(refusals, err)...)
}

func (c *call) deleteMessageBatch(ctx context.Context, request deleteBatchRequest) (reply deleteBatchReply, err error) {
	q, err := c.open(ctx, request.onQueue, auth.Consume)
	if err = cmp.Or(err, request.Entries.check("DeleteMessageBatchRequestEntry")); err != nil {
		return reply, err
	}
	var ack wire.AckRequest
	for _, entry := range request.Entries {
		ack.Receipts = append(ack.Receipts, entry.ReceiptHandle)
	}
	refusals, err := c.settle(ctx, q, ack)
	for i, refusal := range refusals {
		reply.add(ctx, request.Entries[i].entryID, refusal)
	}
	return reply, err
}

func (r *deleteBatchReply) add(ctx context.Context, id entryID, refusal error) {
	if refusal != nil {
		r.Failed = append(r.Failed, failure(ctx, id, refusal))
	} else {
		r.Successful = append(r.Successful, id)
	}
}

func (c *call) changeVisibility(ctx context.Context, request visibilityRequest) (noResult, error) {
	q, err := c.open(ctx, request.onQueue, auth.Consume)
	if err = cmp.Or(err, checkVisibility(request.VisibilityTimeout)); err != nil {
		return noResult{}, err
	}
	refusals, err := c.settle(ctx, q, wire.AckRequest{Receipts: []string{request.ReceiptHandle}, Outcome: wire.OutcomeExtend, Seconds: request.VisibilityTimeout})
	return noResult{}, errors.Join(append(refusals, err)...)
}

// changeVisibilityBatch makes one ack per distinct timeout.
func (c *call) changeVisibilityBatch(ctx context.Context, request visibilityBatchRequest) (visibilityBatchReply, error) {
	q, err := c.open(ctx, request.onQueue, auth.Consume)
	if err = cmp.Or(err, request.Entries.check("ChangeMessageVisibilityBatchRequestEntry")); err != nil {
		return visibilityBatchReply{}, err
	}
	refused := make([]error, len(request.Entries))
	byTimeout := map[int][]int{}
	for i, entry := range request.Entries {
		seconds := cmp.Or(entry.VisibilityTimeout, new(0)) // Some SDKs leave out a zero.
		if refused[i] = checkVisibility(seconds); refused[i] == nil {
			byTimeout[*seconds] = append(byTimeout[*seconds], i)
		}
	}
	for _, seconds := range slices.Sorted(maps.Keys(byTimeout)) {
		ack := wire.AckRequest{Outcome: wire.OutcomeExtend, Seconds: &seconds}
		for _, i := range byTimeout[seconds] {
			ack.Receipts = append(ack.Receipts, request.Entries[i].ReceiptHandle)
		}
		refusals, err := c.settle(ctx, q, ack)
		if err != nil {
			return visibilityBatchReply{}, err
		}
		for n, i := range byTimeout[seconds] {
			if refusals[n] != nil { // Unlike the single call, a batch gives one code whatever is wrong with a handle.
				refused[i] = invalidReceipt.new("The receipt handle is invalid, or its message is no longer in flight.")
			}
		}
	}
	var reply deleteBatchReply
	for i, entry := range request.Entries {
		reply.add(ctx, entry.entryID, refused[i])
	}
	return visibilityBatchReply(reply), nil
}

func checkVisibility(seconds *int) error {
	if seconds == nil {
		return missing("VisibilityTimeout")
	}
	return checkRange("VisibilityTimeout", seconds, 0, wire.MaxLeaseSeconds)
}

// settle returns each receipt's refusal, or nil. The engine refuses a whole ack
// for one bad receipt, where SQS fails only its entry, so those are then sent singly.
func (c *call) settle(ctx context.Context, q sqsQueue, ack wire.AckRequest) ([]error, error) {
	result, err := c.Engine.Ack(ctx, q.Ref, ack)
	if errors.Is(err, problem.InvalidReceipt) {
		return c.settleSingly(ctx, q, ack)
	}
	refusals := make([]error, len(result.Results))
	for i, verdict := range result.Results {
		switch {
		case verdict != wire.OK && ack.Outcome == wire.OutcomeExtend:
			refusals[i] = invalid("ReceiptHandle", ack.Receipts[i], "Message does not exist or is not available for visibility timeout change")
		case verdict == wire.Lost && q.Ordered:
			refusals[i] = invalid("ReceiptHandle", ack.Receipts[i], "The receipt handle has expired")
		}
	}
	return refusals, err
}

func (c *call) settleSingly(ctx context.Context, q sqsQueue, ack wire.AckRequest) (refusals []error, err error) {
	if len(ack.Receipts) == 1 {
		return []error{invalidReceipt.new("The input receipt handle %.600q is not a valid receipt handle.", ack.Receipts[0])}, nil
	}
	for receipt := range slices.Chunk(ack.Receipts, 1) {
		refusal, err := c.settle(ctx, q, wire.AckRequest{Receipts: receipt, Outcome: ack.Outcome, Seconds: ack.Seconds})
		if err != nil {
			return nil, err
		}
		refusals = append(refusals, refusal...)
	}
	return refusals, nil
}
