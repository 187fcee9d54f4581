package api_test

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/server/servertest"
	"github.com/sluice/sluice/shared/wire"
)

func deadLetter(t *testing.T, s *servertest.Server, queue string) {
	t.Helper()
	s.Admin(t, "POST queues/"+queue+"/messages", oneMessage)
	s.Admin(t, "POST queues/"+queue+"/acks", `{"outcome":"expire","receipts":["`+lease(t, s, queue, "")[0].Receipt+`"]}`)
}

func TestAKeyWithAPatternReachesNoOtherQueueIndirectly(t *testing.T) {
	s := start(t, server.Options{})
	s.Admin(t, "PUT queues/a-mine", `{"replaySeconds":60}`)
	s.Admin(t, "PUT queues/family-mine", `{"children":2}`)
	s.Admin(t, "PUT topics/a-mine", "")
	s.Admin(t, "PUT topics/t", "")
	s.Admin(t, "PATCH queues/q", `{"deadLetterQueue":"a-mine"}`)
	deadLetter(t, s, "q")
	token := s.NewKey(t, wire.DefaultProject, wire.KeyRequest{Role: wire.RoleAdmin, Queues: "*-mine"}).Token
	before := s.Contents(t)
	for _, c := range [][2]string{
		{"PATCH queues/a-mine", `{"deadLetterQueue":"q"}`},
		{"PUT queues/new-mine", `{"onExpire":{"time_limit":{"queue":"q"}}}`},
		{"PATCH queues/a-mine", `{"onExpire":{"time_limit":{"topic":"t"}}}`},
		{"PATCH queues/a-mine", `{"children":2}`},
		{"PATCH queues/family-mine", `{"children":null}`},
		{"PATCH queues/family-mine", `{"expireSeconds":1}`},
		{"DELETE queues/family-mine?force=true", ""},
		{"POST queues/family-mine/messages", `{"spread":true,"messages":[{"body":1}]}`},
		{"POST queues/family-mine/leases", `{"children":true}`},
		{"POST queues/family-mine/purge?children=true", ""},
		{"GET queues/family-mine/status?children=true", ""},
		{"POST queues/a-mine/redrive", `{"into":"q"}`},
		{"POST queues/a-mine/replay", `{"into":"q"}`},
		{"PUT topics/t/subscriptions/a-mine", ""},
		{"PUT topics/*/subscriptions/a-mine", ""},
		{"PUT topics/a-mine/subscriptions/q", ""},
		{"POST keys", `{"name":"wider","role":"admin"}`},
	} {
		s.Send(t, token, c[0], c[1]).Refused(t, problem.Forbidden)
		require.Equal(t, before, s.Contents(t), c[0])
	}
	require.Equal(t, wire.RedriveResult{Skipped: 1}, servertest.Decode[wire.RedriveResult](t, s.Send(t, token, "POST queues/a-mine/redrive", "")))
	require.Equal(t, 201, s.Send(t, token, "PUT topics/*-mine/subscriptions/a-mine", "").Status)
	require.Equal(t, 201, s.Send(t, token, "PUT queues/b-mine", `{"deadLetterQueue":"a-mine"}`).Status)
}

func TestReplayingIntoAQueueNeedsAnAdmin(t *testing.T) {
	s := start(t, server.Options{})
	token := s.NewKey(t, wire.DefaultProject, wire.KeyRequest{Role: wire.RoleViewer}).Token
	s.Send(t, token, "POST queues/q/replay", `{"into":"q"}`).Refused(t, problem.Forbidden)
}

func TestASharedDestinationSaysNothingOfLocalOnes(t *testing.T) {
	s := servertest.Start(t, server.Options{})
	s.Admin(t, "PUT queues/open", `{"shared":true}`)
	s.Admin(t, "PUT queues/hidden-source", `{"deadLetterQueue":"open"}`)
	s.Admin(t, "PUT queues/hidden-sink", `{"capacity":1}`)
	s.Admin(t, "PUT queues/routed", `{"shared":true,"monitor":{"intervalSeconds":5,"trackHistory":true},"deadLetterQueue":"hidden-sink","onExpire":{"time_limit":{"queue":"hidden-sink"}}}`)
	s.Admin(t, "PUT queues/z-hidden", "")
	s.Admin(t, "PUT topics/news", `{"shared":true}`)
	s.Admin(t, "PUT topics/news/subscriptions/hidden-sink", "")
	deadLetter(t, s, "hidden-source")
	deadLetter(t, s, "routed")
	token := s.NewKey(t, "away", wire.KeyRequest{Role: wire.RoleAdmin}).Token
	outside := func(line, body string) servertest.Answer {
		answer := s.Send(t, token, line, body)
		require.NotContains(t, answer.Body, "hidden", line)
		return answer
	}

	require.Equal(t, 200, outside("GET queues/routed", "").Status)
	require.Zero(t, servertest.Decode[wire.Status](t, outside("GET queues/routed/status", "")).Dead)
	require.NoError(t, s.Tick(t.Context()))
	require.Contains(t, s.Admin(t, "GET queues/routed/samples", "").Body, `"dead":1`)
	require.Contains(t, outside("GET queues/routed/samples", "").Body, `"dead":0`)
	require.NotContains(t, outside("GET queues/routed/history", "").Body, `"dead":1`)
	require.NotNil(t, servertest.Decode[wire.LeaseResult](t, outside("POST queues/open/leases", "")).Messages[0].Dead)
	outside("POST topics/news/messages", oneMessage).Refused(t, problem.QueueFull)
	require.JSONEq(t, `{"items":[]}`, outside("GET topics/news/subscriptions", "").Body)
	require.Equal(t, outside("GET /v1/projects/void/queues", "").Body, outside("GET queues?prefix=hid", "").Body)
	require.Len(t, servertest.Decode[wire.List[wire.Listed]](t, outside("GET queues?names=open,hidden-sink", "")).Items, 1)

	for path, want := range map[string][]string{"queues": {"open", "routed"}, "/v1/shared": {"open", "routed", "news"}} {
		cursor := ""
		for _, name := range want {
			answer := outside("GET "+path+"?limit=1&cursor="+url.QueryEscape(cursor), "")
			require.Empty(t, answer.Header.Get(wire.HeaderUsage))
			page := servertest.Decode[wire.List[wire.Listed]](t, answer)
			require.Equal(t, name, page.Items[0].Name)
			cursor = page.Cursor
		}
		require.Empty(t, cursor)
	}
}

func TestATopicsOwnerDoesNotSeeOtherProjectsSubscribers(t *testing.T) {
	s := servertest.Start(t, server.Options{})
	away := s.NewKey(t, "away", wire.KeyRequest{Role: wire.RoleAdmin}).Token
	owner := s.NewKey(t, wire.DefaultProject, wire.KeyRequest{Role: wire.RoleAdmin}).Token
	s.Admin(t, "PUT topics/news", `{"shared":true}`)
	s.Admin(t, "PUT /v1/projects/away/queues/hidden", `{"capacity":1}`)
	require.Equal(t, 201, s.Send(t, away, "PUT topics/news/subscriptions/hidden", "").Status)
	s.Admin(t, "POST topics/news/messages", oneMessage)

	require.Contains(t, s.Send(t, away, "GET topics/news/subscriptions", "").Body, `"pending":1`)
	require.JSONEq(t, `{"items":[]}`, s.Send(t, owner, "GET topics/news/subscriptions", "").Body)
	require.NotContains(t, s.Send(t, owner, "POST topics/news/messages", oneMessage).Refused(t, problem.QueueFull).Detail, "hidden")
	require.NotContains(t, s.Send(t, owner, "DELETE topics/news", "").Refused(t, problem.NotEmpty).Detail, "hidden")
	require.NotContains(t, s.Send(t, owner, "GET audit", "").Body, "hidden")
	s.Send(t, owner, "DELETE topics/news/subscriptions/hidden?queueProject=away", "").Refused(t, problem.Forbidden)
}

func TestAnOutsiderCreatesNoQueueAndSpendsNoBacklogOfTheOwner(t *testing.T) {
	s := start(t, server.Options{})
	s.Admin(t, "PATCH /v1/projects/default", `{"autoCreate":true}`)
	s.Admin(t, "PATCH queues/q", `{"shared":true,"maxBacklog":1}`)
	s.Admin(t, "POST queues/q/messages", `{"messages":[{"body":1},{"body":2}]}`)
	token := s.NewKey(t, "away", wire.KeyRequest{Role: wire.RoleAdmin}).Token
	s.Send(t, token, "POST queues/new/messages", oneMessage).Refused(t, problem.QueueNotFound)
	require.Len(t, servertest.Decode[wire.LeaseResult](t, s.Send(t, token, "POST queues/q/leases", `{"consumer":"w"}`)).Messages, 1)
	require.Len(t, lease(t, s, "q", `{"consumer":"w"}`), 1)
}

func TestProjectsHaveTheirOwnIdempotencyKeys(t *testing.T) {
	s := start(t, server.Options{})
	s.Admin(t, "PATCH queues/q", `{"shared":true}`)
	away := s.NewKey(t, "away", wire.KeyRequest{Role: wire.RolePublisher}).Token
	for _, token := range []string{s.AdminKey, away, away} {
		require.Equal(t, 200, s.Send(t, token, "POST queues/q/messages", oneMessage, wire.HeaderIdempotencyKey, "order-1").Status)
	}
	require.Len(t, lease(t, s, "q", `{"max":10}`), 2)
}
