package sqsapi_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"gocloud.dev/pubsub/awssnssqs"
	"gocloud.dev/pubsub/driver"
	"gocloud.dev/pubsub/drivertest"

	"github.com/sluice/sluice/shared/server"
)

// harness runs gocloud.dev's own SQS driver against the endpoint.
type harness struct {
	endpoint
	queues atomic.Int32
	latest string
}

// driverOf reaches the driver inside a portable type, which is all that awssnssqs exports.
func driverOf[Driver any](portable any) Driver {
	field := reflect.ValueOf(portable).Elem().FieldByName("driver")
	return *(*Driver)(field.Addr().UnsafePointer())
}

func (h *harness) topic(ctx context.Context, url string) driver.Topic {
	topic := awssnssqs.OpenSQSTopic(ctx, h.Client, url, nil)
	h.t.Cleanup(func() { _ = topic.Shutdown(context.WithoutCancel(ctx)) })
	return driverOf[driver.Topic](topic)
}

func (h *harness) subscription(ctx context.Context, url string) (driver.Subscription, func(), error) {
	subscription := awssnssqs.OpenSubscription(ctx, h.Client, url, nil)
	return driverOf[driver.Subscription](subscription), func() { _ = subscription.Shutdown(ctx) }, nil
}

func (h *harness) CreateTopic(ctx context.Context, _ string) (driver.Topic, func(), error) {
	h.latest = *h.create(fmt.Sprint("q", h.queues.Add(1)), nil)
	return h.topic(ctx, h.latest), func() {}, nil
}

func (h *harness) MakeNonexistentTopic(ctx context.Context) (driver.Topic, error) {
	return h.topic(ctx, h.URL+"/sqs/default/missing"), nil
}

func (h *harness) CreateSubscription(ctx context.Context, _ driver.Topic, _ string) (driver.Subscription, func(), error) {
	return h.subscription(ctx, h.latest)
}

func (h *harness) MakeNonexistentSubscription(ctx context.Context) (driver.Subscription, func(), error) {
	return h.subscription(ctx, h.URL+"/sqs/default/missing")
}

func (*harness) Close()                              {}
func (*harness) MaxBatchSizes() (send, ack int)      { return 10, 10 }
func (*harness) SupportsMultipleSubscriptions() bool { return false }

func TestGoCloudConformance(t *testing.T) {
	t.Parallel()
	drivertest.RunConformanceTests(t, func(_ context.Context, t *testing.T) (drivertest.Harness, error) {
		return &harness{endpoint: startWith(t, server.Options{})}, nil
	}, nil)
}

// debianCLI is old enough, in Debian 12, to speak the Query protocol.
const debianCLI = "/usr/bin/aws"

func TestTheAWSCommandLine(t *testing.T) {
	if _, err := os.Stat(debianCLI); err != nil && os.Getenv("CI") == "" {
		t.Skip("install Debian's awscli to run this test")
	}
	t.Parallel()
	e := startWith(t, server.Options{})
	aws := func(args ...string) (string, error) {
		cmd := exec.CommandContext(t.Context(), debianCLI, append([]string{"--endpoint-url", e.URL + "/sqs", "--output", "json", "sqs"}, args...)...)
		cmd.Env = []string{
			"AWS_ACCESS_KEY_ID=" + e.key.ID, "AWS_SECRET_ACCESS_KEY=" + e.key.Secret, "AWS_EC2_METADATA_DISABLED=true",
			"AWS_DEFAULT_REGION=eu-west-1", "HOME=" + t.TempDir(), "LC_ALL=C.UTF-8",
		}
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	must := func(args ...string) string {
		output, err := aws(args...)
		require.NoError(t, err, output)
		return output
	}
	url := e.URL + "/sqs/default/q.fifo"
	require.Contains(t, must("create-queue", "--queue-name", "q.fifo", "--attributes", "FifoQueue=true,ContentBasedDeduplication=true", "--tags", "team=x"), url)
	require.JSONEq(t, `{"Tags":{"team":"x"}}`, must("list-queue-tags", "--queue-url", url))
	const typed = `{"b":{"DataType":"Binary","BinaryValue":"AP8B"},"n":{"DataType":"Number","StringValue":"1.5"}}`
	require.Contains(t, must("send-message-batch", "--queue-url", url, "--entries",
		`[{"Id":"a","MessageGroupId":"g","MessageBody":"a – <b> & c\r\n","MessageAttributes":`+typed+`},{"Id":"b","MessageGroupId":"g","MessageBody":"m","DelaySeconds":1}]`), `"SenderFault": true`)

	var received struct {
		Messages []struct {
			Body, ReceiptHandle string
			Attributes          attributes
			MessageAttributes   json.RawMessage
		}
	}
	require.NoError(t, json.Unmarshal([]byte(must("receive-message", "--queue-url", url, "--attribute-names", "All", "--message-attribute-names", "All")), &received))
	message := received.Messages[0]
	require.Equal(t, "a – <b> & c\r\n", message.Body)
	require.Equal(t, "g", message.Attributes["MessageGroupId"])
	require.JSONEq(t, typed, string(message.MessageAttributes))
	must("delete-message", "--queue-url", url, "--receipt-handle="+message.ReceiptHandle)
	require.Equal(t, "0", e.attributes(&url)["ApproximateNumberOfMessagesNotVisible"])

	output, err := aws("get-queue-url", "--queue-name", "missing")
	require.Error(t, err)
	require.Contains(t, output, "AWS.SimpleQueueService.NonExistentQueue")
}
