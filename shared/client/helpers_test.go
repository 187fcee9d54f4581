package client_test

import (
	"errors"
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/server/servertest"
	"github.com/sluice/sluice/shared/wire"
)

const patience = time.Minute

type roundTrip func(*http.Request) (*http.Response, error)

func (f roundTrip) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func reply(status int, body string, headers ...string) *http.Response {
	response := &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
	for i := 0; i < len(headers); i += 2 {
		response.Header.Set(headers[i], headers[i+1])
	}
	return response
}

// scripted returns a client that reaches no network.
func scripted(t *testing.T, transport roundTrip) *client.Client {
	t.Helper()
	c, err := client.New(client.Config{URL: "http://sluice.test/stage/", Key: "token", Transport: transport})
	require.NoError(t, err)
	return c
}

// network counts requests by the last part of their path, and can lose answers.
type network struct {
	mu       sync.Mutex
	requests map[string]int
	toLose   int
}

// longPolls counts, beside the routes, the leases that ask to wait.
const longPolls = "long polls"

func isLongPoll(r *http.Request) bool {
	if path.Base(r.URL.Path) != "leases" {
		return false
	}
	var lease wire.LeaseRequest
	body, _ := r.GetBody() // A body in memory cannot fail.
	encoded, _ := io.ReadAll(body)
	return wire.Unmarshal(encoded, &lease) == nil && lease.WaitSeconds > 0
}

func (n *network) RoundTrip(r *http.Request) (*http.Response, error) {
	waits := isLongPoll(r)
	response, err := http.DefaultTransport.RoundTrip(r)
	n.mu.Lock()
	defer n.mu.Unlock()
	if waits {
		n.requests[longPolls]++
	}
	n.requests[path.Base(r.URL.Path)]++
	if err == nil && n.toLose > 0 {
		n.toLose--
		return nil, errors.Join(errors.New("connection reset"), response.Body.Close())
	}
	return response, err
}

func (n *network) lose(answers int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.toLose = answers
}

func (n *network) count(route string) int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.requests[route]
}

type fixture struct {
	*client.Client
	queue   client.Queue
	network *network
}

// start makes a real server with the queue jobs.
func start(t *testing.T, settings client.Patch) fixture {
	t.Helper()
	s, n := servertest.Start(t, server.Options{}), &network{requests: map[string]int{}}
	c, err := client.New(client.Config{URL: s.URL, Key: s.AdminKey, Transport: n})
	require.NoError(t, err)
	_, err = c.Queue("jobs").Put(t.Context(), settings)
	require.NoError(t, err)
	return fixture{c, c.Queue("jobs"), n}
}

func numbered(n int) []wire.Outgoing {
	messages := make([]wire.Outgoing, n)
	for i := range messages {
		messages[i].Body = wire.JSON(strconv.Itoa(i))
	}
	return messages
}

func (f fixture) publish(t *testing.T, messages ...wire.Outgoing) {
	t.Helper()
	_, err := f.queue.Publish(t.Context(), messages...)
	require.NoError(t, err)
}

func (f fixture) status(t *testing.T) wire.Status {
	t.Helper()
	status, err := f.queue.Status(t.Context())
	require.NoError(t, err)
	return status
}

func (f fixture) browse(t *testing.T, queue string) []wire.Message {
	t.Helper()
	messages, err := client.Collect(f.Queue(queue).Browse(t.Context(), wire.BrowseRequest{}))
	require.NoError(t, err)
	return messages
}

func receive[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		require.FailNow(t, "nothing came")
		panic("unreachable")
	}
}
