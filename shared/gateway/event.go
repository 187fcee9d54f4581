package gateway

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

var errNotHTTP = errors.New("the event is not an HTTP request from API Gateway or a Function URL")

// event has what Sluice reads of both payload versions, so that a large body is decoded once.
type event struct {
	Version         string            `json:"version"`
	Headers         map[string]string `json:"headers"`
	Body            string            `json:"body"`
	IsBase64Encoded bool              `json:"isBase64Encoded"`
	RequestContext  struct {
		RequestID  string `json:"requestId"`
		DomainName string `json:"domainName"`
		Stage      string `json:"stage"`
		HTTP       struct {
			Method string `json:"method"`
		} `json:"http"`
	} `json:"requestContext"`

	// Payload 2.0.
	RawPath        string   `json:"rawPath"`
	RawQueryString string   `json:"rawQueryString"`
	Cookies        []string `json:"cookies"`

	// Payload 1.0.
	HTTPMethod        string              `json:"httpMethod"`
	Path              string              `json:"path"`
	MultiValueHeaders map[string][]string `json:"multiValueHeaders"`
	MultiValueQuery   url.Values          `json:"multiValueQueryStringParameters"`
}

func (e *event) isVersion2() bool { return e.Version == "2.0" }

// fromHTTPAPI is false of a REST API, whose events have no version, and of a Function URL.
func (e *event) fromHTTPAPI() bool {
	return e.Version != "" && !strings.Contains(e.RequestContext.DomainName, ".lambda-url.")
}

func (e *event) request(ctx context.Context) (*http.Request, error) {
	method := cmp.Or(e.RequestContext.HTTP.Method, e.HTTPMethod)
	if method == "" {
		return nil, errNotHTTP
	}
	body := e.Body
	if e.IsBase64Encoded {
		decoded, err := base64.StdEncoding.DecodeString(body)
		if err != nil {
			return nil, fmt.Errorf("decode the event's body: %w", err)
		}
		body = string(decoded)
	}
	request, err := http.NewRequestWithContext(ctx, method, "/", strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.URL, request.Header = e.url(), e.header()
	request.RequestURI = request.URL.RequestURI()
	request.Host = cmp.Or(request.Header.Get("Host"), e.RequestContext.DomainName)
	request.Header.Del("Host")
	return request, nil
}

// url allows for an HTTP API decoding the path and putting a named stage before it.
func (e *event) url() *url.URL {
	u := &url.URL{Path: cmp.Or(e.RawPath, e.Path), RawQuery: cmp.Or(e.RawQueryString, e.MultiValueQuery.Encode())}
	if e.fromHTTPAPI() {
		if rest, ok := strings.CutPrefix(u.Path, "/"+e.RequestContext.Stage); ok && (rest == "" || rest[0] == '/') {
			u.Path = rest
		}
	} else if decoded, err := url.PathUnescape(u.Path); err == nil {
		u.Path, u.RawPath = decoded, u.Path
	}
	u.Path = cmp.Or(u.Path, "/")
	return u
}

func (e *event) header() http.Header {
	header := make(http.Header, len(e.Headers))
	for name, value := range e.Headers {
		header.Set(name, value)
	}
	for name, values := range e.MultiValueHeaders {
		header[http.CanonicalHeaderKey(name)] = values
	}
	if len(e.Cookies) > 0 {
		header.Set("Cookie", strings.Join(e.Cookies, "; "))
	}
	return header
}
