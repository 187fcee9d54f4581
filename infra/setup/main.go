// The setup function runs while CloudFormation deploys the stack. It reads the
// account's Lambda quota, checks an existing table, creates the destinations that
// the stack declares, and deletes the monitor's alarms when the stack goes.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/aws/aws-lambda-go/cfn"
	runtime "github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/sluice/sluice/infra/declared"
	"github.com/sluice/sluice/shared/app"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/monitor/cloud"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/table/dynamo"
)

const (
	// patience ends well before the function does, so that CloudFormation hears why it failed.
	patience = 8 * time.Minute
	// maxReasonRunes keeps the answer within CloudFormation's 4,096 bytes.
	maxReasonRunes = 500
	attempts       = 8
)

func main() {
	runtime.Start(cfn.LambdaWrap(func(ctx context.Context, event cfn.Event) (string, map[string]any, error) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		data, err := handle(ctx, event)
		if err != nil {
			err = fmt.Errorf("%.*s", maxReasonRunes, err)
		}
		// An id that never changes keeps CloudFormation from taking an update for a replacement.
		return event.LogicalResourceID, data, err
	}))
}

func handle(ctx context.Context, event cfn.Event) (map[string]any, error) {
	// The alarms need work on deletion alone, and the others on anything else.
	if (event.RequestType == cfn.RequestDelete) != (event.ResourceType == declared.QueueAlarmsResource) {
		return nil, nil
	}
	// The role's policy is seconds old, and may not have reached every service.
	sdk, err := config.LoadDefaultConfig(ctx, config.WithRetryer(func() aws.Retryer {
		return retry.AddWithErrorCodes(retry.AddWithMaxAttempts(retry.NewStandard(), attempts), "AccessDeniedException")
	}))
	if err != nil {
		return nil, err
	}
	switch event.ResourceType {
	case declared.QuotaResource:
		return readQuota(ctx, sdk)
	case declared.TableCheckResource:
		return nil, dynamo.Check(ctx, dynamodb.NewFromConfig(sdk), property(event, declared.TableProperty))
	case declared.QueueAlarmsResource:
		return nil, cloud.NewMirror(sdk, clock.System{}, property(event, declared.DeploymentProperty)).RemoveAlarms(ctx)
	default:
		return nil, declare(ctx, sdk, event)
	}
}

func property(event cfn.Event, name string) string { return fmt.Sprint(event.ResourceProperties[name]) }

// readQuota gives long polls half of the concurrency that no function has reserved.
func readQuota(ctx context.Context, sdk aws.Config) (map[string]any, error) {
	settings, err := lambda.NewFromConfig(sdk).GetAccountSettings(ctx, &lambda.GetAccountSettingsInput{})
	if err != nil {
		return nil, fmt.Errorf("read the Lambda quota (setting longPolls skips this): %w", err)
	}
	shared := int(aws.ToInt32(settings.AccountLimit.UnreservedConcurrentExecutions))
	return map[string]any{declared.LongPollsAttribute: strconv.Itoa(max(1, shared/2))}, nil
}

func declare(ctx context.Context, sdk aws.Config, event cfn.Event) error {
	now, nowErr := document(event.ResourceProperties)
	before, beforeErr := document(event.OldResourceProperties)
	if err := errors.Join(nowErr, beforeErr); err != nil {
		return err
	}
	key, err := secretsmanager.NewFromConfig(sdk).GetSecretValue(ctx,
		&secretsmanager.GetSecretValueInput{SecretId: new(os.Getenv(app.EnvAdminKeySecret))})
	if err != nil {
		return fmt.Errorf("read the admin key: %w", err)
	}
	c, err := client.New(client.Config{URL: property(event, declared.URLProperty), Key: aws.ToString(key.SecretString)})
	if err != nil {
		return err
	}
	if err := awaitAPI(ctx, c); err != nil {
		return err
	}
	return now.Apply(ctx, c, before)
}

// awaitAPI outlasts the 403s and 404s that a gateway gives until its new routes are live.
func awaitAPI(ctx context.Context, c *client.Client) error {
	for {
		_, err := c.WhoAmI(ctx)
		if err == nil || errors.Is(err, problem.Unauthorized) {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("reach the API: %w", err)
		case <-time.After(2 * time.Second):
		}
	}
}

func document(properties map[string]any) (destinations declared.Destinations, err error) {
	if text, given := properties[declared.DocumentProperty].(string); given {
		err = json.Unmarshal([]byte(text), &destinations)
	}
	return destinations, err
}
