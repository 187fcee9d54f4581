package api

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

func mountListings(a *API) {
	for _, k := range kinds {
		Handle(a, Route{
			ID: "list" + k.title + "s", Method: http.MethodGet, Path: ProjectPath + "/" + k.noun() + "s", Needs: auth.Inspect, roleOnly: true,
			Tag: k.title + "s", Summary: "List a project's " + k.noun() + "s; of another project, the shared ones",
		}, func(ctx context.Context, call *Call[wire.ListRequest, None]) (wire.List[wire.Listed], error) {
			return a.list(ctx, call, k.kind)
		})
	}
	Handle(a, Route{
		ID: "listShared", Method: http.MethodGet, Path: "/v1/shared", Needs: auth.Inspect,
		Tag: tagProjects, Summary: "List the queues and topics that other projects share",
	}, func(ctx context.Context, call *Call[wire.Paging, None]) (wire.List[wire.Listed], error) {
		records, err := a.ListWhere(ctx, catalog.Selection{}, call.Params, func(record catalog.Record) bool {
			return record.Shared && record.Project != call.Caller.Project && call.Caller.Sees(record.Destination)
		})
		return listed(call.Caller, records), err
	})
}

func (a *API) list(ctx context.Context, call *Call[wire.ListRequest, None], kind wire.Kind) (wire.List[wire.Listed], error) {
	records, err := a.records(ctx, call, kind)
	if err == nil && len(records.Items) == 0 && !call.outside() {
		_, err = a.Engine.Project(ctx, call.Project)
	}
	list := listed(call.Caller, records)
	if err != nil || !call.Params.Status {
		return list, err
	}
	// One queue that cannot be read must not hide the rest.
	_ = fan.Each(ctx, len(records.Items), func(i int) error {
		record := records.Items[i]
		status, err := a.statusOf(ctx, call.Caller, record, false)
		if err == nil {
			list.Items[i].Status = &status
		} else if !IsMissing(err) && ctx.Err() == nil {
			a.Logger.WarnContext(ctx, "status missing from a listing", "destination", record.Ref.String(), "error", err)
		}
		return nil
	})
	return list, ctx.Err()
}

func (a *API) records(ctx context.Context, call *Call[wire.ListRequest, None], kind wire.Kind) (wire.List[catalog.Record], error) {
	request := call.Params
	visible := func(record catalog.Record) bool {
		return record.Name != "" && strings.HasPrefix(record.Name, request.Prefix) && call.Caller.Sees(record.Destination)
	}
	if len(request.Names) == 0 {
		return a.ListWhere(ctx, catalog.Selection{Project: call.Project, Kind: kind, Prefix: request.Prefix}, request.Paging, visible)
	}
	if len(request.Names) > wire.MaxListNames {
		return wire.List[catalog.Record]{}, problem.Invalid("names", "must have at most %d names; ask for the rest in another call", wire.MaxListNames)
	}
	records := make([]catalog.Record, len(request.Names))
	err := fan.Each(ctx, len(records), func(i int) (err error) {
		if records[i], err = a.Engine.Describe(ctx, catalog.Ref{Project: call.Project, Kind: kind, Name: request.Names[i]}); IsMissing(err) {
			return nil
		}
		return err
	})
	return wire.List[catalog.Record]{Items: slices.DeleteFunc(records, func(r catalog.Record) bool { return !visible(r) })}, err
}

// ListWhere lists the destinations that keep accepts. Its pages are full and its
// cursors name only what it returned, so they tell nothing of the others.
func (s Services) ListWhere(ctx context.Context, selection catalog.Selection, paging wire.Paging, keep func(catalog.Record) bool) (list wire.List[catalog.Record], err error) {
	limit, err := catalog.PageLimit(paging)
	if err != nil {
		return list, err
	}
	for least := 1; ; least = min(4*least, wire.MaxListLimit) {
		// Ask for what is lacking, and for more each time that too little of it was kept.
		paging.Limit = min(max(limit+1-len(list.Items), least), wire.MaxListLimit)
		page, err := s.Engine.List(ctx, selection, paging)
		if IsMissing(err) {
			return list, nil
		}
		if err != nil {
			return list, err
		}
		list.Items = append(list.Items, slices.DeleteFunc(page.Items, func(r catalog.Record) bool { return !keep(r) })...)
		if len(list.Items) > limit {
			return wire.List[catalog.Record]{Items: list.Items[:limit], Cursor: catalog.CursorAfter(list.Items[limit-1].Ref)}, nil
		}
		if paging.Cursor = page.Cursor; page.Cursor == "" {
			return list, nil
		}
	}
}

func listed(caller auth.Caller, records wire.List[catalog.Record]) wire.List[wire.Listed] {
	list := wire.List[wire.Listed]{Items: make([]wire.Listed, len(records.Items)), Cursor: records.Cursor}
	for i, record := range records.Items {
		list.Items[i].Destination = shownTo(caller, record.Destination)
	}
	return list
}
