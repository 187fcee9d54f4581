package api

import (
	"context"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sluice/sluice/shared/api/edge"
	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

// Route describes one operation.
type Route struct {
	ID, Method, Path string
	Tag, Summary     string
	// Needs is checked against the destination if the path has one, else against the project.
	Needs auth.Need
	// Creates documents that the route can answer 201.
	Creates bool

	class edge.Class
	// roleOnly leaves all but the role to the handler.
	roleOnly bool
	// bodyShape is documented in place of a body that is passed on unparsed.
	bodyShape reflect.Type
}

// Shaped documents a route's wire.Patch as a patch of this type.
func (r Route) Shaped(body reflect.Type) Route {
	r.bodyShape = body
	return r
}

// None stands for no parameters, no body or, as a reply, 204.
type None struct{}

// File is a reply that is not JSON, offered as a download.
type File struct {
	ContentType, Name string
	Content           []byte
}

// Scope is who is calling, and about what.
type Scope struct {
	Caller  auth.Caller
	Project string
	// Ref is the destination in the path, if there is one.
	Ref catalog.Ref
	// Status is the status of a successful answer, 200 unless the handler changes it.
	Status int

	api *API
}

// Audit records a change in the project's audit list.
func (s *Scope) Audit(ctx context.Context, action, target, detail string) {
	s.api.Record(ctx, s.Caller, s.Project, action, target, detail)
}

func (s *Scope) auditDestination(ctx context.Context, verb, detail string) {
	s.Audit(ctx, string(s.Ref.Kind)+"."+verb, s.Ref.Name, detail)
}

func (s *Scope) outside() bool { return s.Caller.Outside(s.Project) }

// Call is an authorised request with its parameters and body decoded.
type Call[Params, Body any] struct {
	Scope
	Params Params
	Body   Body
}

type scopeKey struct{}

// Handle adds a route. Huma parses its parameters and describes it. Bodies go
// through package wire instead, which parses them once and keeps messages byte for byte.
func Handle[Params, Body, Reply any](a *API, route Route, serve func(context.Context, *Call[Params, Body]) (Reply, error)) {
	operation := a.operation(route, reflect.TypeFor[Reply]())
	huma.Register(a.huma, operation, func(ctx context.Context, params *Params) (*huma.StreamResponse, error) {
		x := edge.From(ctx)
		scope, _ := ctx.Value(scopeKey{}).(Scope)
		call := &Call[Params, Body]{Scope: scope, Params: *params}
		var reply Reply
		err := decode(x, &call.Body)
		if err == nil {
			reply, err = serve(ctx, call)
		}
		if err == nil {
			err = answer(x, call.Status, reply)
		}
		if err != nil {
			refuse(x, err)
		}
		return answered, nil
	})
	a.describeBody(route, reflect.TypeFor[Body]())
}

// answered tells huma that there is nothing left to write.
var answered = &huma.StreamResponse{Body: func(huma.Context) {}}

// admit runs before anything of a request is parsed.
func (a *API) admit(route Route) func(huma.Context, func(huma.Context)) {
	return func(request huma.Context, next func(huma.Context)) {
		ctx := request.Context()
		x := edge.From(ctx)
		x.Operation = route.ID
		scope, err := a.scope(x, route, request)
		if err != nil {
			refuse(x, err)
			return
		}
		leave, err := a.Gate.Enter(ctx, route.class, x.Request.ContentLength)
		if err != nil {
			refuse(x, err)
			return
		}
		defer leave()
		// What a request costs would tell another project about local destinations.
		x.ShowUsage = !scope.outside()
		next(huma.WithValue(request, scopeKey{}, scope))
	}
}

func (a *API) scope(x *edge.Exchange, route Route, request huma.Context) (Scope, error) {
	caller, err := a.authenticate(x)
	if err != nil {
		return Scope{}, err
	}
	if err := checkQuery(x.Request.URL.RawQuery); err != nil {
		return Scope{}, err
	}
	scope := Scope{Caller: caller, Project: request.Param("project"), Status: http.StatusOK, api: a}
	if !strings.HasPrefix(route.Path, ProjectPath) {
		return scope, caller.Can(route.Needs)
	}
	if err := catalog.CheckName("project", scope.Project); err != nil {
		return Scope{}, err
	}
	switch {
	case strings.HasPrefix(route.Path, QueuePath):
		scope.Ref = catalog.Queue(scope.Project, request.Param("name"))
	case strings.HasPrefix(route.Path, TopicPath):
		scope.Ref = catalog.Topic(scope.Project, request.Param("name"))
	}
	switch {
	case route.roleOnly:
		return scope, caller.Can(route.Needs)
	case scope.Ref.Kind == "":
		return scope, caller.CanInProject(route.Needs, scope.Project)
	}
	return scope, a.Authorize(request.Context(), caller, route.Needs, scope.Ref)
}

// checkQuery refuses what huma would skip, and so run a request without its filter.
func checkQuery(raw string) error {
	query, err := url.ParseQuery(raw)
	if err != nil {
		return problem.New(problem.InvalidRequest, "the query string is malformed; percent-encode its values")
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if len(query[name]) > 1 {
			return problem.Invalid(fmt.Sprintf("%.64s", name), "is given more than once; write a list as one value with commas")
		}
	}
	return nil
}

func (a *API) authenticate(x *edge.Exchange) (auth.Caller, error) {
	scheme, token, _ := strings.Cut(x.Request.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return auth.Caller{}, problem.New(problem.Unauthorized, "every call needs a key; send the header Authorization: Bearer TOKEN")
	}
	caller, err := a.Keys.Authenticate(x.Request.Context(), strings.TrimSpace(token))
	x.KeyID = caller.ID
	return caller, err
}

// decode takes no body to mean {}, and ignores Content-Type, which curl -d gets wrong.
func decode(x *edge.Exchange, into any) error {
	data, err := x.ReadBody()
	if err != nil {
		return err
	}
	if len(data) == 0 {
		data = []byte("{}")
	}
	return wire.UnmarshalRequest(data, into)
}

func answer(x *edge.Exchange, status int, reply any) error {
	switch reply := reply.(type) {
	case None:
		x.WriteHeader(http.StatusNoContent)
	case File:
		x.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": reply.Name}))
		x.Answer(status, reply.ContentType, reply.Content)
	default:
		body, err := wire.Marshal(reply)
		if err != nil {
			return err
		}
		x.Answer(status, jsonType, body)
	}
	return nil
}
