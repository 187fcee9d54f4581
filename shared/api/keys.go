package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/wire"
)

type keyParams struct {
	ID string `path:"id"`
}

func mountKeys(a *API) {
	const tag, keys, key = "Keys", ProjectPath + "/keys", ProjectPath + "/keys/{id}"
	Handle(a, Route{
		ID: "whoami", Method: http.MethodGet, Path: "/v1/whoami", Needs: auth.Inspect, Tag: tag, Summary: "Describe the calling key",
	}, func(_ context.Context, call *Call[None, None]) (wire.Key, error) { return call.Caller.Key, nil })
	Handle(a, Route{
		ID: "createKey", Method: http.MethodPost, Path: keys, Needs: auth.Administer, Creates: true,
		Tag: tag, Summary: "Create a key, and show its secret once",
	}, a.createKey)
	Handle(a, Route{ID: "listKeys", Method: http.MethodGet, Path: keys, Needs: auth.Administer, Tag: tag, Summary: "List keys"}, a.listKeys)
	Handle(a, Route{
		ID: "getKey", Method: http.MethodGet, Path: key, Needs: auth.Administer, Tag: tag, Summary: "Describe a key",
	}, func(ctx context.Context, call *Call[keyParams, None]) (wire.Key, error) {
		return a.Keys.Get(ctx, call.Project, call.Params.ID)
	})
	Handle(a, Route{
		ID: "editKey", Method: http.MethodPatch, Path: key, Needs: auth.Administer, Tag: tag, Summary: "Change a key's role or pattern",
	}, func(ctx context.Context, call *Call[keyParams, wire.KeyEdit]) (wire.Key, error) {
		edited, err := a.Keys.Edit(ctx, call.Project, call.Params.ID, call.Body)
		call.auditKey(ctx, "key.edit", edited, err)
		return edited, err
	})
	Handle(a, Route{
		ID: "revokeKey", Method: http.MethodDelete, Path: key, Needs: auth.Administer, Tag: tag, Summary: "Revoke a key",
	}, func(ctx context.Context, call *Call[keyParams, None]) (None, error) {
		revoked, err := a.Keys.Revoke(ctx, call.Project, call.Params.ID)
		call.auditKey(ctx, "key.revoke", revoked, err)
		return None{}, err
	})
}

func (a *API) createKey(ctx context.Context, call *Call[None, wire.KeyRequest]) (wire.NewKey, error) {
	if _, err := a.Engine.Project(ctx, call.Project); err != nil {
		return wire.NewKey{}, err
	}
	call.Status = http.StatusCreated
	created, err := a.Keys.Create(ctx, call.Project, call.Body)
	call.auditKey(ctx, "key.create", created.Key, err)
	return created, err
}

func (a *API) listKeys(ctx context.Context, call *Call[wire.Paging, None]) (wire.List[wire.Key], error) {
	_, limit, err := a.pageOfProject(ctx, call)
	if err != nil {
		return wire.List[wire.Key]{}, err
	}
	return a.Keys.List(ctx, call.Project, call.Params.Cursor, limit)
}

func (s *Scope) auditKey(ctx context.Context, action string, key wire.Key, failure error) {
	if failure == nil {
		s.Audit(ctx, action, key.Name, fmt.Sprintf("%s: %s of %s", key.ID, key.Role, cmp.Or(key.Queues, "*")))
	}
}
