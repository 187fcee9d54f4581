package sqsapi_test

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/sqsapi/move"
)

func TestAMoveTaskKeepsToItsRate(t *testing.T) {
	e := start(t)
	source, _ := e.withDeadLetters(5)
	require.NoError(t, second(e.StartMessageMoveTask(t.Context(), &sqs.StartMessageMoveTaskInput{
		SourceArn: new(arnPrefix + "dead"), MaxNumberOfMessagesPerSecond: new(int32(2)),
	})))
	resumed := make(chan error, 1)
	go func() { resumed <- move.Tasks{Services: e.Services}.Resume(t.Context(), time.Minute) }()
	for _, moved := range []int64{2, 2, 4, 4} {
		e.clock.AwaitTimers(1)
		task := e.latestMove()
		require.Equal(t, moved, task.ApproximateNumberOfMessagesMoved)
		require.EqualValues(t, 2, *task.MaxNumberOfMessagesPerSecond)
		e.clock.Advance(time.Second / 2)
	}
	require.NoError(t, <-resumed)
	require.Equal(t, "COMPLETED", *e.latestMove().Status)
	require.Equal(t, []string{"m0", "m1", "m2", "m3", "m4"}, bodies(e.receive(source)))
}

func TestARedrivePolicyReplacesANativeRouteThatDiscards(t *testing.T) {
	e := start(t)
	dead, q := e.create("dead", nil), e.create("q", nil)
	e.Admin(t, "PATCH queues/q", `{"maxDeliveries":5,"onExpire":{"max_deliveries":{"discard":true}}}`)
	require.NotContains(t, e.attributes(q), "RedrivePolicy")
	require.NoError(t, second(e.SetQueueAttributes(t.Context(), &sqs.SetQueueAttributesInput{QueueUrl: q, Attributes: attributes{"RedrivePolicy": redriveTo("dead")}})))
	e.sendText(q, "m")
	for range 4 {
		e.receive(q)
		e.clock.Advance(time.Minute)
	}
	require.Equal(t, []string{"m"}, bodies(e.receive(dead)))
}

func TestAnAtMostOnceQueueLosesNothingToAFullReply(t *testing.T) {
	e := start(t)
	e.Admin(t, "PUT queues/q", `{"delivery":"at-most-once"}`)
	q := e.create("q", nil)
	for range 2 {
		e.sendText(q, strings.Repeat("<", 500_000))
	}
	require.Equal(t, 2, len(e.receive(q))+len(e.receive(q)))
}

func TestAnEntryThatIsTooLargeOnceStoredFailsAlone(t *testing.T) {
	e := start(t)
	out, err := e.SendMessageBatch(t.Context(), &sqs.SendMessageBatchInput{QueueUrl: e.create("q", nil), Entries: []types.SendMessageBatchRequestEntry{
		{Id: new("small"), MessageBody: new("m")},
		{Id: new("large"), MessageBody: new("m"), MessageAttributes: map[string]types.MessageAttributeValue{
			"b": {DataType: new("Binary"), BinaryValue: make([]byte, 900_000)},
		}},
	}})
	require.NoError(t, err)
	require.Len(t, out.Successful, 1)
	require.Equal(t, "large", *out.Failed[0].Id)
}

func TestAForbiddenCharacterIsFoundAtAnyPlace(t *testing.T) {
	e := start(t)
	q := e.create("q", nil)
	for place := range 18 {
		for _, forbidden := range []string{"\x00", "\x1f", "\uFFFF"} {
			body := strings.Repeat(" ", place) + forbidden + strings.Repeat("~", 17-place)
			require.Equal(t, "InvalidMessageContents", code(t, second(e.SendMessage(t.Context(), &sqs.SendMessageInput{QueueUrl: q, MessageBody: &body}))))
		}
	}
}
