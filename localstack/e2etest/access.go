package e2etest

import (
	"io"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

func publicPages(s session) {
	require.NoError(s, s.admin.Healthy(s.ctx))
	for path, want := range map[string]string{"/": "<html", "/openapi.json": `"openapi"`} {
		reply, err := http.Get(s.admin.URL() + path)
		require.NoError(s, err)
		body, err := io.ReadAll(reply.Body)
		require.NoError(s, err)
		require.NoError(s, reply.Body.Close())
		require.Contains(s, string(body), want, path)
	}
}

func roles(s session) {
	q, project := s.queue("orders", client.Patch{}), s.admin.ProjectName()
	publisher := s.client(project, s.key(wire.RolePublisher).Token).Queue(q.Name())
	consumer := s.client(project, s.key(wire.RoleConsumer).Token).Queue(q.Name())
	s.publish(publisher.Destination, numbered(1)...)
	_, err := publisher.Lease(s.ctx, plain)
	require.ErrorIs(s, err, problem.Forbidden)
	_, err = consumer.Purge(s.ctx, false)
	require.ErrorIs(s, err, problem.Forbidden)
	_, err = s.client(project, strings.Repeat("x", 48)).Queue(q.Name()).Lease(s.ctx, plain)
	require.ErrorIs(s, err, problem.Unauthorized)
	s.ack(consumer, wire.OutcomeDone, s.lease(consumer, plain, numbered(1)...), wire.OK)
}

// sqsClient shows that the endpoint passes the headers that a stock client sends and reads.
func sqsClient(s session) {
	key := s.key(wire.RoleAdmin)
	stock := sqs.New(sqs.Options{
		BaseEndpoint: &s.target.SQSURL, Region: "us-east-1", Credentials: credentials.NewStaticCredentialsProvider(key.ID, key.Secret, ""),
	})
	_, err := stock.GetQueueUrl(s.ctx, &sqs.GetQueueUrlInput{QueueName: new("legacy")})
	require.ErrorAs(s, err, new(*types.QueueDoesNotExist))
	require.ErrorContains(s, err, "AWS.SimpleQueueService.NonExistentQueue", "the gateway must pass x-amzn-query-error")

	created, err := stock.CreateQueue(s.ctx, &sqs.CreateQueueInput{QueueName: new("legacy")})
	require.NoError(s, err)
	q := s.queue("legacy", client.Patch{"encrypted": true})
	_, err = stock.SendMessage(s.ctx, &sqs.SendMessageInput{QueueUrl: created.QueueUrl, MessageBody: new("a – b")})
	require.NoError(s, err)
	received, err := stock.ReceiveMessage(s.ctx, &sqs.ReceiveMessageInput{QueueUrl: created.QueueUrl, WaitTimeSeconds: wire.MaxWaitSeconds})
	require.NoError(s, err)
	require.Len(s, received.Messages, 1)
	require.Equal(s, "a – b", *received.Messages[0].Body)
	_, err = stock.DeleteMessage(s.ctx, &sqs.DeleteMessageInput{QueueUrl: created.QueueUrl, ReceiptHandle: received.Messages[0].ReceiptHandle})
	require.NoError(s, err)
	require.Zero(s, s.status(q).Pending)
}
