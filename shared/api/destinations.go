package api

import (
	"context"
	"net/http"
	"reflect"
	"strings"

	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/wire"
)

// kindRoutes names the routes that queues and topics both have.
type kindRoutes struct {
	kind        wire.Kind
	title, path string
}

var kinds = []kindRoutes{{wire.Queue, "Queue", QueuePath}, {wire.Topic, "Topic", TopicPath}}

func (k kindRoutes) noun() string { return string(k.kind) }

type deleteParams struct {
	Force bool `query:"force" doc:"Delete it even if it holds messages or has subscribers."`
}

// MountAll serves every route of this package.
func MountAll(a *API) {
	for _, mount := range []func(*API){
		MountDescription, MountPublish, MountLease, MountAck, MountPurge,
		mountDestinations, mountListings, mountInspection, mountViews, mountSubscriptions, mountKeys, mountProjects,
	} {
		mount(a)
	}
}

func mountDestinations(a *API) {
	for _, k := range kinds {
		tag := k.title + "s"
		handleConfigure(a, Route{Path: k.path, Needs: auth.Manage, Tag: tag, bodyShape: reflect.TypeFor[wire.Settings]()}, k.title, a.configure)
		Handle(a, Route{
			ID: "get" + k.title, Method: http.MethodGet, Path: k.path, Needs: auth.Inspect,
			Tag: tag, Summary: "Read a " + k.noun() + "'s settings",
		}, a.describe)
		Handle(a, Route{
			ID: "delete" + k.title, Method: http.MethodDelete, Path: k.path, Needs: auth.Manage,
			Tag: tag, Summary: "Delete a " + k.noun(),
		}, a.delete)
		Handle(a, Route{
			ID: "get" + k.title + "Status", Method: http.MethodGet, Path: k.path + "/status", Needs: auth.Inspect,
			Tag: tag, Summary: "Read a " + k.noun() + "'s figures",
		}, a.status)
	}
}

// handleConfigure adds PUT, which creates or edits, and PATCH, which only edits.
func handleConfigure[Params, Reply any](a *API, route Route, title string, configure func(ctx context.Context, call *Call[Params, wire.Patch], create bool) (Reply, error)) {
	put, patch := route, route
	put.ID, put.Method, put.Summary, put.Creates = "put"+title, http.MethodPut, "Create or edit a "+strings.ToLower(title), true
	patch.ID, patch.Method, patch.Summary = "patch"+title, http.MethodPatch, "Edit a "+strings.ToLower(title)
	for _, route := range []Route{put, patch} {
		Handle(a, route, func(ctx context.Context, call *Call[Params, wire.Patch]) (Reply, error) {
			return configure(ctx, call, route.Creates)
		})
	}
}

// configured sets the status of a PUT or PATCH, and returns its verb for the audit list.
func (s *Scope) configured(created bool) string {
	if !created {
		return "edit"
	}
	s.Status = http.StatusCreated
	return "create"
}

func (a *API) configure(ctx context.Context, call *Call[None, wire.Patch], create bool) (wire.Destination, error) {
	if err := a.ReachSettings(ctx, call.Caller, call.Ref, call.Body); err != nil {
		return wire.Destination{}, err
	}
	destination, created, err := a.Engine.Configure(ctx, call.Ref, call.Body, create)
	if err == nil {
		call.auditDestination(ctx, call.configured(created), string(call.Body))
	}
	return destination, err
}

func (a *API) describe(ctx context.Context, call *Call[None, None]) (wire.Destination, error) {
	record, err := a.Engine.Describe(ctx, call.Ref)
	return shownTo(call.Caller, record.Destination), err
}

func (a *API) delete(ctx context.Context, call *Call[deleteParams, None]) (None, error) {
	if err := call.reachChildren(ctx, true); err != nil {
		return None{}, err
	}
	if err := a.Engine.Delete(ctx, call.Ref, call.Params.Force); err != nil {
		return None{}, err
	}
	detail := ""
	if call.Params.Force {
		detail = "forced"
	}
	call.auditDestination(ctx, "delete", detail)
	return None{}, nil
}

func (a *API) status(ctx context.Context, call *Call[Family, None]) (wire.Status, error) {
	if err := call.reachChildren(ctx, call.Params.Children); err != nil {
		return wire.Status{}, err
	}
	record, err := a.Engine.Describe(ctx, call.Ref)
	if err != nil {
		return wire.Status{}, err
	}
	return a.statusOf(ctx, call.Caller, record, call.Params.Children)
}

func (a *API) statusOf(ctx context.Context, caller auth.Caller, record catalog.Record, children bool) (wire.Status, error) {
	status, err := a.Engine.Status(ctx, record.Ref, children)
	if err == nil && a.Figures != nil {
		err = a.Figures(ctx, record, children, &status)
	}
	if caller.Outside(record.Project) {
		status.Dead = 0 // It is the backlog of another queue, which may be local.
	}
	return status, err
}
