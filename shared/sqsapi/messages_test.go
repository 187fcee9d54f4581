package sqsapi_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/server/servertest"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/tabletest"
	"github.com/sluice/sluice/shared/wire"
)

func text(value string) types.MessageAttributeValue {
	return types.MessageAttributeValue{DataType: new("String"), StringValue: &value}
}

var typedAttributes = map[string]types.MessageAttributeValue{
	"text":   text("a – b"),
	"number": {DataType: new("Number.float"), StringValue: new("1.50")},
	"bytes":  {DataType: new("Binary"), BinaryValue: []byte{0, 255, 1}},
}

// The SDK checks the MD5 of each body, on send and on receive.
func TestAnyTextComesBackExactly(t *testing.T) {
	tabletest.Each(t, func(t *testing.T, tbl table.Table) {
		e := startWith(t, server.Options{Table: tbl})
		q := e.create("q", nil)
		for _, body := range []string{
			"plain – text\r\n<&>", `{"a": 1.0, "a":2}`, " {\"a\":1}\n", `"quoted"`, `""`, "null", "007", "\t", `{"a":"\ud800"}`, `{"cut":`,
			strings.Repeat("[", 300) + strings.Repeat("]", 300), strings.Repeat("x", 1<<20), strings.Repeat(`"`, 1<<20),
		} {
			sent := e.sendText(q, body)
			got := e.receive(q)
			require.Len(t, got, 1)
			require.True(t, body == *got[0].Body, "%.50q came back as %.50q", body, *got[0].Body) //nolint:testifylint // Equal would print megabytes.
			require.Equal(t, *sent.MessageId, *got[0].MessageId)
			require.Nil(t, got[0].MessageAttributes)
			require.Nil(t, got[0].MD5OfMessageAttributes)
			require.NoError(t, e.remove(q, got[0]))
		}
	})
}

func TestTypedAndSystemAttributes(t *testing.T) {
	e := start(t)
	q := e.create("q", attributes{"VisibilityTimeout": "0"})
	sent := e.send(sqs.SendMessageInput{
		QueueUrl: q, MessageBody: new("m"), MessageAttributes: typedAttributes, MessageGroupId: new("tenant"),
		MessageSystemAttributes: map[string]types.MessageSystemAttributeValue{"AWSTraceHeader": {DataType: new("String"), StringValue: new("Root=1")}},
	})
	got := e.receive(q)[0]
	require.Equal(t, typedAttributes, got.MessageAttributes)
	require.Equal(t, *sent.MD5OfMessageAttributes, *got.MD5OfMessageAttributes)
	require.Regexp(t, `^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`, *got.MessageId)
	now := strconv.FormatInt(e.clock.Now().UnixMilli(), 10)
	require.Equal(t, attributes{
		"ApproximateFirstReceiveTimestamp": now, "SentTimestamp": now, "ApproximateReceiveCount": "1",
		"SenderId": e.key.ID, "AWSTraceHeader": "Root=1", "MessageGroupId": "tenant",
	}, got.Attributes)

	out, err := e.ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{
		QueueUrl: q, MessageAttributeNames: []string{"num.*"}, MessageSystemAttributeNames: []types.MessageSystemAttributeName{"ApproximateReceiveCount"},
	})
	require.NoError(t, err)
	require.Equal(t, attributes{"ApproximateReceiveCount": "2"}, out.Messages[0].Attributes)
	require.Equal(t, map[string]types.MessageAttributeValue{"number": typedAttributes["number"]}, out.Messages[0].MessageAttributes)
	require.NoError(t, e.remove(q, out.Messages[0]))
	require.Empty(t, e.receive(q))
}

func TestTheDigestOfAttributesIsTheOneRecordedFromAWS(t *testing.T) {
	e := start(t)
	sent := e.send(sqs.SendMessageInput{QueueUrl: e.create("q", nil), MessageBody: new("msg"), MessageAttributes: map[string]types.MessageAttributeValue{
		"General": text("Kenobi"), "Hello": text("There"), "Help.Me": text("Me"),
	}})
	require.Equal(t, "4c360f3fdafd970e05fae2f149d997f5", *sent.MD5OfMessageAttributes)
}

func TestMessagesCrossBetweenTheTwoAPIs(t *testing.T) {
	e := start(t)
	q := e.create("q", nil)
	e.Admin(t, "PATCH queues/q", `{"priority":"body.urgent ? 9 : 0"}`)
	e.send(sqs.SendMessageInput{QueueUrl: q, MessageBody: new("words"), MessageAttributes: typedAttributes})
	e.sendText(q, `{"urgent":true}`)
	leased := servertest.Decode[wire.LeaseResult](t, e.Admin(t, "POST queues/q/leases", `{"max":2}`)).Messages
	require.JSONEq(t, `{"urgent":true}`, string(leased[0].Body))
	require.JSONEq(t, `"words"`, string(leased[1].Body))
	require.Equal(t, attributes{"text": "a – b", "number": "1.50", "bytes": "AP8B"}, leased[1].Attributes)

	e.Admin(t, "POST queues/q/messages", `{"messages":[{"body":{"a": 1},"attributes":{"k":"v","empty":""}},{"body":"words"},{"body":"\u0000"},{"data":"dGV4dA=="},{"data":"AP8B"}]}`)
	got := e.receive(q)
	require.Equal(t, []string{`{"a": 1}`, "words", `"\u0000"`, "text", "AP8B"}, bodies(got))
	require.Equal(t, map[string]types.MessageAttributeValue{"k": text("v")}, got[0].MessageAttributes)
}

func TestDelayVisibilityAndRetention(t *testing.T) {
	e := start(t)
	q := e.create("q", attributes{"DelaySeconds": "10", "MessageRetentionPeriod": "300"})
	change := func(message types.Message, seconds int32) error {
		return second(e.ChangeMessageVisibility(t.Context(), &sqs.ChangeMessageVisibilityInput{QueueUrl: q, ReceiptHandle: message.ReceiptHandle, VisibilityTimeout: seconds}))
	}
	after := func(seconds int) []types.Message {
		e.clock.Advance(time.Duration(seconds) * time.Second)
		return e.receive(q)
	}
	e.sendText(q, "m")
	require.Equal(t, "1", e.attributes(q)["ApproximateNumberOfMessagesDelayed"])
	require.Empty(t, after(9))
	first := after(2)[0]
	require.Equal(t, "1", e.attributes(q)["ApproximateNumberOfMessagesNotVisible"])
	require.Empty(t, after(29))
	require.NoError(t, change(first, 100))
	require.Empty(t, after(99))
	require.NoError(t, change(first, 0))
	require.Equal(t, "2", after(0)[0].Attributes["ApproximateReceiveCount"])

	require.Equal(t, "InvalidParameterValue", code(t, change(first, 5)))
	require.NoError(t, e.remove(q, first), "an old handle deletes nothing, and says nothing")
	require.Len(t, after(31), 1)
	require.Empty(t, after(200))
	require.NoError(t, e.Tick(t.Context()))
	status := servertest.Decode[wire.Status](t, e.Admin(t, "GET queues/q/status", ""))
	require.Zero(t, status.Pending+status.Dead)
}

func TestALateDeleteCountsIfNobodyElseHasTheMessage(t *testing.T) {
	e := start(t)
	q := e.create("q", nil)
	e.sendText(q, "m")
	message := e.receive(q)[0]
	e.clock.Advance(time.Minute)
	require.NoError(t, e.remove(q, message))
	require.Empty(t, e.receive(q))
}

func TestAReceiveWaitsAsLongAsItsQueueSays(t *testing.T) {
	e := start(t)
	q := e.create("q", attributes{"ReceiveMessageWaitTimeSeconds": "20"})
	got := make(chan *sqs.ReceiveMessageOutput)
	go func() {
		out, _ := e.ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{QueueUrl: q})
		got <- out
	}()
	e.clock.AwaitTimers(1)
	e.sendText(q, "m")
	require.Equal(t, []string{"m"}, bodies((<-got).Messages))
}

func TestBatchesFailEntryByEntry(t *testing.T) {
	e := start(t)
	q := e.create("q", nil)
	sent, err := e.SendMessageBatch(t.Context(), &sqs.SendMessageBatchInput{QueueUrl: q, Entries: []types.SendMessageBatchRequestEntry{
		{Id: new("a"), MessageBody: new("1")}, {Id: new("bad"), MessageBody: new("\x00")}, {Id: new("b"), MessageBody: new("2")}, {Id: new("c"), MessageBody: new("3")},
	}})
	require.NoError(t, err)
	require.Len(t, sent.Successful, 3)
	require.Equal(t, "bad InvalidMessageContents", *sent.Failed[0].Id+" "+*sent.Failed[0].Code)
	got := e.receive(q)
	require.Equal(t, *sent.Successful[1].MessageId, *got[1].MessageId)

	changed, err := e.ChangeMessageVisibilityBatch(t.Context(), &sqs.ChangeMessageVisibilityBatchInput{QueueUrl: q, Entries: []types.ChangeMessageVisibilityBatchRequestEntry{
		{Id: new("now"), ReceiptHandle: got[0].ReceiptHandle}, {Id: new("later"), ReceiptHandle: got[1].ReceiptHandle, VisibilityTimeout: 500},
		{Id: new("bad"), ReceiptHandle: got[2].ReceiptHandle, VisibilityTimeout: 43_201},
	}})
	require.NoError(t, err)
	require.Len(t, changed.Successful, 2)
	require.Equal(t, "bad", *changed.Failed[0].Id)

	deleted, err := e.DeleteMessageBatch(t.Context(), &sqs.DeleteMessageBatchInput{QueueUrl: q, Entries: []types.DeleteMessageBatchRequestEntry{
		{Id: new("bad"), ReceiptHandle: new("forged")}, {Id: new("good"), ReceiptHandle: got[2].ReceiptHandle},
	}})
	require.NoError(t, err)
	require.Equal(t, "good", *deleted.Successful[0].Id)
	require.Equal(t, "ReceiptHandleIsInvalid", *deleted.Failed[0].Code)
	e.clock.Advance(time.Minute)
	require.Equal(t, []string{"1"}, bodies(e.receive(q)))
}

func TestEachLimitTakesItsValueAndRefusesTheNext(t *testing.T) {
	e := start(t)
	ctx, q, small := t.Context(), e.create("q", nil), e.create("small", attributes{"MaximumMessageSize": "1024"})
	xs := func(n int) *string { return new(strings.Repeat("x", n)) }
	send := func(input sqs.SendMessageInput) error { return second(e.SendMessage(ctx, &input)) }
	receive := func(input sqs.ReceiveMessageInput) error {
		e.sendText(q, "so that no receive waits")
		return second(e.ReceiveMessage(ctx, &input))
	}
	sendBatch := func(count, size int, prefix string) error {
		input := &sqs.SendMessageBatchInput{QueueUrl: q}
		for i := range count {
			input.Entries = append(input.Entries, types.SendMessageBatchRequestEntry{Id: new(fmt.Sprint(prefix, i)), MessageBody: xs((size + i) / count)})
		}
		return second(e.SendMessageBatch(ctx, input))
	}
	tag := func(queue *string, tags attributes) error {
		return second(e.TagQueue(ctx, &sqs.TagQueueInput{QueueUrl: queue, Tags: tags}))
	}
	const invalid, legacy = "InvalidParameterValue", "AWS.SimpleQueueService."
	for name, c := range map[string]struct {
		limit int
		code  string
		try   func(n int) error
	}{
		"message":     {1 << 20, invalid, func(n int) error { return send(sqs.SendMessageInput{QueueUrl: q, MessageBody: xs(n)}) }},
		"queue's own": {1024, invalid, func(n int) error { return send(sqs.SendMessageInput{QueueUrl: small, MessageBody: xs(n)}) }},
		"delay": {900, invalid, func(n int) error {
			return send(sqs.SendMessageInput{QueueUrl: q, MessageBody: xs(1), DelaySeconds: int32(n)})
		}},
		"group": {128, invalid, func(n int) error {
			return send(sqs.SendMessageInput{QueueUrl: q, MessageBody: xs(1), MessageGroupId: xs(n)})
		}},
		"attributes": {10, invalid, func(n int) error {
			all := map[string]types.MessageAttributeValue{}
			for i := range n {
				all[*xs(256 - i)] = text("v")
			}
			return send(sqs.SendMessageInput{QueueUrl: q, MessageBody: xs(1), MessageAttributes: all})
		}},
		"entries":     {10, legacy + "TooManyEntriesInBatchRequest", func(n int) error { return sendBatch(n, 100, "e") }},
		"batch bytes": {1 << 20, legacy + "BatchRequestTooLong", func(n int) error { return sendBatch(2, n, "e") }},
		"entry id":    {80, legacy + "InvalidBatchEntryId", func(n int) error { return sendBatch(1, 1, *xs(n - 1)) }},
		"receive":     {10, invalid, func(n int) error { return receive(sqs.ReceiveMessageInput{QueueUrl: q, MaxNumberOfMessages: int32(n)}) }},
		"wait":        {20, invalid, func(n int) error { return receive(sqs.ReceiveMessageInput{QueueUrl: q, WaitTimeSeconds: int32(n)}) }},
		"visibility":  {43_200, invalid, func(n int) error { return receive(sqs.ReceiveMessageInput{QueueUrl: q, VisibilityTimeout: int32(n)}) }},
		"queue name":  {80, invalid, func(n int) error { return second(e.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: xs(n)})) }},
		"tag key":     {128, invalid, func(n int) error { return tag(small, attributes{*xs(n): "v"}) }},
		"tag value":   {256, invalid, func(n int) error { return tag(small, attributes{"k": *xs(n)}) }},
		"tags": {50, invalid, func(n int) error {
			all := attributes{}
			for i := range n {
				all[strconv.Itoa(i)] = "v"
			}
			return tag(q, all)
		}},
		"retention": {14 * 86_400, "InvalidAttributeValue", func(n int) error {
			return second(e.SetQueueAttributes(ctx, &sqs.SetQueueAttributesInput{QueueUrl: q, Attributes: attributes{"MessageRetentionPeriod": strconv.Itoa(n)}}))
		}},
	} {
		require.Equal(t, c.code, code(t, c.try(c.limit+1)), name)
		require.NoError(t, c.try(c.limit), name)
	}
}
