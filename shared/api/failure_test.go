package api_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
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
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/memory"
	"github.com/sluice/sluice/shared/wire"
)

// failing is a table whose single reads go wrong.
type failing struct {
	table.Table
	fail func() error
}

func (f failing) Get(context.Context, table.Key, table.Consistency) (table.Item, error) {
	return nil, f.fail()
}

// serve makes a request without the network, so that it returns after the request is logged.
func serve(s *servertest.Server, path, body string) servertest.Answer {
	request := httptest.NewRequest(http.MethodPost, "/v1/projects/default/"+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+s.AdminKey)
	answer := httptest.NewRecorder()
	s.ServeHTTP(answer, request)
	return servertest.Answer{Status: answer.Code, Header: answer.Header(), Body: answer.Body.String()}
}

func TestAFailureIsLoggedUnderItsRequestIDAndShowsNoInternals(t *testing.T) {
	for name, c := range map[string]struct {
		fail       func() error
		code       problem.Code
		retryAfter string
	}{
		"error":    {func() error { return errors.New("arn:internal") }, problem.Internal, ""},
		"panic":    {func() error { panic("arn:internal") }, problem.Internal, ""},
		"throttle": {func() error { return fmt.Errorf("arn:internal: %w", table.ErrThrottled) }, problem.Unavailable, "1"},
		"timeout":  {func() error { return fmt.Errorf("arn:internal: %w", context.DeadlineExceeded) }, problem.Unavailable, "1"},
	} {
		t.Run(name, func(t *testing.T) {
			var log bytes.Buffer
			s := servertest.Start(t, server.Options{Table: failing{memory.New(), c.fail}, Logger: slog.New(slog.NewJSONHandler(&log, nil))})
			answer := serve(s, "queues/q/messages", `{"messages":[{"body":"private"}]}`)
			require.NotContains(t, answer.Refused(t, c.code).Detail, "arn:internal")
			require.Equal(t, c.retryAfter, answer.Header.Get("Retry-After"))
			require.Contains(t, log.String(), `"requestId":"`+answer.Header.Get(wire.HeaderRequestID)+`"`)
			require.Contains(t, log.String(), "arn:internal")
			require.NotContains(t, log.String(), "private")
			require.NotContains(t, log.String(), s.AdminKey)
		})
	}
}

// unaudited is a table that takes no audit entry.
type unaudited struct{ table.Table }

func (u unaudited) Put(ctx context.Context, key table.Key, item table.Item, conditions ...table.Condition) error {
	if strings.HasPrefix(key.PK, "audit/") {
		return table.ErrThrottled
	}
	return u.Table.Put(ctx, key, item, conditions...)
}

func TestAChangeThatCannotBeAuditedStandsAndIsLogged(t *testing.T) {
	var log bytes.Buffer
	s := start(t, server.Options{Table: unaudited{memory.New()}, Logger: slog.New(slog.NewJSONHandler(&log, nil))})
	require.Equal(t, http.StatusOK, serve(s, "queues/q/purge", "").Status)
	require.Contains(t, log.String(), `"change missing from the audit list","project":"default","key":"admin","action":"queue.purge","target":"q"`)
}

func TestLongPollsAreShedAndKeepOutNoAckOrPublish(t *testing.T) {
	now := clock.NewFake(time.Now())
	s := start(t, server.Options{Clock: now, Limits: edge.Limits{Leases: 1, Acks: 1, Others: 1}})
	s.Admin(t, "POST queues/q/messages", oneMessage)
	receipt := lease(t, s, "q", "")[0].Receipt
	polls := make(chan servertest.Answer)
	poll := func() { polls <- serve(s, "queues/q/leases", `{"waitSeconds":20}`) }
	go poll()
	now.AwaitTimers(1)
	for range 3 {
		go poll()
	}
	for range 3 {
		shed := <-polls
		shed.Refused(t, problem.Overloaded)
		require.Equal(t, "1", shed.Header.Get("Retry-After"))
	}
	s.Admin(t, "POST queues/q/acks", `{"receipts":["`+receipt+`"]}`)
	s.Admin(t, "POST queues/q/messages", oneMessage)
	require.Len(t, servertest.Decode[wire.LeaseResult](t, <-polls).Messages, 1)
}

func TestLargeBodiesTakeMoreOfTheGate(t *testing.T) {
	gate := edge.NewGate(edge.Limits{Others: 18})
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	leave, err := gate.Enter(impatient, edge.Other, wire.MaxRequestBytes)
	require.NoError(t, err)
	_, err = gate.Enter(impatient, edge.Other, -1)
	require.ErrorIs(t, err, problem.Overloaded)
	_, err = gate.Enter(impatient, edge.Other, 100)
	require.NoError(t, err)
	leave()
	_, err = gate.Enter(impatient, edge.Other, -1)
	require.NoError(t, err)
}
