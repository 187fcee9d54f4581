// Package servertest starts a real server for a test.
package servertest

import (
	"cmp"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/memory"
	"github.com/sluice/sluice/shared/wire"
)

// Server listens on loopback until the test ends. Its schedules run only in Tick.
type Server struct {
	*server.Server
	URL      string
	AdminKey string
}

// Start fills in a table in memory, an admin key, and a logger that shows errors in the test's output.
func Start(t testing.TB, options server.Options) *Server {
	t.Helper()
	if options.Table == nil {
		options.Table = memory.New()
	}
	options.AdminKey = cmp.Or(options.AdminKey, auth.NewSecret())
	options.Logger = cmp.Or(options.Logger, slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError})))
	s, err := server.New(options)
	require.NoError(t, err)
	front := httptest.NewServer(s)
	t.Cleanup(func() {
		s.Engine.Drain()
		front.Close()
	})
	return &Server{Server: s, URL: front.URL, AdminKey: options.AdminKey}
}

// NewKey creates a key, and its project if that is missing. Its name defaults to its role.
func (s *Server) NewKey(t testing.TB, project string, request wire.KeyRequest) wire.NewKey {
	t.Helper()
	if _, err := s.Engine.Project(t.Context(), project); err != nil {
		_, _, err = s.Engine.ConfigureProject(t.Context(), project, wire.Patch("{}"), true)
		require.NoError(t, err)
	}
	request.Name = cmp.Or(request.Name, string(request.Role))
	key, err := s.Keys.Create(t.Context(), project, request)
	require.NoError(t, err)
	return key
}

// Answer is a reply as it came.
type Answer struct {
	Status int
	Header http.Header
	Body   string
}

// Send makes one raw request, such as "GET /v1/whoami", with any headers as
// name and value. A path with no leading slash is under the default project.
func (s *Server) Send(t testing.TB, token, line, body string, headers ...string) Answer {
	t.Helper()
	method, path, _ := strings.Cut(line, " ")
	if !strings.HasPrefix(path, "/") {
		path = "/v1/projects/default/" + path
	}
	request, err := http.NewRequestWithContext(t.Context(), method, s.URL+path, strings.NewReader(body))
	require.NoError(t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	content, err := io.ReadAll(response.Body)
	require.NoError(t, errors.Join(err, response.Body.Close()))
	return Answer{response.StatusCode, response.Header, string(content)}
}

// Admin is Send with the admin key, and requires a 2xx.
func (s *Server) Admin(t testing.TB, line, body string, headers ...string) Answer {
	t.Helper()
	answer := s.Send(t, s.AdminKey, line, body, headers...)
	require.Less(t, answer.Status, http.StatusMultipleChoices, "%s: %s", line, answer.Body)
	return answer
}

// Decode requires a 2xx and parses it.
func Decode[T any](t testing.TB, answer Answer) (value T) {
	t.Helper()
	require.Less(t, answer.Status, http.StatusMultipleChoices, answer.Body)
	require.NoError(t, wire.Unmarshal([]byte(answer.Body), &value))
	return value
}

// Refused requires a well-formed problem with this code.
func (a Answer) Refused(t testing.TB, code problem.Code) problem.Error {
	t.Helper()
	var refusal problem.Error
	require.Equal(t, "application/problem+json", a.Header.Get("Content-Type"), "%d %.300s", a.Status, a.Body)
	require.NoError(t, wire.Unmarshal([]byte(a.Body), &refusal))
	require.Equal(t, code, refusal.Code, refusal.Detail)
	require.Equal(t, code.Status(), a.Status)
	require.Equal(t, a.Status, refusal.Status)
	return refusal
}

// Contents returns every row of the server's table, to show that a request changed nothing.
func (s *Server) Contents(t testing.TB) map[table.Key]table.Item {
	t.Helper()
	contents := map[table.Key]table.Item{}
	for cursor := (table.Cursor{}); ; {
		page, err := s.Table.Scan(t.Context(), cursor, 0)
		require.NoError(t, err)
		for _, row := range page.Rows {
			contents[row.Key] = row.Item
		}
		if cursor = page.Next; cursor.IsZero() {
			return contents
		}
	}
}
