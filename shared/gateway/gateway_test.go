package gateway_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/api/edge"
	"github.com/sluice/sluice/shared/gateway"
	"github.com/sluice/sluice/shared/wire"
)

// invoke decodes the reply with AWS's own type, and refuses fields that it lacks.
func invoke[Reply any](ctx context.Context, t *testing.T, event any, handler http.HandlerFunc) (reply Reply) {
	t.Helper()
	payload, err := json.Marshal(event)
	require.NoError(t, err)
	encoded, err := gateway.Function{Handler: handler}.Invoke(ctx, payload)
	require.NoError(t, err)
	require.LessOrEqual(t, len(encoded), gateway.MaxReplyBytes)
	require.NoError(t, wire.UnmarshalRequest(encoded, &reply))
	return reply
}

func version2(domain, stage, path string) events.APIGatewayV2HTTPRequest {
	return events.APIGatewayV2HTTPRequest{Version: "2.0", RawPath: path, RequestContext: events.APIGatewayV2HTTPRequestContext{
		DomainName: domain, Stage: stage, RequestID: "id-1", HTTP: events.APIGatewayV2HTTPRequestContextHTTPDescription{Method: "POST"},
	}}
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	w.Header().Add("Set-Cookie", "a=1")
	w.Header().Add("Set-Cookie", "b=2")
	w.WriteHeader(http.StatusCreated)
	_, _ = io.WriteString(w, strings.Join([]string{
		r.Method, r.Host, r.URL.Path, r.URL.Query().Get("filter"), r.Header.Get("Authorization"), r.Header.Get("Cookie"), edge.RequestID(r.Context()), string(body),
	}, "|"))
}

const echoed = "POST|host|/v1/x|a == 'b, c' + 1|Bearer t|c=3; d=4|id-1|é"

func TestPayload2(t *testing.T) {
	event := version2("api", "$default", "/v1/x")
	event.RawQueryString = "filter=a+%3D%3D+%27b%2C+c%27+%2B+1"
	event.Headers, event.Cookies = map[string]string{"host": "host", "authorization": "Bearer t"}, []string{"c=3", "d=4"}
	event.Body, event.IsBase64Encoded = base64.StdEncoding.EncodeToString([]byte("é")), true
	reply := invoke[events.APIGatewayV2HTTPResponse](t.Context(), t, event, echo)
	require.Equal(t, events.APIGatewayV2HTTPResponse{StatusCode: 201, Body: echoed, Cookies: []string{"a=1", "b=2"}}, reply)
}

func TestPayload1(t *testing.T) {
	reply := invoke[events.APIGatewayProxyResponse](t.Context(), t, events.APIGatewayProxyRequest{
		HTTPMethod: "POST", Path: "/v1/%78", Body: "é",
		MultiValueHeaders:               map[string][]string{"Host": {"host"}, "authorization": {"Bearer t"}, "Cookie": {"c=3; d=4"}},
		MultiValueQueryStringParameters: map[string][]string{"filter": {"a == 'b, c' + 1"}},
		RequestContext:                  events.APIGatewayProxyRequestContext{Stage: "v1", RequestID: "id-1"},
	}, echo)
	require.Equal(t, events.APIGatewayProxyResponse{StatusCode: 201, Body: echoed, MultiValueHeaders: map[string][]string{"Set-Cookie": {"a=1", "b=2"}}}, reply)
}

func TestAPathIsDecodedOnceAndLosesItsStage(t *testing.T) {
	for _, c := range []struct{ domain, stage, raw, want string }{
		{"a.execute-api.eu-west-1.amazonaws.com", "$default", "/v1/100%25", "/v1/100%25"},
		{"a.execute-api.eu-west-1.amazonaws.com", "prod", "/prod/v1/x", "/v1/x"},
		{"a.execute-api.eu-west-1.amazonaws.com", "prod", "/prod", "/"},
		{"a.execute-api.eu-west-1.amazonaws.com", "prod", "/products", "/products"},
		{"a.lambda-url.eu-west-1.on.aws", "$default", "/v1/100%25", "/v1/100%"},
	} {
		reply := invoke[events.APIGatewayV2HTTPResponse](t.Context(), t, version2(c.domain, c.stage, c.raw), func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, r.URL.Path)
		})
		require.Equal(t, c.want, reply.Body)
	}
}

func TestAReplyAlwaysFitsLambdasLimit(t *testing.T) {
	for name, c := range map[string]struct {
		body   string
		status int
		base64 bool
	}{
		"text just under":      {strings.Repeat("<", gateway.MaxReplyBytes-100), 200, false},
		"text over":            {strings.Repeat("x", gateway.MaxReplyBytes), 413, false},
		"over only if escaped": {strings.Repeat(`"`, wire.MaxRequestBytes), 200, true},
		"bytes":                {"\xff\x00", 200, true},
	} {
		reply := invoke[events.APIGatewayV2HTTPResponse](t.Context(), t, version2("api", "$default", "/"), func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, c.body)
		})
		require.Equal(t, c.status, reply.StatusCode, name)
		require.Equal(t, c.base64, reply.IsBase64Encoded, name)
		if c.base64 {
			c.body = base64.StdEncoding.EncodeToString([]byte(c.body))
		}
		require.Equal(t, c.status == 200, c.body == reply.Body, name)
	}
}

func TestARequestEndsBeforeItsFunctionDoes(t *testing.T) {
	end := time.Now().Add(time.Hour)
	ctx, cancel := context.WithDeadline(t.Context(), end)
	defer cancel()
	var deadline time.Time
	invoke[events.APIGatewayV2HTTPResponse](ctx, t, version2("api", "$default", "/"), func(_ http.ResponseWriter, r *http.Request) { deadline, _ = r.Context().Deadline() })
	require.WithinRange(t, deadline, end.Add(-time.Second), end.Add(-time.Millisecond))
}

func TestOtherEventsAreRefused(t *testing.T) {
	for _, payload := range []string{`{"source":"aws.events"}`, `[]`, `nonsense`} {
		_, err := gateway.Function{}.Invoke(t.Context(), []byte(payload))
		require.ErrorContains(t, err, "not an HTTP request")
	}
}
