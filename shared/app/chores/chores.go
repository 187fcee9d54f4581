// Package chores is the scheduled housekeeping that the retention function and
// the local server share. All of it is safe to cut short, repeat or run twice at once.
package chores

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/sluice/sluice/shared/api"
	"github.com/sluice/sluice/shared/monitor"
	"github.com/sluice/sluice/shared/sqsapi/move"
)

// The budgets keep a backlog of either chore from holding up dead letters and erasing.
const (
	expiryBudget = 10 * time.Second
	moveBudget   = 15 * time.Second
)

// Retention is one run of the retention function.
func Retention(ctx context.Context, services api.Services) error {
	return errors.Join(Expire(ctx, services), Move(ctx, services), Maintain(ctx, services))
}

// Move carries on the SQS endpoint's message move tasks, for a bounded time.
func Move(ctx context.Context, services api.Services) error {
	return move.Tasks{Services: services}.Resume(ctx, moveBudget)
}

// Maintain dead-letters what is due, finishes what a crash left, and erases.
func Maintain(ctx context.Context, services api.Services) error {
	report, err := services.Engine.Maintain(ctx)
	if err != nil {
		return fmt.Errorf("maintain queues: %w", err)
	}
	level := slog.LevelDebug
	if !report.Complete {
		level = slog.LevelInfo
	}
	services.Logger.Log(ctx, level, "maintained", "destinations", report.Destinations,
		"pagesErased", report.PagesErased, "orphansErased", report.OrphansErased, "complete", report.Complete)
	return nil
}

// Expire deletes records older than services.Retention, for a bounded time.
func Expire(ctx context.Context, services api.Services) error {
	ctx, cancel := context.WithTimeout(ctx, expiryBudget)
	defer cancel()
	_, err := services.Audit.Prune(ctx, services.Retention)
	err = errors.Join(err, monitor.New(monitor.Options{Engine: services.Engine, Alerts: services.Alerts}).Expire(ctx))
	if ctx.Err() != nil {
		return nil // The next run carries on.
	}
	return err
}
