package client

import (
	"context"
	"io"
	"iter"
	"net/http"
	"strings"

	"github.com/sluice/sluice/shared/wire"
)

// History returns the past 3, 7, 14 or 30 days (0 is 7) in at most 1,000 points that keep the peaks.
func (d Destination) History(ctx context.Context, days int) (wire.History, error) {
	return get[wire.History](ctx, d.client, d.path("history"), params("days", countParam(days)))
}

// Samples iterates over each poll of the past days, newest first.
func (d Destination) Samples(ctx context.Context, days int) iter.Seq2[wire.Sample, error] {
	return list[wire.Sample](ctx, d.client, d.path("samples"), params("days", countParam(days), "limit", countParam(wire.MaxListLimit)))
}

// ExportSamples writes Samples as CSV.
func (d Destination) ExportSamples(ctx context.Context, days int, to io.Writer) error {
	for page, err := range pages("", func(cursor string) ([]byte, string, error) {
		query := params("days", countParam(days), "cursor", cursor)
		got, err := d.client.send(ctx, request{method: http.MethodGet, path: d.path("samples.csv"), query: query})
		return got.body, got.header.Get(wire.HeaderCursor), err
	}) {
		if err != nil {
			return err
		}
		if _, err := to.Write(page); err != nil {
			return err
		}
	}
	return nil
}

// Activity counts the messages processed over the past 24 hours. The status comes with it at no cost.
func (d Destination) Activity(ctx context.Context) (wire.LiveActivity, error) {
	return get[wire.LiveActivity](ctx, d.client, d.path("activity"), nil)
}

// Overview returns one page of the project's destinations with their figures, worst first.
func (c *Client) Overview(ctx context.Context, query wire.OverviewQuery) (wire.Overview, error) {
	return get[wire.Overview](ctx, c, c.path("overview"), params("search", query.Search, "kind", string(query.Kind),
		"names", strings.Join(query.Names, ","), "recent", flagParam(query.Recent), "scope", query.Scope, "limit", countParam(query.Limit), "cursor", query.Cursor))
}

// Alerts iterates over the project's alerts, newest first. Limit is the size of a page.
func (c *Client) Alerts(ctx context.Context, query wire.AlertQuery) iter.Seq2[wire.Alert, error] {
	return list[wire.Alert](ctx, c, c.path("alerts"), params("queue", query.Queue, "team", query.Team,
		"level", string(query.Level), "limit", countParam(query.Limit), "cursor", query.Cursor))
}

// NotificationRules lists the project's notification rules.
func (c *Client) NotificationRules(ctx context.Context) iter.Seq2[wire.NotificationRule, error] {
	return list[wire.NotificationRule](ctx, c, c.path("notifications"), nil)
}

// NotificationRule returns one rule.
func (c *Client) NotificationRule(ctx context.Context, name string) (wire.NotificationRule, error) {
	return get[wire.NotificationRule](ctx, c, c.path("notifications", name), nil)
}

// PutNotificationRule creates or edits a rule. It is not repeated after a lost
// answer, as the repeat would succeed without showing a new webhook's secret.
func (c *Client) PutNotificationRule(ctx context.Context, name string, settings Patch) (wire.NotificationRule, error) {
	return call[wire.NotificationRule](ctx, c, request{
		method: http.MethodPut, path: c.path("notifications", name), body: settings, unrepeatable: true,
	})
}

// DeleteNotificationRule deletes a rule.
func (c *Client) DeleteNotificationRule(ctx context.Context, name string) error {
	return c.remove(ctx, c.path("notifications", name), nil)
}
