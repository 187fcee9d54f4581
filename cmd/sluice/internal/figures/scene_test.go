package figures_test

import (
	"context"
	"os"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/server/servertest"
	"github.com/sluice/sluice/shared/table/bolt"
	"github.com/sluice/sluice/shared/wire"
)

// skipping is the system's clock, with jumps.
type skipping struct {
	clock.System
	skipped atomic.Int64
}

func (c *skipping) Now() time.Time { return c.System.Now().Add(time.Duration(c.skipped.Load())) }

func (c *skipping) skip(d time.Duration) { c.skipped.Add(int64(d)) }

// scene is a server on the embedded table, with a feature's size.
type scene struct {
	*servertest.Server
	probe
	t     testing.TB
	ctx   context.Context
	size  int
	clock skipping
	api   *client.Client
	key   wire.NewKey
}

func newScene(t testing.TB, tbl *bolt.Table, size int) *scene {
	s := &scene{t: t, ctx: t.Context(), size: size}
	s.Server = servertest.Start(t, server.Options{Table: s.watch(tbl), Clock: &s.clock})
	s.Handler = s.traced(s.Handler)
	s.api = must(client.New(client.Config{URL: s.URL, Key: s.AdminKey, RetryFor: -1}))(t)
	return s
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func (s *scene) figures(queue string) wire.Status {
	return must(s.api.Queue(queue).Status(s.ctx))(s.t)
}

func (s *scene) requirePending(queue string, want int) {
	s.t.Helper()
	require.EqualValues(s.t, want, s.figures(queue).Pending, "pending in %s", queue)
}

func (s *scene) timed(work func()) {
	if _, benchmark := s.t.(*testing.B); benchmark {
		runtime.GC()
	}
	s.measure(work)
}

// requireCount times work, which must count so many.
func (s *scene) requireCount(want int, work func() int) {
	s.t.Helper()
	s.timed(func() { require.Equal(s.t, want, work()) })
}

// start is a table as a feature's work finds it. Each way gets a copy, and a server with cold caches.
type start struct {
	folder string
	size   int
}

func prepare(t testing.TB, f feature, size int) start {
	folder := t.TempDir()
	tbl := must(bolt.Open(folder))(t)
	defer func() { require.NoError(t, tbl.Close()) }()
	f.prepare(newScene(t, tbl, size))
	return start{folder, size}
}

func (from start) measure(t testing.TB, f feature, w way) cost {
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, os.DirFS(from.folder)))
	tbl := must(bolt.Open(folder))(t)
	t.Cleanup(func() { require.NoError(t, tbl.Close()) })
	s := newScene(t, tbl, from.size)
	// This write also syncs the copy, which the first timed one would otherwise pay for.
	s.key = s.NewKey(t, wire.DefaultProject, wire.KeyRequest{Role: wire.RoleAdmin})
	f.run(s, w.open(s))
	require.Positive(t, s.spent.Calls, "nothing was timed")
	return s.spent
}
