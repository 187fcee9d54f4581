package bench_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/cmd/sluice/internal/bench"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/server/servertest"
)

// The benchmark's own checks must be able to fail. A proxy rewrites requests to plant each fault.
func TestAServerThatMisbehavesFailsTheRun(t *testing.T) {
	for want, fault := range map[string]struct{ route, from, to string }{
		"delivered twice":         {"/acks", `{"receipts"`, `{"outcome":"release","receipts"`},
		"not as it was published": {"/messages", `"tenant"`, `"tenent"`},
		"yet the queue has":       {"/acks", `{"receipts"`, `{"outcome":"extend","seconds":600,"receipts"`},
	} {
		t.Run(want, func(t *testing.T) {
			s := servertest.Start(t, server.Options{})
			proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if body, _ := io.ReadAll(r.Body); strings.HasSuffix(r.URL.Path, fault.route) {
					body = bytes.ReplaceAll(body, []byte(fault.from), []byte(fault.to))
					r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
				} else {
					r.Body = io.NopCloser(bytes.NewReader(body))
				}
				s.ServeHTTP(w, r)
			}))
			defer proxy.Close()
			target := bench.Target{Servers: []client.Config{{URL: proxy.URL, Key: s.AdminKey}}}
			_, err := bench.Run(t.Context(), target, bench.Options{Feature: "plain", Messages: 20, Size: 300, Clients: 1, Batch: 5})
			require.ErrorContains(t, err, want)
			require.JSONEq(t, `{"items":[]}`, s.Admin(t, "GET queues", "").Body)
		})
	}
}
