// Package app wires a Lambda function from its environment.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strconv"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-lambda-go/lambdacontext"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/sluice/sluice/shared/api"
	"github.com/sluice/sluice/shared/api/edge"
	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/crypt"
	"github.com/sluice/sluice/shared/crypt/kmskey"
	"github.com/sluice/sluice/shared/gateway"
	"github.com/sluice/sluice/shared/queue"
	"github.com/sluice/sluice/shared/table/dynamo"
)

// The variables that functions read.
const (
	EnvTable          = "SLUICE_TABLE"
	EnvAdminKeySecret = "SLUICE_ADMIN_KEY_SECRET"
	EnvRootSecret     = "SLUICE_ROOT_SECRET"
	EnvKMSKey         = "SLUICE_KMS_KEY"
	EnvRetentionDays  = "SLUICE_RETENTION_DAYS"
	EnvLogLevel       = "SLUICE_LOG_LEVEL"
)

// Env is what a function is built from.
type Env struct {
	api.Services
	AWS           aws.Config
	RetentionDays int
}

// MustLoad is Load for a main function: it logs a failure and exits.
func MustLoad() Env {
	env, err := Load(context.Background(), clock.System{})
	if err != nil {
		slog.New(slog.NewJSONHandler(os.Stderr, nil)).Error("cannot start", "error", err)
		os.Exit(1)
	}
	return env
}

// Load reads the environment. It makes no call to AWS.
func Load(ctx context.Context, now clock.Clock) (Env, error) {
	name := os.Getenv(EnvTable)
	if name == "" {
		return Env{}, errors.New(EnvTable + " must name the DynamoDB table")
	}
	days, err := strconv.Atoi(cmp.Or(os.Getenv(EnvRetentionDays), strconv.Itoa(api.DefaultRetentionDays)))
	if err != nil || days < 1 || days > api.MaxRetentionDays {
		return Env{}, fmt.Errorf("%s must be a whole number from 1 to %d", EnvRetentionDays, api.MaxRetentionDays)
	}
	level, err := LogLevel()
	if err != nil {
		return Env{}, err
	}
	sdk, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return Env{}, fmt.Errorf("load the AWS configuration: %w", err)
	}
	var cipher queue.Cipher
	if keyID := os.Getenv(EnvKMSKey); keyID != "" {
		cipher = crypt.New(kmskey.New(sdk, keyID), now)
	}
	services := api.NewServices(api.Config{
		Cipher:        cipher,
		Table:         dynamo.New(dynamodb.NewFromConfig(sdk), name),
		AdminKey:      (&secret{variable: EnvAdminKeySecret, config: sdk, clock: now}).get,
		RootSecret:    (&secret{variable: EnvRootSecret, config: sdk, clock: now}).get,
		Clock:         now,
		Logger:        slog.New(slog.NewJSONHandler(os.Stdout, &slog.HandlerOptions{Level: level})),
		RetentionDays: days,
		// A function can reach what its callers cannot.
		PublicWebhooksOnly: true,
	})
	env := Env{Services: services, AWS: sdk, RetentionDays: days}
	err = env.limitLongPolls()
	return env, err
}

// LogLevel reads SLUICE_LOG_LEVEL.
func LogLevel() (level slog.Level, err error) {
	if level.UnmarshalText([]byte(cmp.Or(os.Getenv(EnvLogLevel), "info"))) != nil {
		return level, errors.New(EnvLogLevel + " must be debug, info, warn or error")
	}
	return level, nil
}

// ServeHTTP runs a handler as the function, and never returns.
func ServeHTTP(handler http.Handler) { lambda.Start(gateway.Function{Handler: handler}) }

// Identified makes a scheduled run's log lines carry the invocation's id.
func Identified(ctx context.Context) context.Context {
	if invocation, ok := lambdacontext.FromContext(ctx); ok {
		return edge.WithRequestID(ctx, invocation.AwsRequestID)
	}
	return ctx
}
