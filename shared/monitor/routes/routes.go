// Package routes serves alerts, notification rules, history and the overview.
package routes

import (
	"context"
	"errors"
	"net/http"

	"github.com/sluice/sluice/shared/api"
	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/monitor"
	"github.com/sluice/sluice/shared/monitor/notify"
	"github.com/sluice/sluice/shared/wire"
)

const tag = "Monitoring"

type routes struct {
	*api.API
	monitor *monitor.Monitor
	rules   notify.Rules
}

// Rules are the notification rules of a deployment.
func Rules(services api.Services) notify.Rules {
	return notify.Rules{Table: services.Table, Clock: services.Clock, RootSecret: services.RootSecret, PublicOnly: services.PublicWebhooksOnly}
}

// Mount adds the routes, and the monitor's figures to every status.
func Mount(a *api.API) {
	r := routes{API: a, monitor: monitor.New(monitor.Options{Engine: a.Engine, Alerts: a.Alerts}), rules: Rules(a.Services)}
	a.Figures = r.monitor.Figures
	a.ForgetProject = func(ctx context.Context, project string) error {
		return errors.Join(r.rules.ForgetProject(ctx, project), a.Alerts.ForgetProject(ctx, project))
	}
	api.Handle(a, api.Route{
		ID: "getOverview", Method: http.MethodGet, Path: api.ProjectPath + "/overview", Needs: auth.Inspect,
		Tag: tag, Summary: "List queues and topics with their figures, the worst first",
	}, r.overview)
	api.Handle(a, api.Route{
		ID: "listAlerts", Method: http.MethodGet, Path: api.ProjectPath + "/alerts", Needs: auth.Inspect,
		Tag: tag, Summary: "List alerts, newest first",
	}, r.alerts)
	r.mountHistory("Queue", api.QueuePath)
	r.mountHistory("Topic", api.TopicPath)
	r.mountRules()
}

func (r routes) overview(ctx context.Context, call *api.Call[wire.OverviewQuery, api.None]) (wire.Overview, error) {
	overview, err := r.monitor.Overview(ctx, call.Project, call.Params, call.Caller.Sees)
	if err == nil && overview.Total == 0 {
		_, err = r.Engine.Project(ctx, call.Project)
	}
	return overview, err
}

func (r routes) alerts(ctx context.Context, call *api.Call[wire.AlertQuery, api.None]) (page wire.List[wire.Alert], err error) {
	if call.Params.Limit, err = catalog.PageLimit(call.Params.Paging); err != nil {
		return page, err
	}
	if page, err = r.Alerts.List(ctx, call.Project, call.Params, call.Caller.Queues); err == nil && len(page.Items) == 0 {
		_, err = r.Engine.Project(ctx, call.Project)
	}
	return page, err
}
