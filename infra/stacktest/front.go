//go:build linux

package stacktest

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/aws/aws-lambda-go/events"
)

// front stands in for an API or a Function URL. It listens before it has routes,
// because other resources need its address.
type front struct {
	*httptest.Server
	serve http.HandlerFunc
}

func newFront(s *Stack) *front {
	f := &front{}
	f.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { f.serve(w, r) }))
	s.t.Cleanup(f.Close)
	return f
}

func gatewayError(w http.ResponseWriter, status int) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"message": http.StatusText(status)})
}

func readBody(r *http.Request, binary bool) (body string, isBase64 bool) {
	raw, _ := io.ReadAll(r.Body) // A client that has gone gets no answer anyway.
	if binary && len(raw) > 0 {
		return base64.StdEncoding.EncodeToString(raw), true
	}
	return string(raw), false
}

func eventV2(r *http.Request, domain, path string) events.APIGatewayV2HTTPRequest {
	event := events.APIGatewayV2HTTPRequest{
		Version: "2.0", RawPath: path, RawQueryString: r.URL.RawQuery, Headers: map[string]string{"host": r.Host},
		RequestContext: events.APIGatewayV2HTTPRequestContext{
			Stage: "$default", DomainName: domain, RequestID: rand.Text(),
			HTTP: events.APIGatewayV2HTTPRequestContextHTTPDescription{Method: r.Method, Path: path},
		},
	}
	for name, values := range r.Header {
		if name == "Cookie" {
			event.Cookies = strings.Split(values[0], "; ")
		} else {
			event.Headers[strings.ToLower(name)] = strings.Join(values, ",")
		}
	}
	kind := r.Header.Get("Content-Type")
	event.Body, event.IsBase64Encoded = readBody(r, !strings.HasPrefix(kind, "text/") && !strings.HasPrefix(kind, "application/json"))
	return event
}

func eventV1(r *http.Request, stage, path string, binary bool) events.APIGatewayProxyRequest {
	event := events.APIGatewayProxyRequest{
		HTTPMethod: r.Method, Path: path, MultiValueHeaders: r.Header.Clone(), MultiValueQueryStringParameters: r.URL.Query(),
		RequestContext: events.APIGatewayProxyRequestContext{Stage: stage, Path: r.URL.EscapedPath(), RequestID: rand.Text()},
	}
	event.MultiValueHeaders["Host"] = []string{r.Host}
	event.Body, event.IsBase64Encoded = readBody(r, binary)
	return event
}

// relay invokes a function and turns its reply into the response.
func relay(w http.ResponseWriter, f *Function, event any, decodesBinary bool) {
	payload, err := f.Invoke(event)
	if errors.Is(err, errThrottled) || errors.Is(err, errStopped) {
		gatewayError(w, http.StatusServiceUnavailable)
		return
	}
	var reply events.APIGatewayV2HTTPResponse // has the fields of both versions
	if err != nil || json.Unmarshal(payload, &reply) != nil || reply.StatusCode == 0 {
		gatewayError(w, http.StatusBadGateway)
		return
	}
	body := []byte(reply.Body)
	if reply.IsBase64Encoded && decodesBinary {
		if body, err = base64.StdEncoding.DecodeString(reply.Body); err != nil {
			gatewayError(w, http.StatusBadGateway)
			return
		}
	}
	if _, isV1 := event.(events.APIGatewayProxyRequest); isV1 {
		maps.Copy(w.Header(), reply.MultiValueHeaders)
	} else {
		w.Header()["Set-Cookie"] = reply.Cookies
	}
	for name, value := range reply.Headers {
		w.Header().Set(name, value)
	}
	w.WriteHeader(reply.StatusCode)
	_, _ = w.Write(body)
}
