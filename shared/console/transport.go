package console

import (
	"bytes"
	"cmp"
	"io"
	"net/http"

	"github.com/sluice/sluice/shared/client"
)

func (c *console) connect(key string) (*client.Client, error) {
	return client.New(client.Config{URL: "http://in-process", Key: key, Transport: inProcess{c.API}, RetryFor: -1})
}

// inProcess carries a client's requests straight to a handler.
type inProcess struct{ handler http.Handler }

func (t inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	incoming := request.Clone(request.Context())
	if incoming.Body == nil {
		incoming.Body = http.NoBody
	}
	defer incoming.Body.Close()
	answer := &capture{response: http.Response{Header: http.Header{}, Request: request}}
	t.handler.ServeHTTP(answer, incoming)
	answer.WriteHeader(http.StatusOK)
	answer.response.Body = io.NopCloser(&answer.Buffer)
	return &answer.response, nil
}

type capture struct {
	bytes.Buffer
	response http.Response
}

func (c *capture) Header() http.Header { return c.response.Header }

func (c *capture) WriteHeader(status int) {
	c.response.StatusCode = cmp.Or(c.response.StatusCode, status)
}
