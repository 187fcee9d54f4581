package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sluice/sluice/shared/api/edge"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

const securityScheme = "key"

var pathParameter = regexp.MustCompile(`\{(project|name)\}`)

// Huma takes these two settings only as package variables.
var configureHuma = sync.OnceFunc(func() {
	huma.DefaultArrayNullable = false
	huma.NewErrorWithContext = func(ctx huma.Context, _ int, message string, causes ...error) huma.StatusError {
		refusal := problem.New(problem.InvalidRequest, "%s", message)
		if detail, ok := errors.AsType[*huma.ErrorDetail](errors.Join(causes...)); ok {
			_, field, _ := strings.Cut(detail.Location, ".")
			refusal = problem.Invalid(fmt.Sprintf("%.64s", field), "is refused: %s", detail.Message)
		}
		return (*parameterError)(edge.From(ctx.Context()).Explain(refusal))
	}
})

// parameterError is a problem in the form that huma sends.
type parameterError problem.Error

func (e *parameterError) Error() string           { return e.Detail }
func (e *parameterError) GetStatus() int          { return e.Status }
func (*parameterError) ContentType(string) string { return problemType }

func humaConfig() huma.Config {
	configureHuma()
	schemas := huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
	schemas.RegisterTypeAlias(reflect.TypeFor[wire.JSON](), reflect.TypeFor[json.RawMessage]())
	// Huma has no tag for an object that may be null.
	status := schemas.Schema(reflect.TypeFor[wire.Status](), false, "")
	for _, name := range []string{"monitor", "purge"} {
		field := status.Properties[name]
		status.Properties[name] = &huma.Schema{Description: field.Description, OneOf: []*huma.Schema{{Ref: field.Ref}, {Type: "null"}}}
	}
	return huma.Config{
		OpenAPI: &huma.OpenAPI{
			Info: &huma.Info{Title: "Sluice", Version: "1", Description: "A message queue service on AWS Lambda and DynamoDB."},
			Components: &huma.Components{
				Schemas:         schemas,
				SecuritySchemes: map[string]*huma.SecurityScheme{securityScheme: {Type: "http", Scheme: "bearer"}},
			},
			Security: []map[string][]string{{securityScheme: {}}},
		},
		Formats:                      map[string]huma.Format{jsonType: huma.DefaultJSONFormat, "json": huma.DefaultJSONFormat},
		RejectUnknownQueryParameters: true,
	}
}

// OpenAPI describes the routes mounted so far.
func (a *API) OpenAPI() *huma.OpenAPI { return a.huma.OpenAPI() }

// MountDescription serves what needs no key: /healthz and the OpenAPI description.
func MountDescription(a *API) {
	serve := func(path, contentType string, render func() ([]byte, error)) {
		render = sync.OnceValues(render)
		a.mux.HandleFunc("GET "+path, func(_ http.ResponseWriter, r *http.Request) {
			x := edge.From(r.Context())
			if body, err := render(); err != nil {
				refuse(x, err)
			} else {
				x.Answer(http.StatusOK, contentType, body)
			}
		})
	}
	serve("/healthz", "text/plain", func() ([]byte, error) { return []byte("ok\n"), nil })
	serve("/openapi.json", jsonType, a.OpenAPI().MarshalJSON)
	serve("/openapi.yaml", "application/yaml", a.OpenAPI().YAML)
}

func (a *API) operation(route Route, reply reflect.Type) huma.Operation {
	operation := huma.Operation{
		OperationID: route.ID, Method: route.Method, Path: route.Path,
		Tags: []string{route.Tag}, Summary: route.Summary,
		Description: fmt.Sprintf("Needs a key that may %s.", route.Needs),
		Middlewares: huma.Middlewares{a.admit(route)},
		Responses: map[string]*huma.Response{
			"default": {Description: "A refusal or a failure", Content: a.content(problemType, reflect.TypeFor[problem.Error]())},
		},
	}
	for _, match := range pathParameter.FindAllStringSubmatch(route.Path, -1) {
		operation.Parameters = append(operation.Parameters, &huma.Param{Name: match[1], In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}})
	}
	switch reply {
	case reflect.TypeFor[None]():
		operation.DefaultStatus = http.StatusNoContent
		operation.Responses["204"] = &huma.Response{Description: "Done"}
	case reflect.TypeFor[File]():
		operation.Responses["200"] = &huma.Response{Description: "A file", Content: map[string]*huma.MediaType{"*/*": {}}}
	default:
		operation.Responses["200"] = &huma.Response{Description: "OK", Content: a.content(jsonType, reply)}
	}
	if route.Creates {
		operation.Responses["201"] = &huma.Response{Description: "Created", Content: a.content(jsonType, reply)}
	}
	return operation
}

// describeBody follows registration, or huma would read the body itself.
func (a *API) describeBody(route Route, body reflect.Type) {
	path := a.OpenAPI().Paths[route.Path]
	operation := map[string]*huma.Operation{
		http.MethodGet: path.Get, http.MethodPost: path.Post, http.MethodPut: path.Put, http.MethodPatch: path.Patch, http.MethodDelete: path.Delete,
	}[route.Method]
	// Huma gives every route that writes its own reply a 200.
	if operation.DefaultStatus == http.StatusNoContent || route.Creates && route.Method == http.MethodPost {
		delete(operation.Responses, "200")
	}
	if body == reflect.TypeFor[None]() {
		return
	}
	operation.RequestBody = &huma.RequestBody{Content: a.content(jsonType, cmp.Or(route.bodyShape, body))}
	if route.bodyShape != nil {
		patch := *a.OpenAPI().Components.Schemas.Schema(route.bodyShape, false, "")
		patch.Required = nil
		operation.RequestBody.Description = "A JSON merge patch: what is left out keeps its value, and null restores the default."
		operation.RequestBody.Content[jsonType].Schema = &patch
	}
}

func (a *API) content(contentType string, shape reflect.Type) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{contentType: {Schema: a.OpenAPI().Components.Schemas.Schema(shape, true, "")}}
}
