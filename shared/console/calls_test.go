package console_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/server/servertest"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/memory"
	"github.com/sluice/sluice/shared/wire"
)

// cost serves one request, and returns its table calls and the most of them that would run in sequence.
func (s site) cost(t *testing.T, method, target string, headers ...string) (calls, chain int64) {
	ctx, meter := table.WithMeter(t.Context())
	var overlapped int64
	inSequence := func() int64 { return int64(meter.Usage().Calls) - overlapped }
	ctx = fan.WithRunner(ctx, func(n int, task func(int) error) (failure error) {
		var longest, sum int64
		for i := range n {
			before := inSequence()
			failure = errors.Join(failure, task(i))
			longest, sum = max(longest, inSequence()-before), sum+inSequence()-before
		}
		overlapped += sum - longest
		return failure
	})
	r, answer := httptest.NewRequestWithContext(ctx, method, target, nil), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	s.ServeHTTP(answer, r)
	require.Less(t, answer.Code, http.StatusBadRequest, answer.Body.String())
	return int64(meter.Usage().Calls), inSequence()
}

func TestClearingManyQueuesMakesNoLongerAChainThanOne(t *testing.T) {
	s := start(t)
	many := "/console/clear?"
	for i := range 10 {
		s.Admin(t, fmt.Sprint("PUT queues/q", i), "")
		s.publish(t, fmt.Sprint("q", i), "1")
		many += fmt.Sprint("&queue=q", i)
	}
	s.Admin(t, "PUT queues/one", "")
	s.publish(t, "one", "1")
	cookie := s.session(t, s.AdminKey)
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		_, ofOne := s.cost(t, method, "/console/clear?queue=one", "Cookie", cookie)
		_, ofMany := s.cost(t, method, many, "Cookie", cookie)
		require.LessOrEqual(t, ofMany, ofOne, method)
	}
	require.Zero(t, s.pending(t, "q9"))
}

// brittle fails the updates of queues with "broken" in their name, once armed.
type brittle struct {
	table.Table
	armed atomic.Bool
}

func (b *brittle) Update(ctx context.Context, key table.Key, update table.Update) (table.Item, error) {
	if b.armed.Load() && strings.Contains(key.PK+key.SK, "broken") {
		return nil, errors.New("the table is down")
	}
	return b.Table.Update(ctx, key, update)
}

func TestAQueueThatCannotBeClearedIsNamedAndStopsNoOther(t *testing.T) {
	tbl := &brittle{Table: memory.New()}
	s := site{Server: servertest.Start(t, server.Options{Table: tbl, Logger: slog.New(slog.DiscardHandler)})}
	s.Admin(t, "PUT queues/broken", "")
	s.Admin(t, "PUT queues/family", `{"children":2}`)
	s.publish(t, "broken", "1")
	s.publish(t, "family02", "2", "3")
	cookie := s.session(t, s.AdminKey)
	require.Contains(t, s.request("GET clear?queue=broken&queue=family", "", "Cookie", cookie).Body.String(), "Clear 3 messages")
	tbl.armed.Store(true)
	answer := s.request("POST clear?queue=broken&queue=family", "", "Cookie", cookie)
	require.GreaterOrEqual(t, answer.Code, http.StatusInternalServerError)
	require.Contains(t, answer.Body.String(), "1 of 2 queues were cleared. broken failed: ")
	require.Zero(t, servertest.Decode[wire.Status](t, s.Admin(t, "GET queues/family02/status", "")).Pending)
}

func TestTheOverviewCountsAQueueOnce(t *testing.T) {
	s := start(t)
	s.Admin(t, "PUT queues/q", "")
	s.publish(t, "q", "1")
	status, _ := s.cost(t, http.MethodGet, "/v1/projects/default/queues/q/status", "Authorization", "Bearer "+s.AdminKey)
	refresh, _ := s.cost(t, http.MethodGet, "/console/destination?queue=q", "Cookie", s.session(t, s.AdminKey), "HX-Request", "true")
	require.Equal(t, status+1, refresh, "the settings take one more")
}

func TestTheOverviewHidesDeadLettersFromOtherProjects(t *testing.T) {
	s := start(t)
	s.Admin(t, "PUT queues/q", `{"shared":true}`)
	s.publish(t, "q.dead", "1")
	outsider := s.NewKey(t, "away", wire.KeyRequest{Role: wire.RoleViewer}).Token
	for key, shown := range map[string]string{s.AdminKey: `<dd class="error">1</dd>`, outsider: "<dd>0</dd>"} {
		page := s.request("GET destination?queue=q&project=default", "", "Cookie", s.session(t, key)).Body.String()
		require.Contains(t, page, "<dt>Dead letters</dt>"+shown)
	}
}
