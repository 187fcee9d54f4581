package sqsapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/sluice/sluice/shared/api"
	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/wire"
)

// nativeIDAttribute gives the id by which the console and the native API know a message.
const nativeIDAttribute = "SluiceMessageId"

type receiveRequest struct {
	onQueue
	AttributeNames              []string `query:"AttributeName"`
	MessageSystemAttributeNames []string `query:"MessageSystemAttributeName"`
	MessageAttributeNames       []string `query:"MessageAttributeName"`
	MaxNumberOfMessages         *int
	VisibilityTimeout           *int
	WaitTimeSeconds             *int
	AttemptID                   *string `json:"ReceiveRequestAttemptId"`
}

type received struct {
	MessageID              string `json:"MessageId" xml:"MessageId"`
	ReceiptHandle          string
	MD5OfBody              string
	Body                   string
	Attributes             named[string]     `json:",omitempty" xml:"Attribute"`
	MD5OfMessageAttributes string            `json:",omitempty" xml:",omitempty"`
	MessageAttributes      named[typedValue] `json:",omitempty" xml:"MessageAttribute"`
}

type receiveReply struct {
	Messages []received `json:",omitempty" xml:"Message"`
}

func (c *call) receiveMessage(ctx context.Context, request receiveRequest) (reply receiveReply, err error) {
	q, err := c.open(ctx, request.onQueue, auth.Consume)
	if err = cmp.Or(err, request.check()); err != nil {
		return reply, err
	}
	var messages []wire.Message
	if request.AttemptID != nil && q.Ordered {
		messages, err = c.leaseOnce(ctx, q, request)
	} else {
		messages, err = c.lease(ctx, q, request)
	}
	if err != nil {
		return reply, err
	}
	if q.Ordered {
		oldestGroupFirst(messages)
	}
	reply.Messages = make([]received, len(messages))
	for i, message := range messages {
		reply.Messages[i] = c.present(q, request, message)
	}
	return reply, nil
}

func (r receiveRequest) check() error {
	return cmp.Or(
		checkRange("MaxNumberOfMessages", r.MaxNumberOfMessages, 1, maxEntries),
		checkRange("VisibilityTimeout", r.VisibilityTimeout, 0, wire.MaxLeaseSeconds),
		checkRange("WaitTimeSeconds", r.WaitTimeSeconds, 0, wire.MaxWaitSeconds),
		checkToken("ReceiveRequestAttemptId", r.AttemptID),
	)
}

func (r receiveRequest) visibilitySeconds(q sqsQueue) int {
	return *cmp.Or(r.VisibilityTimeout, new(q.visibilitySeconds()))
}

func (c *call) lease(ctx context.Context, q sqsQueue, request receiveRequest) ([]wire.Message, error) {
	seconds := request.visibilitySeconds(q)
	most := *cmp.Or(request.MaxNumberOfMessages, new(1))
	if q.Delivery == wire.AtMostOnce {
		most = 1 // What did not fit in the reply could not be given back.
	}
	result, err := c.Lease(ctx, q.Ref, wire.LeaseRequest{
		Max:          most,
		LeaseSeconds: max(seconds, 1),
		WaitSeconds:  *cmp.Or(request.WaitTimeSeconds, &q.extras.WaitSeconds),
		Consumer:     api.ConsumerName(c.caller, q.Project, ""),
	})
	if err != nil {
		return nil, err
	}
	n := fitting(result.Messages)
	kept, surplus := result.Messages[:n], result.Messages[n:]
	if len(surplus) > 0 {
		_, err := c.Engine.Ack(ctx, q.Ref, wire.AckRequest{Receipts: receipts(surplus), Outcome: wire.OutcomeRelease})
		c.afterClaim(ctx, q, err)
	}
	if seconds == 0 && len(kept) > 0 {
		_, err := c.Engine.Ack(ctx, q.Ref, wire.AckRequest{Receipts: receipts(kept), Outcome: wire.OutcomeExtend, Seconds: &seconds})
		c.afterClaim(ctx, q, err)
	}
	return kept, nil
}

// afterClaim only logs a failure, as the messages that were claimed have to reach the consumer.
func (c *call) afterClaim(ctx context.Context, q sqsQueue, err error) {
	if err != nil {
		c.Logger.WarnContext(ctx, "a receive was answered with a step undone", "destination", q.Ref.String(), "error", err)
	}
}

// fitting says how many messages a Lambda's reply has room for. The engine allows
// for its own encoding only, and here a quote can take five bytes. One always fits.
func fitting(messages []wire.Message) int {
	size := 0
	for i, message := range messages {
		size += escapedBytes(message.Body) + escapedBytes(message.Data)
		for name, value := range message.Attributes {
			size += escapedBytes([]byte(name + value))
		}
		if size > wire.MaxRequestBytes && i > 0 {
			return i
		}
	}
	return len(messages)
}

// escapedBytes is the most that text takes in either protocol, or in base64.
func escapedBytes(text []byte) int {
	const longestEscape, fewBytes = len("&#34;"), 16 << 10
	if len(text) <= fewBytes {
		return longestEscape * len(text) // Not worth counting.
	}
	size := base64.StdEncoding.EncodedLen(len(text))
	for _, special := range []byte("\"'&<>\\\t\n\r") {
		size += len("#34;") * bytes.Count(text, []byte{special})
	}
	return size
}

// oldestGroupFirst arranges a reply as SQS does, and keeps the order within each group.
func oldestGroupFirst(messages []wire.Message) {
	began := map[string]time.Time{}
	for _, message := range slices.Backward(messages) {
		began[message.Key] = message.PublishedAt
	}
	slices.SortStableFunc(messages, func(a, b wire.Message) int {
		return cmp.Or(began[a.Key].Compare(began[b.Key]), cmp.Compare(a.Key, b.Key))
	})
}

func receipts(messages []wire.Message) []string {
	all := make([]string, len(messages))
	for i, message := range messages {
		all[i] = message.Receipt
	}
	return all
}

func (c *call) present(q sqsQueue, request receiveRequest, message wire.Message) received {
	extra, attributes := unwrap(message)
	shown := received{MessageID: messageID(q.Ref, message.ID), ReceiptHandle: message.Receipt, Body: extra.Before + textOf(message) + extra.After}
	if message.Dead != nil {
		shown.MessageID = messageID(catalog.Queue(q.Project, message.Dead.Queue), message.Dead.ID)
	}
	if len(attributes) > 0 {
		shown.MessageAttributes = named[typedValue]{}
	}
	for name, stored := range attributes {
		if value, ok := typed(stored, cmp.Or(extra.Types[name], stringType)); ok && isText(name) && wanted(request.MessageAttributeNames, name) {
			shown.MessageAttributes[name] = value
		}
	}
	shown.MD5OfBody, shown.MD5OfMessageAttributes = hexMD5(shown.Body), attributesMD5(shown.MessageAttributes)
	if asked := slices.Concat(request.AttributeNames, request.MessageSystemAttributeNames); len(asked) > 0 {
		shown.Attributes = pick(c.systemAttributes(q, message, extra), asked)
		if slices.Contains(asked, nativeIDAttribute) {
			shown.Attributes[nativeIDAttribute] = message.ID
		}
	}
	return shown
}

func (c *call) systemAttributes(q sqsQueue, message wire.Message, extra envelope) named[string] {
	// The engine keeps no time of the first delivery: it was now, or after the publish.
	firstReceived := message.PublishedAt
	if message.Deliveries <= 1 && message.Dead == nil {
		firstReceived = c.Clock.Now()
	}
	all := named[string]{
		"SenderId":                         cmp.Or(extra.Sender, q.Project),
		"SentTimestamp":                    itoa(message.PublishedAt.UnixMilli()),
		"ApproximateReceiveCount":          strconv.Itoa(message.Deliveries),
		"ApproximateFirstReceiveTimestamp": itoa(firstReceived.UnixMilli()),
		"MessageGroupId":                   message.Key,
		"MessageDeduplicationId":           cmp.Or(extra.DedupID, message.DedupID),
		traceAttribute:                     extra.Trace,
	}
	if q.Ordered {
		all["SequenceNumber"] = sequenceNumber(message.ID)
	}
	if dead := message.Dead; dead != nil {
		all["ApproximateReceiveCount"] = strconv.Itoa(dead.Deliveries + message.Deliveries)
		if !q.Ordered {
			all["SentTimestamp"] = itoa(dead.PublishedAt.UnixMilli())
		}
		if !c.caller.Outside(q.Project) {
			all["DeadLetterQueueSourceArn"] = c.arn(q.Project, dead.Queue)
		}
	}
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	return all
}
