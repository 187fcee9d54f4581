package cloud

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"regexp"

	"github.com/sluice/sluice/shared/app"
	"github.com/sluice/sluice/shared/monitor"
	"github.com/sluice/sluice/shared/monitor/alert"
	"github.com/sluice/sluice/shared/monitor/notify"
	"github.com/sluice/sluice/shared/monitor/routes"
)

// The variables that the monitor and alarm functions read, beside those of package app.
const (
	EnvDeployment = "SLUICE_DEPLOYMENT"
	EnvAlarmTopic = "SLUICE_ALARM_TOPIC"
)

// A slash would let one deployment's alarm prefix take in another's alarms.
var deploymentName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,128}$`)

func sender(env app.Env) *notify.Sender {
	return notify.NewSender(notify.Options{
		Alerts: env.Alerts, Rules: routes.Rules(env.Services), Topics: NewTopics(env.AWS), AlarmTopic: os.Getenv(EnvAlarmTopic),
	})
}

// MonitorFunction handles any scheduled event with one run of the monitor. While
// another region is on duty, standBy removes the alarms here, which get no more data.
func MonitorFunction(env app.Env) (run, standBy func(context.Context) error) {
	deployment := os.Getenv(EnvDeployment)
	mirror := NewMirror(env.AWS, env.Clock, deployment)
	monitors := monitor.New(monitor.Options{Engine: env.Engine, Alerts: env.Alerts, Sender: sender(env), Mirror: mirror})
	standBy = func(ctx context.Context) error { return mirror.Follow(ctx, nil) }
	return func(ctx context.Context) error {
		if !deploymentName.MatchString(deployment) {
			return errors.New(EnvDeployment + " must be 1 to 128 of A-Z a-z 0-9 . _ -")
		}
		report, err := monitors.Run(ctx)
		level := slog.LevelDebug
		if !report.Complete {
			level = slog.LevelInfo
		}
		env.Logger.Log(ctx, level, "monitored", "polled", report.Polled, "failed", report.Failed, "alerts", report.Alerts, "complete", report.Complete)
		return err
	}, standBy
}

// AlarmFunction records an alarm's change of state. It notifies at once, since
// the alarm may be that the monitor, which would otherwise do so, is silent.
func AlarmFunction(env app.Env) func(context.Context, AlarmEvent) error {
	notifications := sender(env)
	return func(ctx context.Context, event AlarmEvent) error {
		ctx = app.Identified(ctx)
		alerts, err := event.Alerts()
		for _, raised := range alerts {
			err = errors.Join(err, env.Alerts.Record(ctx, raised), notifications.Send(ctx, alert.Ref{Project: raised.Project, ID: raised.ID}))
		}
		return err
	}
}
