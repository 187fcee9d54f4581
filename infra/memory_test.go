//go:build linux

package infra_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/infra/stacktest"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

const memoryBudgetMiB = 200

// extreme is a publish at the limits of a request, and the queue and filter that make the most of it.
type extreme struct {
	name     string
	count    int
	message  func(i, size int) wire.Outgoing
	settings client.Patch
	filter   string
}

func repeated(_, size int) wire.Outgoing {
	return wire.Outgoing{Body: fmt.Appendf(nil, "%q", strings.Repeat("a", size-2))}
}

func random(_, size int) wire.Outgoing {
	data := make([]byte, size*3/4) // It travels as base64.
	_, _ = rand.Read(data)         // never fails
	return wire.Outgoing{Data: data}
}

func listOf(element string) func(i, size int) wire.Outgoing {
	return func(_, size int) wire.Outgoing {
		return wire.Outgoing{Body: fmt.Appendf(nil, "[%s0]", bytes.Repeat([]byte(element+","), (size-3)/(len(element)+1)))}
	}
}

// deepest nests to the limit, and has expressions that open every level.
func deepest(name, opening, closing string) extreme {
	element := strings.Repeat(opening, wire.MaxNesting-1) + "0" + strings.Repeat(closing, wire.MaxNesting-1)
	return extreme{name: name, count: 4, message: listOf(element), settings: client.Patch{"priority": "body == body ? 1 : 0"}, filter: "body != [body[0]]"}
}

var extremes = []extreme{
	{name: "compressible", count: 4, message: repeated},
	{name: "incompressible", count: 4, message: random},
	{name: "encrypted", count: wire.MaxBatch, message: random, settings: client.Patch{"encrypted": true}},
	{name: "priorities", count: wire.MaxBatch, message: func(i, size int) wire.Outgoing {
		message := random(i, size)
		message.Priority = new(i % (wire.MaxPriority + 1))
		return message
	}},
	{name: "keys", count: wire.MaxBatch, settings: client.Patch{"ordered": true}, message: func(i, size int) wire.Outgoing {
		message := random(i, size)
		message.Key = fmt.Sprint(i)
		return message
	}},
	deepest("arrays", "[", "]"),
	deepest("objects", `{"":`, "}"),
	{name: "expression", count: 4, message: listOf("1"), settings: client.Patch{"priority": "size(body.map(x, [x, x]))"}, filter: "size(body) > 0 && body[1] in body"},
}

// BenchmarkPeakMemory reports the most that each function has resident, in new
// instances for each case, and fails past the budget. Run it with -benchtime=3x.
func BenchmarkPeakMemory(b *testing.B) {
	stack := stacktest.NewCloud(b).Deploy(east, overHTTP(b, "Sluice"))
	// This client retries, as dynalite on a busy machine can take too long over 1,000 keys.
	c, err := client.New(client.Config{URL: target(stack).URL, Key: target(stack).Key})
	require.NoError(b, err)
	measure := func(name string, round func(*testing.B), functions ...string) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				round(b)
			}
			for _, function := range functions {
				peak := stack.Function(function).Recycle()
				b.ReportMetric(peak, function+"-MiB")
				if peak > memoryBudgetMiB {
					b.Errorf("%s reached %.0f MiB", function, peak)
				}
			}
		})
	}
	for _, e := range extremes {
		measure(e.name, func(b *testing.B) { e.live(b, c, stack) }, "publish", "lease", "ack", "purge", "admin", "monitor", "retention")
	}
	measure("topic", func(b *testing.B) { largestToManySubscribers(b, c) }, "publish")
	measure("sqs", func(b *testing.B) { largestThroughSQS(b, c, stack) }, "sqs")
	measure("alarm", func(b *testing.B) { require.NoError(b, stack.Raise("Sluice: api errors")) }, "alarm")
}

func (e extreme) batch() []wire.Outgoing {
	const envelope = 40
	messages := make([]wire.Outgoing, e.count)
	for i := range messages {
		messages[i] = e.message(i, wire.MaxRequestBytes/e.count-envelope)
	}
	return messages
}

// live takes the batch past every function: it is watched, browsed, leased, dead-lettered and erased.
func (e extreme) live(b *testing.B, c *client.Client, stack *stacktest.Stack) {
	b.Helper()
	ctx, q := b.Context(), putQueue(b, c, e.name+rand.Text(), e.settings)
	_, err := q.Edit(ctx, client.Patch{"leaseSeconds": 600, "maxDeliveries": 1, "monitor": client.Patch{"intervalSeconds": 5}})
	require.NoError(b, err)
	_, err = q.PublishBatch(ctx, wire.PublishRequest{Messages: e.batch()}, "once")
	require.NoError(b, err)
	require.NoError(b, stack.Tick())
	browsed, err := client.Collect(q.Browse(ctx, wire.BrowseRequest{Filter: e.filter, Paging: wire.Paging{Limit: wire.MaxListLimit}}))
	require.NoError(b, err)
	require.Len(b, browsed, e.count)
	for left := e.count; left > 0; {
		leased, err := q.Lease(ctx, wire.LeaseRequest{Max: wire.MaxBatch, Filter: e.filter})
		require.NoError(b, err)
		require.NotEmpty(b, leased.Messages)
		_, err = q.Ack(ctx, wire.AckRequest{Receipts: client.Receipts(leased.Messages), Outcome: wire.OutcomeCancel})
		require.NoError(b, err)
		left -= len(leased.Messages)
	}
	_, err = c.Queue(q.Name()+".dead").Purge(ctx, false)
	require.NoError(b, err)
	require.NoError(b, stack.Tick())
}

// largestToManySubscribers gives each one other messages, so that no two copies are packed alike.
func largestToManySubscribers(b *testing.B, c *client.Client) {
	b.Helper()
	const subscribers = 24
	ctx, topic := b.Context(), c.Topic(rand.Text())
	_, err := topic.Put(ctx, nil)
	require.NoError(b, err)
	messages := extreme{count: wire.MaxBatch, message: func(i, size int) wire.Outgoing {
		message := random(i, size)
		message.Key = fmt.Sprint(i)
		return message
	}}.batch()
	for i := range subscribers {
		_, err := topic.Subscribe(ctx, putQueue(b, c, rand.Text(), nil).Name(), fmt.Sprintf(`key != "%d"`, i))
		require.NoError(b, err)
	}
	result, err := topic.PublishBatch(ctx, wire.PublishRequest{Messages: messages}, "once")
	require.NoError(b, err)
	require.Equal(b, subscribers, *result.Subscribers)
}

// largestThroughSQS sends and receives text that grows when it is escaped.
func largestThroughSQS(b *testing.B, c *client.Client, stack *stacktest.Stack) {
	b.Helper()
	key, err := c.CreateKey(b.Context(), wire.KeyRequest{Name: rand.Text(), Role: wire.RoleAdmin})
	require.NoError(b, err)
	stock := sqs.New(sqs.Options{
		BaseEndpoint: new(target(stack).SQSURL), Region: east, Credentials: credentials.NewStaticCredentialsProvider(key.ID, key.Secret, ""),
	})
	created, err := stock.CreateQueue(b.Context(), &sqs.CreateQueueInput{QueueName: new(rand.Text())})
	require.NoError(b, err)
	for range wire.MaxRequestBytes / wire.MaxMessageBytes {
		_, err = stock.SendMessage(b.Context(), &sqs.SendMessageInput{QueueUrl: created.QueueUrl, MessageBody: new(strings.Repeat(`a"`, wire.MaxMessageBytes/2))})
		require.NoError(b, err)
	}
	received, err := stock.ReceiveMessage(b.Context(), &sqs.ReceiveMessageInput{
		QueueUrl: created.QueueUrl, MaxNumberOfMessages: 10, MessageSystemAttributeNames: []types.MessageSystemAttributeName{"All"},
	})
	require.NoError(b, err)
	require.NotEmpty(b, received.Messages)
}
