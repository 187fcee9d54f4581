//go:build linux

package stacktest

import (
	"net/http"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
)

const (
	httpAPI     = "AWS::ApiGatewayV2::Api"
	restAPI     = "AWS::ApiGateway::RestApi"
	functionURL = "AWS::Lambda::Url"
)

func (s *Stack) addRoutes() {
	for _, id := range s.template.IDs(httpAPI) {
		s.fronts[id].serve = s.routeHTTPAPI(id)
	}
	for _, id := range s.template.IDs(restAPI) {
		s.fronts[id].serve = s.routeRESTAPI(id)
	}
	for id, url := range each[struct{ AuthType, TargetFunctionArn string }](s, functionURL) {
		f := s.function(functionID(url.TargetFunctionArn))
		s.fronts[id].serve = func(w http.ResponseWriter, r *http.Request) {
			if url.AuthType != "NONE" || !s.mayInvoke(f, "lambda:InvokeFunctionUrl", "*", "") || !s.mayInvoke(f, "lambda:InvokeFunction", "*", "") {
				gatewayError(w, http.StatusForbidden)
				return
			}
			relay(w, f, eventV2(r, id+".lambda-url."+s.region+".on.aws", r.URL.EscapedPath()), true)
		}
	}
}

// integrate invokes a function for API Gateway, if the function lets it.
func (s *Stack) integrate(w http.ResponseWriter, f *Function, source string, event any, decodesBinary bool) {
	if !s.mayInvoke(f, "lambda:InvokeFunction", "apigateway.amazonaws.com", s.arn("execute-api", source)) {
		gatewayError(w, http.StatusInternalServerError)
		return
	}
	relay(w, f, event, decodesBinary)
}

// routeHTTPAPI leans on ServeMux, whose patterns have the form and precedence of route keys.
func (s *Stack) routeHTTPAPI(api string) http.HandlerFunc {
	for _, stage := range each[struct {
		StageName  string
		AutoDeploy bool
	}](s, "AWS::ApiGatewayV2::Stage") {
		require.True(s.t, stage.StageName == "$default" && stage.AutoDeploy, "stacktest knows only the default stage, deployed automatically")
	}
	integrations := each[struct{ IntegrationURI, PayloadFormatVersion string }](s, "AWS::ApiGatewayV2::Integration")
	mux := http.NewServeMux()
	for _, route := range each[struct{ RouteKey, Target string }](s, "AWS::ApiGatewayV2::Route") {
		integration := integrations[strings.TrimPrefix(route.Target, "integrations/")]
		require.Equal(s.t, "2.0", integration.PayloadFormatVersion)
		f := s.function(functionID(integration.IntegrationURI))
		source := api + "/$default/" + strings.Replace(route.RouteKey, " ", "", 1)
		mux.HandleFunc(strings.Replace(route.RouteKey, "$default", "/", 1), func(w http.ResponseWriter, r *http.Request) {
			s.integrate(w, f, source, eventV2(r, api+".execute-api."+s.region+"."+urlSuffix, r.URL.Path), true)
		})
	}
	return mux.ServeHTTP
}

// restResource is a node in a REST API's tree of paths.
type restResource struct {
	children map[string]*restResource
	methods  map[string]*Function
}

func (s *Stack) restTree(api string) *restResource {
	nodes := map[string]*restResource{}
	node := func(id string) *restResource {
		if nodes[id] == nil {
			nodes[id] = &restResource{map[string]*restResource{}, map[string]*Function{}}
		}
		return nodes[id]
	}
	for id, resource := range each[struct{ ParentID, PathPart string }](s, "AWS::ApiGateway::Resource") {
		part := resource.PathPart
		if strings.HasPrefix(part, "{") {
			part = map[bool]string{false: "{}", true: "{+}"}[strings.HasSuffix(part, "+}")]
			siblings := node(resource.ParentID).children
			require.True(s.t, siblings["{}"] == nil && siblings["{+}"] == nil, "%s has a sibling that is a variable too", id)
		}
		node(resource.ParentID).children[part] = node(id)
	}
	for _, method := range each[struct {
		ResourceID, HTTPMethod string
		Integration            struct{ Type, URI string }
	}](s, "AWS::ApiGateway::Method") {
		require.Equal(s.t, "AWS_PROXY", method.Integration.Type)
		node(method.ResourceID).methods[method.HTTPMethod] = s.function(functionID(method.Integration.URI))
	}
	return node(api)
}

// find never backs out of a branch, so a template cannot rely on API Gateway doing so.
func (r *restResource) find(method string, parts []string) *Function {
	switch {
	case len(parts) == 0 && r.methods[method] != nil:
		return r.methods[method]
	case len(parts) == 0:
		return r.methods["ANY"]
	case r.children[parts[0]] != nil:
		return r.children[parts[0]].find(method, parts[1:])
	case r.children["{}"] != nil:
		return r.children["{}"].find(method, parts[1:])
	case r.children["{+}"] != nil:
		return r.children["{+}"].find(method, nil)
	default:
		return nil
	}
}

func (s *Stack) routeRESTAPI(api string) http.HandlerFunc {
	root, stage := s.restTree(api), s.ref(s.template.IDs("AWS::ApiGateway::Stage")[0])
	binary := slices.Contains(properties[struct{ BinaryMediaTypes []string }](s, api).BinaryMediaTypes, "*/*")
	return func(w http.ResponseWriter, r *http.Request) {
		path, staged := strings.CutPrefix(r.URL.EscapedPath(), "/"+stage)
		f := root.find(r.Method, strings.FieldsFunc(path, func(c rune) bool { return c == '/' }))
		if !staged || f == nil {
			gatewayError(w, http.StatusForbidden)
			return
		}
		s.integrate(w, f, api+"/"+stage+"/"+r.Method+path, eventV1(r, stage, path, binary), binary)
	}
}
