package command_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/cmd/sluice/internal/command"
	"github.com/sluice/sluice/cmd/sluice/internal/session"
	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/server/servertest"
	"github.com/sluice/sluice/shared/wire"
)

// shell runs commands against a real server, with no terminal.
type shell struct {
	*testing.T
	server    *servertest.Server
	clock     *clock.Fake
	variables map[string]string
	folder    string
	stdin     string
	stdout    *os.File
}

func newShell(t *testing.T) shell {
	t.Parallel()
	now := clock.NewFake(time.Now())
	s := servertest.Start(t, server.Options{Clock: now})
	return shell{T: t, server: s, clock: now, folder: t.TempDir(), variables: map[string]string{"SLUICE_URL": s.URL, "SLUICE_KEY": s.AdminKey}}
}

func (s shell) piping(text string) shell {
	s.stdin = text
	return s
}

func (s shell) writingTo(stdout *os.File) shell {
	s.stdout = stdout
	return s
}

// run splits line at spaces, and adds the other arguments whole.
func (s shell) run(line string, whole ...string) (stdout, stderr string, status int) {
	var out, errs bytes.Buffer
	root := command.Root()
	root.SetArgs(append(strings.Fields(line), whole...))
	root.SetIn(strings.NewReader(s.stdin))
	if root.SetOut(&out); s.stdout != nil {
		root.SetOut(s.stdout)
	}
	root.SetErr(&errs)
	status = command.Execute(session.With(s.Context(), session.Environment{
		Getenv:      func(name string) string { return s.variables[name] },
		SavedKey:    func() (string, error) { return s.server.AdminKey, nil },
		SettingsDir: func() (string, error) { return s.folder, nil },
	}), root)
	return out.String(), errs.String(), status
}

func (s shell) ok(line string, whole ...string) string {
	s.Helper()
	stdout, stderr, status := s.run(line, whole...)
	require.Zero(s, status, "%s: %s", line, stderr)
	return stdout
}

func (s shell) fails(message, line string, whole ...string) (stdout string) {
	s.Helper()
	stdout, stderr, status := s.run(line, whole...)
	require.Equal(s, 1, status, "%s: %s", line, stdout)
	require.Contains(s, stderr, message)
	return stdout
}

func decode[T any](s shell, line string, whole ...string) (value T) {
	s.Helper()
	require.NoError(s, wire.Unmarshal([]byte(s.ok("--json "+line, whole...)), &value))
	return value
}

func (s shell) file(name, content string) string {
	path := filepath.Join(s.folder, name)
	require.NoError(s, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (s shell) status(queue string) wire.Status { return decode[wire.Status](s, "status "+queue) }

func (s shell) settings(queue string) wire.Settings {
	return decode[wire.Destination](s, "queue show "+queue).Settings
}

func (s shell) bodies(line string) []string {
	bodies := []string{}
	for _, message := range decode[[]wire.Message](s, line) {
		bodies = append(bodies, string(message.Body))
	}
	return bodies
}

func (s shell) pass(d time.Duration) {
	s.clock.Advance(d)
	require.NoError(s, s.server.Tick(s.Context()))
}
