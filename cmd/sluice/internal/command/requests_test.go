package command_test

import (
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// intercept sends later commands' requests to a route, named by the last part of its path, to handler.
func (s shell) intercept(route string, handler http.HandlerFunc) {
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path.Base(r.URL.Path) == route {
			handler(w, r)
		} else {
			s.server.ServeHTTP(w, r)
		}
	}))
	s.Cleanup(front.Close)
	s.variables["SLUICE_URL"] = front.URL
}

func (s shell) counting(route string) *atomic.Int32 {
	var requests atomic.Int32
	s.intercept(route, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		s.server.ServeHTTP(w, r)
	})
	return &requests
}

func TestPurgeRunsSideBySideAndNamesWhatFailed(t *testing.T) {
	s := newShell(t)
	for _, name := range []string{"a", "refused", "c"} {
		s.ok("queue create " + name)
		s.ok("publish " + name + " 1")
	}
	statuses := s.counting("status")
	require.Contains(t, s.ok("purge a c --dry-run"), "1 message from a and 1 message from c")
	require.Zero(t, statuses.Load())
	s.fails("absent", "purge a absent --yes")
	require.EqualValues(t, 1, s.status("a").Pending)

	var arrived atomic.Int32
	together := make(chan struct{})
	meet := sync.OnceFunc(func() { close(together) })
	s.intercept("purge", func(w http.ResponseWriter, r *http.Request) {
		if arrived.Add(1) == 3 {
			meet()
		}
		select {
		case <-together:
		case <-time.After(time.Minute):
			t.Error("the purges came in sequence")
			meet()
		}
		if strings.Contains(r.URL.Path, "refused") {
			w.WriteHeader(http.StatusForbidden)
		} else {
			s.server.ServeHTTP(w, r)
		}
	})
	require.JSONEq(t, `[{"queue":"a","removed":1,"exact":true},{"queue":"c","removed":1,"exact":true}]`,
		s.fails("purge refused", "purge a refused c --yes --json"))
}

func TestAConfirmedRedriveMakesNoDryRun(t *testing.T) {
	s := newShell(t)
	s.ok("queue create jobs")
	s.ok("publish jobs 1")
	s.ok("work jobs --limit 1 -- sh -c", "exit 65")
	redrives := s.counting("redrive")
	require.Contains(t, s.ok("redrive jobs.dead --yes --dry-run"), "would move 1 dead letter")
	require.Contains(t, s.ok("redrive jobs.dead --yes"), "Moved 1 dead letter")
	require.EqualValues(t, 2, redrives.Load())
}
