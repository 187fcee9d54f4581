// Package drain moves the backlog of a queue at any SQS endpoint into Sluice.
package drain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/sqsapi"
	"github.com/sluice/sluice/shared/wire"
)

const (
	// visibilitySeconds outlasts a publish's retries, and is inside the default dedupSeconds.
	visibilitySeconds = 120
	// waitSeconds is not 0, because only a long poll asks all of SQS's servers.
	waitSeconds = 2
)

var regionalHost = regexp.MustCompile(`(?:^|\.)(?:sqs|sqs-fips|lambda-url)\.([a-z0-9-]+)\.`)

// Source is a queue at an SQS endpoint.
type Source struct {
	Client *sqs.Client
	URL    string
}

// Options tune a move.
type Options struct {
	Workers int
	// Unordered lets a FIFO queue move into one that is not ordered.
	Unordered bool
}

// Report says what was moved, and what SQS would not hand out yet.
type Report struct {
	Moved    int64 `json:"moved"`
	InFlight int   `json:"inFlight"`
	Delayed  int   `json:"delayed"`
}

// Open takes the endpoint, and the region if it shows one, from the queue's URL.
func Open(ctx context.Context, queueURL string) (Source, error) {
	endpoint, err := url.Parse(queueURL)
	if err != nil || endpoint.Host == "" || strings.Count(strings.Trim(endpoint.Path, "/"), "/") == 0 {
		return Source{}, fmt.Errorf("%q is not a queue's URL, such as https://sqs.REGION.amazonaws.com/ACCOUNT/NAME", queueURL)
	}
	endpoint.Path = path.Dir(path.Dir(path.Clean(endpoint.Path)))
	sdk, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return Source{}, fmt.Errorf("load the AWS configuration: %w", err)
	}
	if match := regionalHost.FindStringSubmatch(endpoint.Host); match != nil {
		sdk.Region = match[1]
	}
	return Source{sqs.NewFromConfig(sdk, func(o *sqs.Options) {
		o.BaseEndpoint, o.Region = new(endpoint.String()), cmp.Or(sdk.Region, "us-east-1")
	}), strings.TrimRight(queueURL, "/")}, nil
}

// Into moves messages until the source hands out no more. SQS gives a FIFO
// group to one worker at a time, so each group keeps its order.
func (s Source) Into(ctx context.Context, target client.Queue, options Options) (Report, error) {
	// A receive counts towards the source's own dead-letter limit, so fail before the first.
	settings, err := target.Get(ctx)
	if err != nil {
		return Report{}, err
	}
	if s.fifo() && !settings.Ordered && !options.Unordered {
		return Report{}, fmt.Errorf("the source is a FIFO queue, and %s would not keep its order; use an ordered queue, or add --unordered", settings.Name)
	}
	var moved atomic.Int64
	var tooLarge atomic.Pointer[string]
	workers, working := errgroup.WithContext(ctx)
	for range max(options.Workers, 1) {
		workers.Go(func() error {
			for {
				got, err := s.moveBatch(working, target)
				if got.tooLarge != nil {
					tooLarge.Store(got.tooLarge)
				}
				if moved.Add(int64(len(got.stored))); got.empty() || err != nil {
					return err
				}
			}
		})
	}
	if err := workers.Wait(); err != nil {
		return Report{Moved: moved.Load()}, err
	}
	if id := tooLarge.Load(); id != nil {
		return Report{Moved: moved.Load()}, fmt.Errorf("at least one message, %s, is %w", *id, sqsapi.ErrTooLarge)
	}
	return s.report(ctx, moved.Load())
}

// haul is what came of one receive.
type haul struct {
	stored []types.Message
	// tooLarge is the id of a message that was left. It stays hidden, so that those behind it can move.
	tooLarge *string
}

func (h haul) empty() bool { return len(h.stored) == 0 && h.tooLarge == nil }

func (s Source) fifo() bool { return strings.HasSuffix(s.URL, ".fifo") }

func (s Source) moveBatch(ctx context.Context, target client.Queue) (haul, error) {
	if ctx.Err() != nil {
		return haul{}, ctx.Err()
	}
	// A batch is seen through, so that an interruption leaves nothing hidden or in both places.
	ctx = context.WithoutCancel(ctx)
	out, err := s.Client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl: &s.URL, MaxNumberOfMessages: 10, WaitTimeSeconds: waitSeconds, VisibilityTimeout: visibilitySeconds,
		MessageAttributeNames: []string{"All"}, MessageSystemAttributeNames: []types.MessageSystemAttributeName{types.MessageSystemAttributeNameAll},
	})
	if err != nil {
		return haul{}, err
	}
	got, err := s.store(ctx, target, out.Messages)
	if err != nil {
		return haul{}, errors.Join(err, s.release(ctx, out.Messages))
	}
	if len(got.stored) == 0 {
		return got, nil
	}
	return got, s.delete(ctx, got.stored)
}

// store leaves out a message that is too large and, on a FIFO queue, the rest of its group.
func (s Source) store(ctx context.Context, target client.Queue, messages []types.Message) (got haul, err error) {
	var batch client.Batch
	blocked := map[string]bool{}
	for _, m := range messages {
		message, err := outgoing(m)
		if errors.Is(err, sqsapi.ErrTooLarge) {
			got.tooLarge, blocked[message.Key] = m.MessageId, s.fifo()
			continue
		}
		if err != nil {
			return got, err
		}
		if blocked[message.Key] {
			continue
		}
		for !batch.Add(message) {
			if _, err := target.Publish(ctx, batch.Messages...); err != nil {
				return got, err
			}
			batch = client.Batch{}
		}
		got.stored = append(got.stored, m)
	}
	if len(batch.Messages) > 0 {
		_, err = target.Publish(ctx, batch.Messages...)
	}
	return got, err
}

// outgoing has SQS's id as its dedupId, so a message that is received twice is stored once.
func outgoing(m types.Message) (wire.Outgoing, error) {
	foreign := sqsapi.Foreign{
		Body: aws.ToString(m.Body), Group: m.Attributes["MessageGroupId"], Trace: m.Attributes["AWSTraceHeader"],
		Attributes: map[string]sqsapi.ForeignAttribute{},
	}
	for name, a := range m.MessageAttributes {
		foreign.Attributes[name] = sqsapi.ForeignAttribute{DataType: aws.ToString(a.DataType), StringValue: aws.ToString(a.StringValue), BinaryValue: a.BinaryValue}
	}
	message, err := foreign.Outgoing()
	message.DedupID = aws.ToString(m.MessageId)
	return message, err
}

func (s Source) delete(ctx context.Context, messages []types.Message) error {
	input := &sqs.DeleteMessageBatchInput{QueueUrl: &s.URL}
	for i, m := range messages {
		input.Entries = append(input.Entries, types.DeleteMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), ReceiptHandle: m.ReceiptHandle})
	}
	out, err := s.Client.DeleteMessageBatch(ctx, input)
	if err == nil && len(out.Failed) > 0 {
		err = errors.New(aws.ToString(out.Failed[0].Code) + ": " + aws.ToString(out.Failed[0].Message))
	}
	if err != nil {
		return fmt.Errorf("delete stored messages from SQS (run again within the queue's dedupSeconds and they are not doubled): %w", err)
	}
	return nil
}

func (s Source) release(ctx context.Context, messages []types.Message) error {
	input := &sqs.ChangeMessageVisibilityBatchInput{QueueUrl: &s.URL}
	for i, m := range messages {
		input.Entries = append(input.Entries, types.ChangeMessageVisibilityBatchRequestEntry{Id: new(strconv.Itoa(i)), ReceiptHandle: m.ReceiptHandle})
	}
	_, err := s.Client.ChangeMessageVisibilityBatch(ctx, input)
	return err
}

func (s Source) report(ctx context.Context, moved int64) (Report, error) {
	const inFlight, delayed = types.QueueAttributeNameApproximateNumberOfMessagesNotVisible, types.QueueAttributeNameApproximateNumberOfMessagesDelayed
	report := Report{Moved: moved}
	out, err := s.Client.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: &s.URL, AttributeNames: []types.QueueAttributeName{inFlight, delayed}})
	if err != nil {
		return report, fmt.Errorf("count what is left: %w", err)
	}
	report.InFlight, _ = strconv.Atoi(out.Attributes[string(inFlight)])
	report.Delayed, _ = strconv.Atoi(out.Attributes[string(delayed)])
	return report, nil
}
