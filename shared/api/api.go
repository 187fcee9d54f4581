// Package api is Sluice's HTTP API. It authenticates, authorises and translates;
// the engine validates requests and does the work.
package api

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/sluice/sluice/shared/api/edge"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

// Paths that routes start with.
const (
	ProjectPath = "/v1/projects/{project}"
	QueuePath   = ProjectPath + "/queues/{name}"
	TopicPath   = ProjectPath + "/topics/{name}"
)

const (
	jsonType    = "application/json"
	problemType = "application/problem+json"
)

// API serves the routes that have been mounted on it.
type API struct {
	Services
	// Figures, if set, adds rates and the monitor's verdict to a status.
	Figures func(ctx context.Context, record catalog.Record, children bool, status *wire.Status) error
	// ForgetProject, if set, deletes what other packages keep about a deleted project.
	ForgetProject func(ctx context.Context, project string) error
	// Fallback, if set, serves what is not under /v1/ and has no route.
	Fallback http.Handler

	mux  *http.ServeMux
	huma huma.API
}

// New serves only what the mounts add, so a function links no other route.
func New(services Services, mounts ...func(*API)) *API {
	a := &API{Services: services, mux: http.NewServeMux()}
	a.huma = humago.New(a.mux, humaConfig())
	a.mux.HandleFunc("/", a.unrouted)
	for _, mount := range mounts {
		mount(a)
	}
	return a
}

// ServeHTTP answers one request.
func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	edge.Serve(a.Logger, w, r, func(x *edge.Exchange) error {
		a.mux.ServeHTTP(x, x.Request)
		return nil
	}, refuse)
}

func (a *API) unrouted(w http.ResponseWriter, r *http.Request) {
	if a.Fallback != nil && !strings.HasPrefix(r.URL.Path, "/v1/") {
		a.Fallback.ServeHTTP(w, r)
		return
	}
	x := edge.From(r.Context())
	methods := []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
	allowed := strings.Join(slices.DeleteFunc(methods, func(method string) bool {
		_, pattern := a.mux.Handler(&http.Request{Method: method, URL: r.URL})
		return pattern == "/"
	}), ", ")
	if allowed == "" {
		refuse(x, problem.New(problem.NotFound, "there is no route %.200q; /openapi.json lists them", r.URL.Path))
		return
	}
	x.Header().Set("Allow", allowed)
	refuse(x, problem.New(problem.MethodNotAllowed, "this path takes %s, not %.20s", allowed, r.Method))
}

func refuse(x *edge.Exchange, err error) {
	refusal := x.Explain(err)
	if refusal.Code == problem.Unauthorized {
		x.Header().Set("WWW-Authenticate", "Bearer")
	}
	body, _ := wire.Marshal(refusal) // Strings and a number always encode.
	x.Answer(refusal.Status, problemType, body)
}
