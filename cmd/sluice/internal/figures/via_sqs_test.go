package figures_test

import (
	"context"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/app/chores"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/sqsapi"
	"github.com/sluice/sluice/shared/wire"
)

const sqsBatch = 10

type viaSQS struct {
	*scene
	sdk *sqs.Client
}

func connectSQS(s *scene) viaSQS {
	return viaSQS{s, sqs.New(sqs.Options{
		Region: "eu-west-1", BaseEndpoint: new(s.URL + sqsapi.Path),
		Credentials: credentials.NewStaticCredentialsProvider(s.key.ID, s.key.Secret, ""),
	})}
}

func (v viaSQS) address(queue string) *string { return new(v.URL + sqsapi.Path + "/default/" + queue) }

func (v viaSQS) publish(to catalog.Ref, messages []wire.Outgoing, perRequest int) {
	for some := range slices.Chunk(messages, min(perRequest, sqsBatch)) {
		request := &sqs.SendMessageBatchInput{QueueUrl: v.address(to.Name)}
		for i, m := range some {
			entry := types.SendMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), MessageBody: new(string(m.Body))}
			if m.Key != "" {
				entry.MessageGroupId, entry.MessageDeduplicationId = &m.Key, &m.DedupID
			}
			if m.DelaySeconds != nil {
				entry.DelaySeconds = int32(*m.DelaySeconds)
			}
			request.Entries = append(request.Entries, entry)
		}
		require.Empty(v.t, must(v.sdk.SendMessageBatch(v.ctx, request))(v.t).Failed)
	}
}

func (v viaSQS) take(most int) (taken []wire.Message) {
	const group = types.MessageSystemAttributeNameMessageGroupId
	received := must(v.sdk.ReceiveMessage(v.ctx, &sqs.ReceiveMessageInput{
		QueueUrl: v.address(q.Name), MaxNumberOfMessages: int32(min(most, sqsBatch)), MessageSystemAttributeNames: []types.MessageSystemAttributeName{group},
	}))(v.t)
	request := &sqs.DeleteMessageBatchInput{QueueUrl: v.address(q.Name)}
	for i, m := range received.Messages {
		taken = append(taken, wire.Message{Body: wire.JSON(*m.Body), Key: m.Attributes[string(group)]})
		request.Entries = append(request.Entries, types.DeleteMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), ReceiptHandle: m.ReceiptHandle})
	}
	require.Empty(v.t, must(v.sdk.DeleteMessageBatch(v.ctx, request))(v.t).Failed)
	return taken
}

// redrive runs the schedule at once for what the call leaves to it.
func (v viaSQS) redrive() {
	source := new("arn:aws:sqs:eu-west-1:default:" + q.DeadLetters().Name)
	must(v.sdk.StartMessageMoveTask(v.ctx, &sqs.StartMessageMoveTaskInput{SourceArn: source}))(v.t)
	for *must(v.sdk.ListMessageMoveTasks(v.ctx, &sqs.ListMessageMoveTasksInput{SourceArn: source}))(v.t).Results[0].Status == "RUNNING" {
		v.trace(v.ctx, func(ctx context.Context) { require.NoError(v.t, chores.Move(ctx, v.Services)) })
	}
}

func (v viaSQS) pending() (count int) {
	answer := must(v.sdk.GetQueueAttributes(v.ctx, &sqs.GetQueueAttributesInput{QueueUrl: v.address(q.Name), AttributeNames: []types.QueueAttributeName{
		types.QueueAttributeNameApproximateNumberOfMessages, types.QueueAttributeNameApproximateNumberOfMessagesNotVisible, types.QueueAttributeNameApproximateNumberOfMessagesDelayed,
	}}))(v.t)
	for _, value := range answer.Attributes {
		count += must(strconv.Atoi(value))(v.t)
	}
	return count
}

func (v viaSQS) purge(queues []string) {
	for _, name := range queues {
		must(v.sdk.PurgeQueue(v.ctx, &sqs.PurgeQueueInput{QueueUrl: v.address(name)}))(v.t)
	}
}
