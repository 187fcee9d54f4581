package sqsapi_test

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/server/servertest"
	"github.com/sluice/sluice/shared/sqsapi"
	"github.com/sluice/sluice/shared/wire"
)

type attributes = map[string]string

// endpoint is a server with an unmodified SDK client that holds an admin key.
type endpoint struct {
	*servertest.Server
	*sqs.Client
	t   testing.TB
	key wire.NewKey
	// clock may be advanced by up to the 15 minutes that a signature lasts.
	clock *clock.Fake
}

func start(t testing.TB) endpoint {
	t.Helper()
	now := clock.NewFake(time.Now())
	e := startWith(t, server.Options{Clock: now})
	e.clock = now
	return e
}

func startWith(t testing.TB, options server.Options) endpoint {
	t.Helper()
	return endpoint{Server: servertest.Start(t, options), t: t}.as(wire.DefaultProject, wire.RoleAdmin, "")
}

// as returns the endpoint with a client for a new key.
func (e endpoint) as(project string, role wire.Role, pattern string) endpoint {
	e.key = e.NewKey(e.t, project, wire.KeyRequest{Role: role, Queues: pattern})
	e.Client = sqs.New(sqs.Options{
		Region: "eu-west-1", BaseEndpoint: new(e.URL + sqsapi.Path), Retryer: aws.NopRetryer{}, HTTPClient: steadyClient{awshttp.NewBuildableClient()},
		Credentials: credentials.NewStaticCredentialsProvider(e.key.ID, e.key.Secret, ""),
	})
	return e
}

// steadyClient hides the WriteTo of the SDK's request bodies. When an answer comes
// very fast that fails, and net/http drops the connection; only a retry would cover it.
type steadyClient struct{ sqs.HTTPClient }

func (c steadyClient) Do(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		r.Body = struct{ io.ReadCloser }{r.Body}
	}
	return c.HTTPClient.Do(r)
}

func (e endpoint) create(name string, settings attributes) *string {
	e.t.Helper()
	out, err := e.CreateQueue(e.t.Context(), &sqs.CreateQueueInput{QueueName: &name, Attributes: settings})
	require.NoError(e.t, err)
	return out.QueueUrl
}

func (e endpoint) send(input sqs.SendMessageInput) *sqs.SendMessageOutput {
	e.t.Helper()
	out, err := e.SendMessage(e.t.Context(), &input)
	require.NoError(e.t, err)
	return out
}

func (e endpoint) sendText(queue *string, body string) *sqs.SendMessageOutput {
	e.t.Helper()
	return e.send(sqs.SendMessageInput{QueueUrl: queue, MessageBody: &body})
}

// receive takes up to 10 messages with all their attributes.
func (e endpoint) receive(queue *string) []types.Message {
	e.t.Helper()
	out, err := e.ReceiveMessage(e.t.Context(), &sqs.ReceiveMessageInput{
		QueueUrl: queue, MaxNumberOfMessages: 10, MessageAttributeNames: []string{"All"},
		MessageSystemAttributeNames: []types.MessageSystemAttributeName{"All"},
	})
	require.NoError(e.t, err)
	return out.Messages
}

func (e endpoint) remove(queue *string, message types.Message) error {
	_, err := e.DeleteMessage(e.t.Context(), &sqs.DeleteMessageInput{QueueUrl: queue, ReceiptHandle: message.ReceiptHandle})
	return err
}

func (e endpoint) attributes(queue *string) attributes {
	e.t.Helper()
	out, err := e.GetQueueAttributes(e.t.Context(), &sqs.GetQueueAttributesInput{QueueUrl: queue, AttributeNames: []types.QueueAttributeName{"All"}})
	require.NoError(e.t, err)
	return out.Attributes
}

func bodies(messages []types.Message) (all []string) {
	for _, message := range messages {
		all = append(all, *message.Body)
	}
	return all
}

// code is the error's code as the SDK reports it, or "" for no error.
func code(t testing.TB, err error) string {
	t.Helper()
	if err == nil {
		return ""
	}
	var refusal smithy.APIError
	require.ErrorAs(t, err, &refusal)
	return refusal.ErrorCode()
}

func second[T any](_ T, err error) error { return err }
