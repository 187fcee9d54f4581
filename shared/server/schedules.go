package server

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/shared/api"
	"github.com/sluice/sluice/shared/app/chores"
	"github.com/sluice/sluice/shared/monitor"
	"github.com/sluice/sluice/shared/monitor/notify"
	"github.com/sluice/sluice/shared/monitor/routes"
	"github.com/sluice/sluice/shared/wire"
)

// runTime bounds one run, as a function's timeout does on AWS.
const runTime = time.Minute

type schedule struct {
	name  string
	every time.Duration
	run   func(context.Context) error
}

func schedules(services api.Services, topics notify.Topics) []schedule {
	sender := notify.NewSender(notify.Options{Alerts: services.Alerts, Rules: routes.Rules(services), Topics: topics})
	monitors := monitor.New(monitor.Options{Engine: services.Engine, Alerts: services.Alerts, Sender: sender})
	return []schedule{
		{"maintain", 5 * time.Second, func(ctx context.Context) error { return chores.Maintain(ctx, services) }},
		{"monitor", wire.MinMonitorSeconds * time.Second, func(ctx context.Context) error {
			_, err := monitors.Run(ctx)
			return err
		}},
		{"move", 5 * time.Second, func(ctx context.Context) error { return chores.Move(ctx, services) }},
		{"expire", time.Minute, func(ctx context.Context) error { return chores.Expire(ctx, services) }},
	}
}

// Tick runs each schedule once, now.
func (s *Server) Tick(ctx context.Context) error {
	var failures error
	for _, job := range s.schedules {
		failures = errors.Join(failures, job.once(ctx))
	}
	return failures
}

// repeat fires on multiples of the period, and skips those that pass during a run.
func (s *Server) repeat(ctx context.Context, job schedule) {
	for {
		now := s.Clock.Now()
		select {
		case <-ctx.Done():
			return
		case <-s.Clock.After(now.Truncate(job.every).Add(job.every).Sub(now)):
		}
		if err := job.once(ctx); err != nil && ctx.Err() == nil {
			s.Logger.ErrorContext(ctx, "scheduled run failed", "error", err)
		}
	}
}

func (job schedule) once(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, runTime)
	defer cancel()
	if err := job.run(ctx); err != nil {
		return fmt.Errorf("%s: %w", job.name, err)
	}
	return nil
}
