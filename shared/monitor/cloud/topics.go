package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sns/types"
	"github.com/aws/smithy-go"

	"github.com/sluice/sluice/shared/wire"
)

// Topics is a notify.Topics on SNS.
type Topics struct{ client *sns.Client }

// NewTopics makes no call.
func NewTopics(config aws.Config) Topics { return Topics{sns.NewFromConfig(config)} }

// Publish sends the alert as JSON, with attributes for subscription filters, in the topic's own region.
func (t Topics) Publish(ctx context.Context, topic string, alert wire.Alert, body []byte) error {
	parsed, err := arn.Parse(topic)
	if err != nil {
		return err
	}
	attributes := map[string]types.MessageAttributeValue{}
	for name, value := range map[string]string{"level": string(alert.Level), "project": alert.Project, "queue": alert.Queue, "cause": string(alert.Cause)} {
		if value != "" { // SNS refuses an empty one.
			attributes[name] = types.MessageAttributeValue{DataType: new("String"), StringValue: &value}
		}
	}
	// A subject is one line of under 100 characters. Names are ASCII, so it needs only cutting.
	subject := fmt.Sprintf("%.99s", "Sluice "+strings.ToUpper(string(alert.Level))+": "+cmp.Or(alert.Queue, "deployment"))
	_, err = t.client.Publish(ctx, &sns.PublishInput{TopicArn: &topic, Subject: &subject, Message: new(string(body)), MessageAttributes: attributes},
		func(options *sns.Options) { options.Region = parsed.Region })
	// The error is shown to every key of the project, and SNS's own text names roles and accounts.
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return fmt.Errorf("SNS answered %s", refusal.ErrorCode())
	}
	return err
}
