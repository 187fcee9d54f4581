package sqsapi

import (
	"cmp"
	"context"
	"strings"

	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/wire"
)

const (
	traceAttribute = "AWSTraceHeader"
	maxTokenLength = 128
	maxTraceBytes  = 1024
	notForType     = "The request include parameter that is not valid for this queue type"
)

type outgoing struct {
	MessageBody             string
	DelaySeconds            *int
	MessageAttributes       named[typedValue] `query:"MessageAttribute"`
	MessageSystemAttributes named[typedValue] `query:"MessageSystemAttribute"`
	DedupID                 *string           `json:"MessageDeduplicationId"`
	GroupID                 *string           `json:"MessageGroupId"`
}

type sendRequest struct {
	onQueue
	outgoing
}

type sendEntry struct {
	entryID
	outgoing
}

type sendBatchRequest struct {
	onQueue
	Entries batch[sendEntry] `query:"SendMessageBatchRequestEntry"`
}

type sent struct {
	MessageID                    string `json:"MessageId" xml:"MessageId"`
	MD5OfMessageBody             string
	MD5OfMessageAttributes       string `json:",omitempty" xml:",omitempty"`
	MD5OfMessageSystemAttributes string `json:",omitempty" xml:",omitempty"`
	SequenceNumber               string `json:",omitempty" xml:",omitempty"`
}

type sentEntry struct {
	entryID
	sent
}

type sendBatchReply struct {
	Successful []sentEntry   `xml:"SendMessageBatchResultEntry"`
	Failed     []failedEntry `xml:"BatchResultErrorEntry"`
}

func (c *call) sendMessage(ctx context.Context, request sendRequest) (sent, error) {
	q, err := c.open(ctx, request.onQueue, auth.Publish)
	if err != nil {
		return sent{}, err
	}
	message, err := c.translate(q, request.outgoing)
	if err != nil {
		return sent{}, err
	}
	result, err := c.Publish(ctx, c.caller, q.Ref, wire.PublishRequest{Messages: []wire.Outgoing{message}}, c.idempotencyKey())
	if err != nil {
		return sent{}, err
	}
	return request.receipt(q, result.IDs[0]), nil
}

// sendMessageBatch stores all the good entries in one publish.
func (c *call) sendMessageBatch(ctx context.Context, request sendBatchRequest) (reply sendBatchReply, err error) {
	q, err := c.open(ctx, request.onQueue, auth.Publish)
	if err == nil {
		err = request.check(q)
	}
	if err != nil {
		return reply, err
	}
	var good []sendEntry
	var publish wire.PublishRequest
	for _, entry := range request.Entries {
		if message, err := c.translate(q, entry.outgoing); err != nil {
			reply.Failed = append(reply.Failed, failure(ctx, entry.entryID, err))
		} else {
			good, publish.Messages = append(good, entry), append(publish.Messages, message)
		}
	}
	if len(good) == 0 {
		return reply, nil
	}
	result, err := c.Publish(ctx, c.caller, q.Ref, publish, c.idempotencyKey())
	for i, id := range result.IDs {
		reply.Successful = append(reply.Successful, sentEntry{good[i].entryID, good[i].receipt(q, id)})
	}
	return reply, err
}

// check finds what makes SQS refuse a whole batch.
func (r sendBatchRequest) check(q sqsQueue) error {
	if err := r.Entries.check("SendMessageBatchRequestEntry"); err != nil {
		return err
	}
	size := 0
	for _, entry := range r.Entries {
		size += entry.size()
		if q.Ordered && entry.GroupID == nil {
			return invalidValue.new("The request must contain the parameter MessageGroupId.")
		}
		if err := entry.checkDeduplicated(q); err != nil {
			return err
		}
	}
	if size > maxMessageBytes {
		return batchTooLong.new("Batch requests cannot be longer than %d bytes. You have sent %d bytes.", maxMessageBytes, size)
	}
	return nil
}

// idempotencyKey is the id that AWS's SDKs keep across the retries of one call.
func (c *call) idempotencyKey() string {
	if id := c.request.Header.Get("Amz-Sdk-Invocation-Id"); id != "" && len(id) <= maxTokenLength {
		return "sqs/" + c.caller.ID + "/" + id
	}
	return ""
}

func (o outgoing) size() int {
	size := len(o.MessageBody)
	for name, value := range o.MessageAttributes {
		size += len(name) + len(value.DataType) + len(value.StringValue) + len(value.BinaryValue)
	}
	return size
}

func (o outgoing) check(q sqsQueue) error {
	switch {
	case o.MessageBody == "":
		return missing("MessageBody")
	case o.size() > q.maxMessageBytes():
		return invalidValue.new("One or more parameters are invalid. Reason: Message must be shorter than %d bytes.", q.maxMessageBytes())
	case !isText(o.MessageBody):
		return invalidContents.new("Invalid characters found. Valid unicode characters are #x9 | #xA | #xD | #x20 to #xD7FF | #xE000 to #xFFFD | #x10000 to #x10FFFF")
	case q.Ordered && o.GroupID == nil:
		return missing("MessageGroupId")
	case q.Ordered && o.DelaySeconds != nil && *o.DelaySeconds != 0:
		return invalid("DelaySeconds", *o.DelaySeconds, notForType)
	case !q.Ordered && o.DedupID != nil:
		return invalid("MessageDeduplicationId", *o.DedupID, notForType)
	}
	for name, value := range o.MessageSystemAttributes {
		if name != traceAttribute || value.DataType != stringType || !isText(value.StringValue) || len(value.StringValue) > maxTraceBytes {
			return invalidValue.new("Message system attribute '%.100s' is invalid. The only one is %s, a String of up to %d bytes.", name, traceAttribute, maxTraceBytes)
		}
	}
	return cmp.Or(checkRange("DelaySeconds", o.DelaySeconds, 0, maxDelaySeconds), checkAttributes(o.MessageAttributes),
		checkToken("MessageGroupId", o.GroupID), checkToken("MessageDeduplicationId", o.DedupID), o.checkDeduplicated(q))
}

func (o outgoing) checkDeduplicated(q sqsQueue) error {
	if q.Ordered && o.DedupID == nil && !q.extras.ContentDedup {
		return invalidValue.new("The queue should either have ContentBasedDeduplication enabled or MessageDeduplicationId provided explicitly")
	}
	return nil
}

func checkToken(parameter string, token *string) error {
	if token != nil && (*token == "" || len(*token) > maxTokenLength || strings.ContainsFunc(*token, func(r rune) bool { return r <= ' ' || r > '~' })) {
		return invalid(parameter, *token, parameter+" can only include alphanumeric and punctuation characters. 1 to 128 in length")
	}
	return nil
}

func (c *call) translate(q sqsQueue, o outgoing) (message wire.Outgoing, err error) {
	if err := o.check(q); err != nil {
		return message, err
	}
	extra := envelope{Sender: c.caller.ID, Trace: o.MessageSystemAttributes[traceAttribute].StringValue}
	message.Attributes, extra.Types = storedAttributes(o.MessageAttributes)
	if o.GroupID != nil {
		message.Key = *o.GroupID
	}
	if q.Ordered {
		message.DedupID = o.dedupID()
		if q.extras.DedupByGroup {
			extra.DedupID, message.DedupID = message.DedupID, hexSHA256([]byte(message.Key+" "+message.DedupID))
		}
	} else {
		message.DelaySeconds = o.DelaySeconds
	}
	if setText(&message, o.MessageBody); storedBytes(message) > wire.MaxMessageBytes {
		return message, invalidValue.new("Message must be shorter than %d bytes, counting its group id, and binary attributes as base64.", wire.MaxMessageBytes)
	}
	message.Extra, err = wire.Marshal(extra)
	return message, err
}

func (o outgoing) dedupID() string {
	if o.DedupID != nil {
		return *o.DedupID
	}
	return hexSHA256([]byte(o.MessageBody))
}

func (o outgoing) receipt(q sqsQueue, id string) sent {
	reply := sent{
		MessageID:                    messageID(q.Ref, id),
		MD5OfMessageBody:             hexMD5(o.MessageBody),
		MD5OfMessageAttributes:       attributesMD5(o.MessageAttributes),
		MD5OfMessageSystemAttributes: attributesMD5(o.MessageSystemAttributes),
	}
	if q.Ordered {
		reply.SequenceNumber = sequenceNumber(id)
	}
	return reply
}
