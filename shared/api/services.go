package api

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/sluice/sluice/shared/api/edge"
	"github.com/sluice/sluice/shared/audit"
	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/history"
	"github.com/sluice/sluice/shared/monitor/alert"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/queue"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/turn"
	"github.com/sluice/sluice/shared/wire"
)

// Bounds of Config.RetentionDays.
const (
	DefaultRetentionDays = history.DefaultRetentionDays
	MaxRetentionDays     = 3660
)

// Config is what Services are made from.
type Config struct {
	Table                table.Table
	AdminKey, RootSecret auth.Secret
	Cipher               queue.Cipher // nil: encrypted destinations are unavailable
	Clock                clock.Clock  // nil: the system's
	Logger               *slog.Logger // nil: discard
	RetentionDays        int          // 0: DefaultRetentionDays
	Limits               edge.Limits
	// PublicWebhooksOnly requires webhooks to be HTTPS, to public addresses.
	PublicWebhooksOnly bool
}

// Services are what the routes and schedules of one process share.
type Services struct {
	Table  table.Table
	Engine *queue.Engine
	Keys   *auth.Keys
	Audit  *audit.Log
	Alerts *alert.Log
	Cipher queue.Cipher // may be nil
	Clock  clock.Clock
	Logger *slog.Logger
	Gate   *edge.Gate
	// LongPolls, if set, limits how many instances wait for messages.
	LongPolls *turn.Slots
	// Retention is how long history, alerts and audit entries are kept.
	Retention          time.Duration
	RootSecret         auth.Secret
	PublicWebhooksOnly bool
}

// NewServices makes no call to the table or for a secret.
func NewServices(config Config) Services {
	now := cmp.Or[clock.Clock](config.Clock, clock.System{})
	logger := edge.Logger(cmp.Or(config.Logger, slog.New(slog.DiscardHandler)))
	retention := time.Duration(cmp.Or(config.RetentionDays, DefaultRetentionDays)) * 24 * time.Hour
	alerts := alert.NewLog(alert.Options{Table: config.Table, Clock: now, Logger: logger, Retention: retention})
	return Services{
		Table:     config.Table,
		Engine:    queue.New(queue.Options{Table: config.Table, Clock: now, Cipher: config.Cipher, Logger: logger, OnExpired: alerts.Expired}),
		Keys:      auth.NewKeys(auth.Options{Table: config.Table, Clock: now, AdminKey: config.AdminKey, RootSecret: config.RootSecret}),
		Audit:     audit.New(config.Table, now),
		Cipher:    config.Cipher,
		Clock:     now,
		Logger:    logger,
		Gate:      edge.NewGate(config.Limits),
		Alerts:    alerts,
		Retention: retention,

		RootSecret:         config.RootSecret,
		PublicWebhooksOnly: config.PublicWebhooksOnly,
	}
}

// Authorize checks a request about a destination. To a key of another project,
// a local destination, a missing one and a missing project are all the same.
func (s Services) Authorize(ctx context.Context, caller auth.Caller, need auth.Need, ref catalog.Ref) error {
	if err := caller.CanOn(need, ref); err != nil || !caller.Outside(ref.Project) {
		return err
	}
	record, err := s.Engine.Describe(ctx, ref)
	if IsMissing(err) || err == nil && !record.Shared {
		return ref.NotFound()
	}
	return err
}

// Publish is Engine.Publish, with an audit entry if it creates the queue.
func (s Services) Publish(ctx context.Context, caller auth.Caller, ref catalog.Ref, request wire.PublishRequest, idempotencyKey string) (wire.PublishResult, error) {
	audited := queue.OnCreate(ctx, func() { s.Record(ctx, caller, ref.Project, "queue.create", ref.Name, "by its first publish") })
	return s.Engine.Publish(audited, ref, request, idempotencyKey)
}

// IsMissing reports whether err says that a destination or its project does not exist.
func IsMissing(err error) bool {
	return errors.Is(err, problem.QueueNotFound) || errors.Is(err, problem.TopicNotFound) || errors.Is(err, problem.ProjectNotFound)
}

// Record adds a change that has been made to a project's audit list and to the
// log. It cannot undo the change, so a failure is logged and not returned.
func (s Services) Record(ctx context.Context, caller auth.Caller, project, action, target, detail string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), edge.Timeout)
	defer cancel()
	entry := wire.AuditEntry{KeyID: caller.ID, KeyName: caller.Name, Action: action, Target: target, Detail: detail}
	logger := s.Logger.With("project", project, "key", caller.ID, "action", action, "target", target)
	if err := s.Audit.Record(ctx, project, entry); err != nil {
		logger.ErrorContext(ctx, "change missing from the audit list", "error", err)
		return
	}
	logger.InfoContext(ctx, "change")
}
