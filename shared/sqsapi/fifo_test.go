package sqsapi_test

import (
	"math/big"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/stretchr/testify/require"
)

func (e endpoint) fifo(name string, settings attributes) *string {
	e.t.Helper()
	settings["FifoQueue"] = "true"
	return e.create(name+".fifo", settings)
}

func (e endpoint) sendTo(queue *string, group, body string) *sqs.SendMessageOutput {
	e.t.Helper()
	return e.send(sqs.SendMessageInput{QueueUrl: queue, MessageGroupId: &group, MessageBody: &body})
}

func TestAGroupIsDeliveredInOrderAndBlocksNoOther(t *testing.T) {
	e := start(t)
	q := e.fifo("q", attributes{"ContentBasedDeduplication": "true"})
	first := e.sendTo(q, "a", "a1")
	held := e.receive(q)
	require.Equal(t, *first.SequenceNumber, held[0].Attributes["SequenceNumber"])
	next := e.sendTo(q, "a", "a2")
	e.sendTo(q, "b", "b1")
	other := e.receive(q)
	require.Equal(t, []string{"b1"}, bodies(other))
	require.NoError(t, e.remove(q, other[0]))

	e.clock.Advance(time.Minute)
	again := e.receive(q)
	require.Equal(t, "a1", *again[0].Body)
	require.Equal(t, "InvalidParameterValue", code(t, e.remove(q, held[0])))
	number := func(s *string) *big.Int { n, _ := new(big.Int).SetString(*s, 10); return n }
	require.Equal(t, 1, number(next.SequenceNumber).Cmp(number(first.SequenceNumber)))
}

func TestDuplicatesAreAcceptedAndNotDelivered(t *testing.T) {
	e := start(t)
	q := e.fifo("q", attributes{"ContentBasedDeduplication": "true"})
	first := e.sendTo(q, "a", "same")
	require.NoError(t, e.remove(q, e.receive(q)[0]))
	require.Equal(t, *first.MessageId, *e.sendTo(q, "b", "same").MessageId)
	require.Empty(t, e.receive(q))
	for _, body := range []string{"same", "other"} {
		e.send(sqs.SendMessageInput{QueueUrl: q, MessageGroupId: new("a"), MessageBody: &body, MessageDeduplicationId: new("id")})
	}
	e.clock.Advance(6 * time.Minute)
	e.sendTo(q, "a", "same")
	require.Equal(t, []string{"same", "same"}, bodies(e.receive(q)))

	scoped := e.fifo("scoped", attributes{"DeduplicationScope": "messageGroup"})
	for _, group := range []string{"a", "b", "a"} {
		e.send(sqs.SendMessageInput{QueueUrl: scoped, MessageGroupId: &group, MessageBody: &group, MessageDeduplicationId: new("id")})
	}
	got := e.receive(scoped)
	require.ElementsMatch(t, []string{"a", "b"}, bodies(got))
	require.Equal(t, "id", got[0].Attributes["MessageDeduplicationId"])
}

func TestAFIFOSendNeedsAGroupAndADedupIDAndTakesNoDelay(t *testing.T) {
	e := start(t)
	q := e.fifo("q", attributes{})
	send := func(group, dedup *string, delay int32) string {
		return code(t, second(e.SendMessage(t.Context(), &sqs.SendMessageInput{QueueUrl: q, MessageBody: new("m"), MessageGroupId: group, MessageDeduplicationId: dedup, DelaySeconds: delay})))
	}
	require.Equal(t, "MissingParameter", send(nil, new("d"), 0))
	require.Equal(t, "InvalidParameterValue", send(new("g"), nil, 0))
	require.Equal(t, "InvalidParameterValue", send(new("g"), new("d"), 1))
	require.Empty(t, e.receive(q))
	require.Equal(t, 200, e.post(t, "", "Action=SendMessage&MessageBody=m&MessageGroupId=g&MessageDeduplicationId=d&DelaySeconds=0&QueueUrl="+*q).Status)
}

func TestARepeatedReceiveAttemptGetsTheSameMessages(t *testing.T) {
	e := start(t)
	q := e.fifo("q", attributes{"ContentBasedDeduplication": "true"})
	e.send(sqs.SendMessageInput{QueueUrl: q, MessageGroupId: new("a"), MessageBody: new("m"), MessageAttributes: typedAttributes})
	attempt := func(id string) []types.Message {
		out, err := e.ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{QueueUrl: q, ReceiveRequestAttemptId: &id, MessageAttributeNames: []string{"All"}})
		require.NoError(t, err)
		return out.Messages
	}
	first := attempt("one")
	require.Len(t, first, 1)
	require.Empty(t, attempt("two"))
	require.Equal(t, first, attempt("one"))
	require.NoError(t, e.remove(q, first[0]))
	require.Empty(t, attempt("one"))
}

func TestAReplyHasTheOldestGroupFirst(t *testing.T) {
	e := start(t)
	q := e.fifo("q", attributes{"ContentBasedDeduplication": "true"})
	for _, body := range []string{"z1", "a1", "m1", "z2", "b1", "a2"} {
		e.sendTo(q, body[:1], body)
		e.clock.Advance(time.Second)
	}
	require.Equal(t, []string{"z1", "z2", "a1", "a2", "m1", "b1"}, bodies(e.receive(q)))
}
