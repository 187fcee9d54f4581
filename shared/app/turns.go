package app

import (
	"context"
	"fmt"
	"os"
	"strconv"

	"github.com/aws/aws-lambda-go/lambda"

	"github.com/sluice/sluice/shared/turn"
)

// The variables that share things out among instances.
const (
	// EnvLongPolls is how many instances in a region may wait for messages at once.
	EnvLongPolls = "SLUICE_LONG_POLLS"
	// EnvReplicated is set when other regions run the same schedules on the table.
	EnvReplicated = "SLUICE_REPLICATED"
)

func (e *Env) limitLongPolls() error {
	text := os.Getenv(EnvLongPolls)
	if text == "" {
		return nil
	}
	count, err := strconv.Atoi(text)
	if err != nil || count < 1 {
		return fmt.Errorf("%s must be a whole number above 0", EnvLongPolls)
	}
	e.LongPolls = turn.NewSlots(e.Table, e.Clock, "polls#"+e.AWS.Region, count)
	return nil
}

// ServeSchedule runs a job as the function, in one region at a time, and never returns.
// The other regions run standBy instead, unless it is nil.
func (e Env) ServeSchedule(name string, job, standBy func(context.Context) error) {
	lambda.Start(func(ctx context.Context) error {
		if os.Getenv(EnvReplicated) == "" {
			return job(Identified(ctx))
		}
		switch onDuty, err := turn.OnDuty(ctx, e.Table, name, e.AWS.Region, e.Clock.Now()); {
		case onDuty:
			return job(Identified(ctx))
		case err != nil || standBy == nil:
			return err
		default:
			return standBy(Identified(ctx))
		}
	})
}
