package routes

import (
	"cmp"
	"context"
	"net/http"

	"github.com/sluice/sluice/shared/api"
	"github.com/sluice/sluice/shared/api/edge"
	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/history"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

// csvRows stays within Lambda's reply limit at the longest row, and holds a week of polls a minute apart.
const csvRows = 15_000

type historyQuery struct {
	Days int `query:"days" doc:"3, 7, 14 or 30; 7 by default."`
}

type samplesQuery struct {
	Days int `query:"days" doc:"How many days back; 7 by default."`
	wire.Paging
}

type exportQuery struct {
	Days   int    `query:"days" doc:"How many days back; 7 by default."`
	Limit  int    `query:"limit" doc:"At most 15,000, the default."`
	Cursor string `query:"cursor" doc:"From the Sluice-Cursor header, which is sent while more rows remain."`
}

func (r routes) mountHistory(kind, path string) {
	route := func(id, resource, summary string) api.Route {
		return api.Route{ID: id, Method: http.MethodGet, Path: path + resource, Needs: auth.Inspect, Tag: tag, Summary: summary}
	}
	api.Handle(r.API, route("get"+kind+"History", "/history", "Read past figures, in at most 1,000 points that keep the peaks"), r.history)
	api.Handle(r.API, route("list"+kind+"Samples", "/samples", "List each poll, newest first"), r.samples)
	api.Handle(r.API, route("export"+kind+"Samples", "/samples.csv", "Export each poll as CSV, newest first"), r.export)
	api.Handle(r.API, route("get"+kind+"Activity", "/activity", "Count the messages processed in the past 24 hours, and read the status"), r.activity)
}

func (r routes) history(ctx context.Context, call *api.Call[historyQuery, api.None]) (wire.History, error) {
	record, err := r.Engine.Describe(ctx, call.Ref)
	if err != nil {
		return wire.History{}, err
	}
	past, err := r.monitor.History.Read(ctx, record.Annex, call.Params.Days)
	hideDead(call.Scope, past.Items)
	return past, err
}

// hideDead keeps from other projects the backlog of a dead-letter queue, which may be local.
func hideDead(scope api.Scope, samples []wire.Sample) {
	if scope.Caller.Outside(scope.Project) {
		for i := range samples {
			samples[i].Dead = 0
		}
	}
}

func (r routes) samples(ctx context.Context, call *api.Call[samplesQuery, api.None]) (page wire.List[wire.Sample], err error) {
	limit, err := catalog.PageLimit(call.Params.Paging)
	if err != nil {
		return page, err
	}
	record, err := r.Engine.Describe(ctx, call.Ref)
	if err != nil {
		return page, err
	}
	page, err = r.monitor.History.Samples(ctx, record.Annex, call.Params.Days, limit, call.Params.Cursor)
	hideDead(call.Scope, page.Items)
	return page, err
}

func (r routes) export(ctx context.Context, call *api.Call[exportQuery, api.None]) (api.File, error) {
	if call.Params.Limit < 0 || call.Params.Limit > csvRows {
		return api.File{}, problem.Invalid("limit", "must be 1 to %d", csvRows)
	}
	record, err := r.Engine.Describe(ctx, call.Ref)
	if err != nil {
		return api.File{}, err
	}
	page, err := r.monitor.History.Samples(ctx, record.Annex, call.Params.Days, cmp.Or(call.Params.Limit, csvRows), call.Params.Cursor)
	hideDead(call.Scope, page.Items)
	if page.Cursor != "" {
		edge.From(ctx).Header().Set(wire.HeaderCursor, page.Cursor)
	}
	return api.File{ContentType: "text/csv; charset=utf-8", Name: record.Name + ".csv", Content: history.CSV(page.Items, call.Params.Cursor == "")}, err
}

func (r routes) activity(ctx context.Context, call *api.Call[api.None, api.None]) (wire.LiveActivity, error) {
	record, err := r.Engine.Describe(ctx, call.Ref)
	if err != nil {
		return wire.LiveActivity{}, err
	}
	summary, err := r.monitor.Summarize(ctx, record)
	if call.Caller.Outside(call.Project) {
		summary.Status.Dead = 0 // as in hideDead
	}
	return wire.LiveActivity{Activity: summary.Activity, Status: summary.Status}, err
}
