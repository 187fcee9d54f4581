package api_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/server/servertest"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/tabletest"
	"github.com/sluice/sluice/shared/wire"
)

const oneMessage = `{"messages":[{"body":1}]}`

// start gives a server with the queue "q".
func start(t testing.TB, options server.Options) *servertest.Server {
	t.Helper()
	s := servertest.Start(t, options)
	require.Equal(t, http.StatusCreated, s.Admin(t, "PUT queues/q", "").Status)
	return s
}

func lease(t testing.TB, s *servertest.Server, queue, request string) []wire.Message {
	t.Helper()
	return servertest.Decode[wire.LeaseResult](t, s.Admin(t, "POST queues/"+queue+"/leases", request)).Messages
}

func TestABodyComesBackByteForByte(t *testing.T) {
	const body = "{ \"z\":12345678901234567890123, \"a\" : [1.0,1e2,\"\\u00e9é<&>\\ud800\"],\n\t\"a\":null }"
	tabletest.Each(t, func(t *testing.T, tbl table.Table) {
		s := start(t, server.Options{Table: tbl})
		published := s.Admin(t, "POST queues/q/messages", `{"messages":[{"body":`+body+`}]}`, "Content-Type", "application/x-www-form-urlencoded")
		id := servertest.Decode[wire.PublishResult](t, published).IDs[0]
		require.Contains(t, s.Admin(t, "GET queues/q/messages", "").Body, body)
		require.Contains(t, s.Admin(t, "GET queues/q/messages/"+id, "").Body, body)
		leased := lease(t, s, "q", "")
		require.Equal(t, wire.JSON(body), leased[0].Body)
		require.JSONEq(t, `{"results":["ok"]}`, s.Admin(t, "POST queues/q/acks", `{"receipts":["`+leased[0].Receipt+`"]}`).Body)

		usage, ok := wire.ParseUsage(published.Header.Get(wire.HeaderUsage))
		require.True(t, ok)
		require.GreaterOrEqual(t, usage.Calls, 2)
		require.GreaterOrEqual(t, usage.WriteUnits, 2.0)
	})
}

func TestAnIdempotencyKeyMakesARepeatTakeEffectOnce(t *testing.T) {
	s := start(t, server.Options{})
	first := s.Admin(t, "POST queues/q/messages", oneMessage, wire.HeaderIdempotencyKey, "k")
	require.Equal(t, first.Body, s.Admin(t, "POST queues/q/messages", oneMessage, wire.HeaderIdempotencyKey, "k").Body)
	s.Send(t, s.AdminKey, "POST queues/q/messages", `{"messages":[{"body":2}]}`, wire.HeaderIdempotencyKey, "k").Refused(t, problem.IdempotencyMismatch)

	s.Admin(t, "POST queues/q/purge", "", wire.HeaderIdempotencyKey, "p")
	s.Admin(t, "POST queues/q/messages", oneMessage)
	s.Admin(t, "POST queues/q/purge", "", wire.HeaderIdempotencyKey, "p")
	require.Len(t, lease(t, s, "q", `{"max":10}`), 1)
}

func TestQueryParametersReachTheEngine(t *testing.T) {
	s := start(t, server.Options{})
	s.Admin(t, "PATCH queues/q", `{"children":2}`)
	s.Admin(t, "POST queues/q/messages", `{"messages":[{"body":{"a":1,"b":2,"c":3}},{"body":{"a":2,"b":2,"c":3}}]}`)
	s.Admin(t, "POST queues/q01/messages", oneMessage)
	browsed := servertest.Decode[wire.List[wire.Message]](t, s.Admin(t, "GET queues/q/messages?select=a,b&filter="+url.QueryEscape("body.a in [2, 3]"), ""))
	require.Len(t, browsed.Items, 1)
	require.JSONEq(t, `{"a":2,"b":2}`, string(browsed.Items[0].Body))
	require.EqualValues(t, 2, servertest.Decode[wire.Status](t, s.Admin(t, "GET queues/q/status", "")).Waiting)
	require.EqualValues(t, 3, servertest.Decode[wire.Status](t, s.Admin(t, "GET queues/q/status?children=true", "")).Waiting)
	s.Send(t, s.AdminKey, "DELETE queues/q", "").Refused(t, problem.NotEmpty)
	require.EqualValues(t, 3, servertest.Decode[wire.PurgeResult](t, s.Admin(t, "POST queues/q/purge?children=true", "")).Removed)
	require.Equal(t, http.StatusNoContent, s.Admin(t, "DELETE queues/q", "").Status)
}

func TestListingsPageAndCarryStatus(t *testing.T) {
	s := servertest.Start(t, server.Options{})
	for i := range 4 {
		s.Admin(t, fmt.Sprintf("PUT queues/q-%d", i), "")
	}
	s.Admin(t, "PUT queues/other", "")
	s.Admin(t, "POST queues/q-2/messages", oneMessage)
	var seen []string
	for cursor := ""; ; {
		page := servertest.Decode[wire.List[wire.Listed]](t, s.Admin(t, "GET queues?prefix=q-&limit=3&status=true&cursor="+url.QueryEscape(cursor), ""))
		for _, item := range page.Items {
			seen = append(seen, fmt.Sprintf("%s:%d", item.Name, item.Status.Waiting))
		}
		if cursor = page.Cursor; cursor == "" {
			break
		}
	}
	require.Equal(t, "q-0:0 q-0.dead:0 q-1:0 q-1.dead:0 q-2:1 q-2.dead:0 q-3:0 q-3.dead:0", strings.Join(seen, " "))

	named := servertest.Decode[wire.List[wire.Listed]](t, s.Admin(t, "GET queues?names=q-2,missing,other", "")).Items
	require.Len(t, named, 2)
	require.Nil(t, named[0].Status)
	require.JSONEq(t, `{"items":[]}`, s.Admin(t, "GET topics", "").Body)
}

func TestOnlyAPublishThatIsTakenCreatesItsQueueAndThatIsAudited(t *testing.T) {
	s := servertest.Start(t, server.Options{})
	s.Admin(t, "PATCH /v1/projects/default", `{"autoCreate":true,"capacityLimit":2}`)
	token := s.NewKey(t, "default", wire.KeyRequest{Name: "shop", Role: wire.RolePublisher}).Token
	for body, code := range map[string]problem.Code{
		`{"messages":[{"body":1,"priority":256}]}`:                         problem.InvalidRequest,
		`{"messages":[{"body":1,"barrier":true}],"spread":true}`:           problem.InvalidRequest,
		`{"messages":[{"body":1,"barrier":true},{"body":2,"priority":1}]}`: problem.InvalidRequest,
		`{"messages":[{"body":1},{"body":2},{"body":3}]}`:                  problem.QueueFull,
	} {
		s.Send(t, token, "POST queues/q/messages", body).Refused(t, code)
		s.Send(t, token, "GET queues/q", "").Refused(t, problem.QueueNotFound)
	}
	for range 2 {
		require.Equal(t, http.StatusOK, s.Send(t, token, "POST queues/q/messages", oneMessage).Status)
	}
	s.Send(t, token, "POST queues/q/messages", oneMessage).Refused(t, problem.QueueFull)
	entries := servertest.Decode[wire.List[wire.AuditEntry]](t, s.Admin(t, "GET audit", "")).Items
	require.Equal(t, "shop queue.create q", entries[0].KeyName+" "+entries[0].Action+" "+entries[0].Target)
	require.NotEqual(t, "queue.create", entries[1].Action)
}

func TestChangesAreAuditedWithTheirKey(t *testing.T) {
	s := servertest.Start(t, server.Options{})
	key := servertest.Decode[wire.NewKey](t, s.Admin(t, "POST keys", `{"name":"ops","role":"admin"}`))
	as := func(line, body string) {
		answer := s.Send(t, key.Token, line, body)
		require.Less(t, answer.Status, 300, answer.Body)
	}
	as("PUT queues/q", "")
	as("PATCH queues/q", `{"team":"x"}`)
	as("POST queues/q/messages", oneMessage)
	as("POST queues/q/acks", `{"outcome":"expire","receipts":["`+lease(t, s, "q", "")[0].Receipt+`"]}`)
	as("POST queues/q.dead/redrive", `{"dryRun":true}`)
	as("POST queues/q.dead/redrive", "")
	as("POST queues/q/purge", "")
	s.Send(t, key.Token, "PATCH queues/q", `{"leaseSeconds":-1}`).Refused(t, problem.InvalidRequest)
	as("DELETE queues/q", "")
	as("DELETE keys/"+key.ID, "")
	s.Send(t, key.Token, "GET /v1/whoami", "").Refused(t, problem.Unauthorized)

	answer := s.Admin(t, "GET audit", "")
	var lines []string
	for _, entry := range servertest.Decode[wire.List[wire.AuditEntry]](t, answer).Items {
		lines = append(lines, entry.KeyName+" "+entry.Action+" "+entry.Target)
	}
	require.Equal(t, []string{
		"ops key.revoke ops", "ops queue.delete q", "ops queue.purge q", "ops queue.redrive q.dead", "ops queue.edit q", "ops queue.create q", "admin key.create ops",
	}, lines)
	require.NotContains(t, answer.Body, key.Secret)
}

func TestOnlyTheDeploymentsAdminSetsLimitsAndDeletingAProjectRevokesItsKeys(t *testing.T) {
	s := servertest.Start(t, server.Options{})
	key := s.NewKey(t, "team", wire.KeyRequest{Role: wire.RoleAdmin})
	for _, patch := range []string{`{"capacityLimit":20000}`, `{"capacityLimit":null}`} {
		s.Send(t, key.Token, "PATCH /v1/projects/team", patch).Refused(t, problem.Forbidden)
	}
	answered := s.Send(t, key.Token, "GET /v1/projects/team", "").Body
	require.Equal(t, answered, s.Send(t, key.Token, "PUT /v1/projects/team", answered).Body, "repeating the limit is no change")
	s.Send(t, key.Token, "PUT /v1/projects/another", "").Refused(t, problem.Forbidden)
	require.Contains(t, s.Send(t, key.Token, "PUT /v1/projects/team/queues/q", `{"capacity":10001}`).Refused(t, problem.InvalidRequest).Detail, "10000")
	require.Len(t, servertest.Decode[wire.List[wire.Project]](t, s.Send(t, key.Token, "GET /v1/projects", "")).Items, 1)
	require.Len(t, servertest.Decode[wire.List[wire.Project]](t, s.Admin(t, "GET /v1/projects", "")).Items, 2)

	s.Admin(t, "DELETE /v1/projects/team", "")
	s.Admin(t, "PUT /v1/projects/team", "")
	s.Send(t, key.Token, "GET /v1/whoami", "").Refused(t, problem.Unauthorized)
}
