// Package dynamo is the table on Amazon DynamoDB.
package dynamo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/smithy-go"

	"github.com/sluice/sluice/shared/table"
)

// The pauses of one call add up to about 2.5 s and at most 5 s, and a stalled
// attempt is given up early enough for another, within a request's 30 s.
const (
	maxAttempts     = 10
	firstPause      = 20 * time.Millisecond
	longestPause    = 1250 * time.Millisecond
	attemptTimeout  = 8 * time.Second
	idleConnections = 256
)

// replicationConflict means that another region was writing the item. The SDK does not retry it.
const replicationConflict = "ReplicatedWriteConflictException"

// Table implements table.Table.
type Table struct {
	client *dynamodb.Client
	name   *string
}

// New uses the client's endpoint, credentials and middleware, with a retry
// policy and a connection pool of its own. It makes no call.
func New(client *dynamodb.Client, name string) *Table {
	return &Table{client: dynamodb.New(client.Options(), tune), name: &name}
}

func tune(o *dynamodb.Options) {
	o.RetryMaxAttempts = 0
	o.Retryer = retry.AddWithErrorCodes(retry.NewStandard(func(s *retry.StandardOptions) {
		s.MaxAttempts = maxAttempts
		s.RateLimiter = ratelimit.None
		s.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) { return pause(attempt), nil })
	}), replicationConflict)
	if client, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
		o.HTTPClient = client.WithTimeout(attemptTimeout).WithTransportOptions(func(t *http.Transport) {
			t.MaxIdleConns, t.MaxIdleConnsPerHost = idleConnections, idleConnections
		})
	}
}

// pause is the wait after so many failed attempts: doubling, with full jitter.
func pause(attempt int) time.Duration {
	return rand.N(min(firstPause<<max(0, attempt-1), longestPause))
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// translate adds the table package's sentinel to an SDK error.
func translate(err error) error {
	refusal, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return err
	}
	code := refusal.ErrorCode()
	throttled := retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err) == aws.TrueTernary
	switch {
	case throttled, code == replicationConflict:
		return fmt.Errorf("%w: %w", table.ErrThrottled, err)
	case code != "ValidationException":
		return err
	case strings.HasPrefix(refusal.ErrorMessage(), "Item size"):
		return fmt.Errorf("%w: %w", table.ErrTooLarge, err)
	default:
		return fmt.Errorf("%w: %w", table.ErrInvalid, err)
	}
}
