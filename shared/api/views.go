package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

type viewParams struct {
	Name string `path:"view"`
}

func mountViews(a *API) {
	const tag, path = "Views", QueuePath + "/views/{view}"
	Handle(a, Route{
		ID: "runView", Method: http.MethodPost, Path: QueuePath + "/view", Needs: auth.Read,
		Tag: tag, Summary: "Group and total the next stretch of a queue's messages",
	}, func(ctx context.Context, call *Call[None, wire.ViewRequest]) (wire.ViewResult, error) {
		return a.Engine.View(ctx, call.Ref, call.Body)
	})
	Handle(a, Route{
		ID: "listViews", Method: http.MethodGet, Path: QueuePath + "/views", Needs: auth.Read, Tag: tag, Summary: "List a queue's saved views",
	}, func(ctx context.Context, call *Call[wire.Paging, None]) (wire.List[wire.SavedView], error) {
		views, err := a.Engine.SavedViews(ctx, call.Ref)
		if err != nil {
			return wire.List[wire.SavedView]{}, err
		}
		return pageOf(views, call.Params)
	})
	Handle(a, Route{ID: "getView", Method: http.MethodGet, Path: path, Needs: auth.Read, Tag: tag, Summary: "Read a saved view"}, a.getView)
	Handle(a, Route{ID: "putView", Method: http.MethodPut, Path: path, Needs: auth.Manage, Tag: tag, Summary: "Save a view"}, a.putView)
	Handle(a, Route{ID: "deleteView", Method: http.MethodDelete, Path: path, Needs: auth.Manage, Tag: tag, Summary: "Delete a saved view"}, a.deleteView)
}

func (a *API) getView(ctx context.Context, call *Call[viewParams, None]) (wire.SavedView, error) {
	views, err := a.Engine.SavedViews(ctx, call.Ref)
	if err != nil {
		return wire.SavedView{}, err
	}
	i := slices.IndexFunc(views, func(view wire.SavedView) bool { return view.Name == call.Params.Name })
	if i < 0 {
		return wire.SavedView{}, problem.New(problem.NotFound, "queue %q has no view named %.130q; save it first", call.Ref.Name, call.Params.Name)
	}
	return views[i], nil
}

func (a *API) putView(ctx context.Context, call *Call[viewParams, wire.View]) (wire.SavedView, error) {
	view := wire.SavedView{Name: call.Params.Name, View: call.Body}
	err := a.Engine.SaveView(ctx, call.Ref, view)
	if err == nil {
		call.Audit(ctx, "view.save", call.Ref.Name, view.Name)
	}
	return view, err
}

func (a *API) deleteView(ctx context.Context, call *Call[viewParams, None]) (None, error) {
	err := a.Engine.DeleteView(ctx, call.Ref, call.Params.Name)
	if err == nil {
		call.Audit(ctx, "view.delete", call.Ref.Name, call.Params.Name)
	}
	return None{}, err
}
