package api_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/api/edge"
	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/server/servertest"
	"github.com/sluice/sluice/shared/wire"
)

// slowReader is a client that takes its answer only when told to.
type slowReader struct {
	http.ResponseWriter
	writing, resume chan struct{}
}

func (r slowReader) Write(body []byte) (int, error) {
	close(r.writing)
	<-r.resume
	return r.ResponseWriter.Write(body)
}

// stall leaves a request's answer unsent until finish is called.
func stall(s *servertest.Server, method, path string) (finish func()) {
	request := httptest.NewRequest(method, "/v1/projects/default/"+path, nil)
	request.Header.Set("Authorization", "Bearer "+s.AdminKey)
	reader, done := slowReader{httptest.NewRecorder(), make(chan struct{}), make(chan struct{})}, make(chan struct{})
	go func() {
		defer close(done)
		s.ServeHTTP(reader, request)
	}()
	<-reader.writing
	return func() {
		close(reader.resume)
		<-done
	}
}

func TestALargeLeaseWithNoRoomIsRefusedBeforeItClaims(t *testing.T) {
	for name, delay := range map[string]int{"fresh": 0, "due": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			now := clock.NewFake(time.Now())
			s := start(t, server.Options{Clock: now, Limits: edge.Limits{AnswerBytes: 1 << 20}})
			s.Admin(t, "PUT queues/small", `{}`)
			for range 2 {
				s.Admin(t, "POST queues/q/messages", fmt.Sprintf(`{"messages":[{"body":%q,"delaySeconds":%d}]}`, strings.Repeat("x", 900_000), delay))
			}
			now.Advance(5 * time.Second)
			finish := stall(s, http.MethodPost, "queues/q/leases")
			refusal := serve(s, "queues/q/leases", `{}`)
			refusal.Refused(t, problem.Overloaded)
			require.Equal(t, "1", refusal.Header.Get("Retry-After"))

			idle := make(chan servertest.Answer)
			go func() { idle <- serve(s, "queues/small/leases", `{"max":1000,"waitSeconds":20}`) }()
			now.AwaitTimers(1)
			s.Admin(t, "POST queues/small/messages", oneMessage)
			require.Len(t, servertest.Decode[wire.LeaseResult](t, <-idle).Messages, 1)

			finish()
			left := lease(t, s, "q", "")
			require.Len(t, left, 1)
			require.Equal(t, 1, left[0].Deliveries)
		})
	}
}

func TestBrowsingIsShedAndKeepsOutNoLease(t *testing.T) {
	t.Parallel()
	s := start(t, server.Options{Limits: edge.Limits{AnswerBytes: 1 << 20}})
	s.Admin(t, "POST queues/q/messages", fmt.Sprintf(`{"messages":[{"body":%q}]}`, strings.Repeat("x", 900_000)))
	finish := stall(s, http.MethodGet, "queues/q/messages")
	s.Send(t, s.AdminKey, "GET queues/q/messages", "").Refused(t, problem.Overloaded)
	require.Len(t, lease(t, s, "q", ""), 1)
	finish()
	s.Admin(t, "GET queues/q/messages", "")
}
