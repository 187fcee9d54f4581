// Package alert keeps the list of alerts, and which of them are still to be sent.
package alert

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/document"
	"github.com/sluice/sluice/shared/history"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

// All projects share a partition, so that retention finds the alerts of any
// without a list of projects. Sort keys are project#id, and an id starts with its time.
const partition = "alerts"

// Options configure a Log. Only Table is required.
type Options struct {
	Table  table.Table
	Clock  clock.Clock
	Logger *slog.Logger
	// Retention is history.DefaultRetention if 0.
	Retention time.Duration
}

// Log is the list of alerts.
type Log struct{ Options }

// NewLog fills in the defaults.
func NewLog(options Options) *Log {
	options.Clock = cmp.Or[clock.Clock](options.Clock, clock.System{})
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	options.Retention = cmp.Or(options.Retention, history.DefaultRetention)
	return &Log{options}
}

// NewID gives the same id for the same event, so that repeats make one record.
func NewID(at time.Time, event string) string { return table.TimeKey(at) + "-" + digest(event) }

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

func key(project, id string) table.Key { return table.Key{PK: partition, SK: project + "#" + id} }

// About starts an alert about a destination.
func About(destination wire.Destination) wire.Alert {
	return wire.Alert{Project: destination.Project, Queue: destination.Name, Kind: destination.Kind, Team: destination.Team}
}

// Record stores and logs an alert, and queues it for the notification rules.
// It does nothing for an id that it has already.
func (l *Log) Record(ctx context.Context, alert wire.Alert) error {
	stored := document.Document[record]{Key: key(alert.Project, alert.ID), Value: record{Alert: alert, DueAt: alert.At}}
	if err := stored.Save(ctx, l.Table, stored.Value.index()); errors.Is(err, document.ErrChanged) {
		return nil
	} else if err != nil {
		return fmt.Errorf("record an alert: %w", err)
	}
	severity := slog.LevelWarn
	if alert.Level == wire.LevelOK {
		severity = slog.LevelInfo
	}
	l.Logger.Log(ctx, severity, "alert", "project", alert.Project, "queue", alert.Queue,
		"alertLevel", alert.Level, "cause", alert.Cause, "text", alert.Text, "alertId", alert.ID)
	return nil
}

// Expire deletes alerts older than the retention. It can be stopped and run again.
func (l *Log) Expire(ctx context.Context) error {
	for span := (table.Span{Partition: partition, Limit: 1}); ; {
		project, err := l.firstProject(ctx, span)
		if err != nil {
			return fmt.Errorf("expire alerts: %w", err)
		} else if project == "" {
			return l.expireGates(ctx)
		}
		old := projectSpan(project)
		span.From, old.To = old.To, l.oldestKept(project)
		if err := history.Erase(ctx, l.Table, old); err != nil {
			return fmt.Errorf("expire alerts: %w", err)
		}
	}
}

func (l *Log) firstProject(ctx context.Context, span table.Span) (string, error) {
	for row, err := range table.EachRow(ctx, l.Table, span) {
		project, _ := splitKey(row.Key)
		return project, err
	}
	return "", nil
}

// oldestKept sorts after every expired alert of a project and before the rest.
func (l *Log) oldestKept(project string) string {
	return key(project, table.TimeKey(l.Clock.Now().Add(-l.Retention))).SK
}

func projectSpan(project string) table.Span { return table.Prefix(partition, key(project, "").SK) }

// ForgetProject deletes a project's alerts, which a later project of the same name must not see.
func (l *Log) ForgetProject(ctx context.Context, project string) error {
	return history.Erase(ctx, l.Table, projectSpan(project))
}
