package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"reflect"
	"strconv"

	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

const tagProjects = "Projects"

type projectSettings struct {
	CapacityLimit int64 `json:"capacityLimit" doc:"Only the deployment's admin may change it. 10,000 for a new project; 0 is none."`
	AutoCreate    bool  `json:"autoCreate" doc:"Create a queue on its first publish."`
}

func mountProjects(a *API) {
	handleConfigure(a, Route{
		Path: ProjectPath, Needs: auth.Administer, Tag: tagProjects, bodyShape: reflect.TypeFor[projectSettings](),
	}, "Project", a.configureProject)
	Handle(a, Route{
		ID: "getProject", Method: http.MethodGet, Path: ProjectPath, Needs: auth.Inspect, Tag: tagProjects, Summary: "Read a project's settings",
	}, func(ctx context.Context, call *Call[None, None]) (wire.Project, error) {
		return a.Engine.Project(ctx, call.Project)
	})
	Handle(a, Route{
		ID: "deleteProject", Method: http.MethodDelete, Path: ProjectPath, Needs: auth.Deploy,
		Tag: tagProjects, Summary: "Delete a project that has no destinations, and revoke its keys",
	}, a.deleteProject)
	Handle(a, Route{
		ID: "listProjects", Method: http.MethodGet, Path: "/v1/projects", Needs: auth.Inspect,
		Tag: tagProjects, Summary: "List the key's own project or, for the deployment's admin, all",
	}, a.listProjects)
	Handle(a, Route{
		ID: "listAudit", Method: http.MethodGet, Path: ProjectPath + "/audit", Needs: auth.Administer,
		Tag: tagProjects, Summary: "List who changed what, newest first",
	}, func(ctx context.Context, call *Call[wire.Paging, None]) (wire.List[wire.AuditEntry], error) {
		project, limit, err := a.pageOfProject(ctx, call)
		if err != nil {
			return wire.List[wire.AuditEntry]{}, err
		}
		return a.Audit.List(ctx, project, call.Params.Cursor, limit)
	})
}

func (a *API) pageOfProject(ctx context.Context, call *Call[wire.Paging, None]) (project wire.Project, limit int, err error) {
	if limit, err = catalog.PageLimit(call.Params); err == nil {
		project, err = a.Engine.Project(ctx, call.Project)
	}
	return project, limit, err
}

func (a *API) configureProject(ctx context.Context, call *Call[None, wire.Patch], create bool) (wire.Project, error) {
	patch := call.Body
	if !call.Caller.DeploymentAdmin {
		var err error
		if patch, err = a.withoutLimit(ctx, call.Project, patch); err != nil {
			return wire.Project{}, err
		}
		create = false
	}
	project, created, err := a.Engine.ConfigureProject(ctx, call.Project, patch, create)
	if err == nil {
		call.Audit(ctx, "project."+call.configured(created), call.Project, string(call.Body))
	}
	return project, err
}

// withoutLimit refuses a patch that changes capacityLimit. One that only repeats
// it loses it, so that it cannot undo a change made meanwhile.
func (a *API) withoutLimit(ctx context.Context, name string, patch wire.Patch) (wire.Patch, error) {
	var members map[string]wire.JSON
	if err := wire.UnmarshalRequest(patch, &members); err != nil || members["capacityLimit"] == nil {
		return patch, err
	}
	current, err := a.Engine.Project(ctx, name)
	if err != nil {
		return nil, err
	}
	if string(members["capacityLimit"]) != strconv.FormatInt(current.CapacityLimit, 10) {
		return nil, problem.New(problem.Forbidden, "only the deployment's admin key may change capacityLimit").At("capacityLimit")
	}
	delete(members, "capacityLimit")
	return wire.Marshal(members)
}

func (a *API) deleteProject(ctx context.Context, call *Call[None, None]) (None, error) {
	err := a.Engine.DeleteProject(ctx, call.Project)
	if err == nil {
		a.Record(ctx, call.Caller, wire.DefaultProject, "project.delete", call.Project, "")
	}
	// Revoking for a missing project lets a retry finish a deletion that was cut short.
	if err == nil || errors.Is(err, problem.ProjectNotFound) {
		err = cmp.Or(a.Keys.RevokeAll(ctx, call.Project), err)
		if a.ForgetProject != nil {
			err = cmp.Or(a.ForgetProject(ctx, call.Project), err)
		}
	}
	return None{}, err
}

func (a *API) listProjects(ctx context.Context, call *Call[wire.Paging, None]) (wire.List[wire.Project], error) {
	if call.Caller.DeploymentAdmin {
		return a.Engine.Projects(ctx, call.Params)
	}
	own, err := a.Engine.Project(ctx, call.Caller.Project)
	if err != nil {
		return wire.List[wire.Project]{}, err
	}
	return pageOf([]wire.Project{own}, call.Params)
}
