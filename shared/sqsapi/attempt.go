package sqsapi

import (
	"context"
	"errors"
	"time"

	"github.com/sluice/sluice/shared/document"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/sqsapi/internal/annex"
	"github.com/sluice/sluice/shared/wire"
)

const attemptLifetime = 5 * time.Minute

// attempt is what a FIFO receive with a ReceiveRequestAttemptId was given.
type attempt struct {
	Name          string
	At            time.Time
	IDs, Receipts []string
}

// leaseOnce gives a repeated attempt the same messages. Attempts share 256 slots
// a queue, so nothing needs expiring; one that has lost its slot is a new receive.
func (c *call) leaseOnce(ctx context.Context, q sqsQueue, request receiveRequest) ([]wire.Message, error) {
	name := hexSHA256([]byte(c.caller.ID + " " + *request.AttemptID))
	slot := annex.Key(q.Record, "attempt/"+name[:2])
	earlier, err := annex.Read[attempt](ctx, c.Table, slot)
	if err != nil {
		return nil, err
	}
	if earlier.Name == name && c.Clock.Now().Sub(earlier.At) < attemptLifetime {
		if messages, err := c.repeat(ctx, q, earlier, request.visibilitySeconds(q)); err != nil || len(messages) > 0 {
			return messages, err
		}
		c.Gate.LeaseRoom(ctx).Shrink(0)
	}
	messages, err := c.lease(ctx, q, request)
	if err != nil || len(messages) == 0 {
		return nil, err
	}
	made := attempt{Name: name, At: c.Clock.Now(), Receipts: receipts(messages)}
	for _, message := range messages {
		made.IDs = append(made.IDs, message.ID)
	}
	c.afterClaim(ctx, q, document.Replace(ctx, c.Table, slot, made))
	return messages, nil
}

// repeat renews what an attempt still holds, and reads it again.
func (c *call) repeat(ctx context.Context, q sqsQueue, earlier attempt, seconds int) (messages []wire.Message, err error) {
	if err := c.Gate.LeaseRoom(ctx).Grow(ctx, wire.MaxRequestBytes); err != nil {
		return nil, err
	}
	renewed, err := c.Engine.Ack(ctx, q.Ref, wire.AckRequest{Receipts: earlier.Receipts, Outcome: wire.OutcomeExtend, Seconds: &seconds})
	if err != nil {
		return nil, err
	}
	for i, verdict := range renewed.Results {
		if verdict != wire.OK {
			continue
		}
		message, err := c.Engine.Message(ctx, q.Ref, earlier.IDs[i])
		if errors.Is(err, problem.MessageNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		message.Receipt = earlier.Receipts[i]
		messages = append(messages, message)
	}
	return messages, nil
}
