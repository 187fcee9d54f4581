package monitor_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/queue"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/server/servertest"
	"github.com/sluice/sluice/shared/wire"
)

func TestRulesAndTheListFilterAlike(t *testing.T) {
	f := newFixture(t, server.Options{})
	byName, byTeam, byLevel := f.hook("name", `"queues":"orders.*",`), f.hook("team", `"team":"mail",`), f.hook("level", `"levels":["alert"],`)
	f.put("queues/orders.eu", backlogOf10)
	f.put("queues/emails", `{"team":"mail",`+backlogOf10[1:])
	f.publish("orders.eu", 10)
	f.publish("emails", 20)
	f.after(0)
	f.consume("emails", 20)
	f.after(time.Minute)
	require.Equal(t, []string{"warning", "alert ok", "alert"}, []string{byName.levels(), byTeam.levels(), byLevel.levels()})

	for want, query := range map[string]wire.AlertQuery{
		"warning": {Queue: "orders.*"}, "ok alert": {Team: "mail", Paging: wire.Paging{Limit: 1}}, "alert": {Level: wire.LevelAlert},
	} {
		listed, err := client.Collect(f.client.Alerts(t.Context(), query))
		require.NoError(t, err)
		require.Equal(t, want, levels(listed))
	}
	f.Send(t, f.AdminKey, "GET alerts?level=loud", "").Refused(t, problem.InvalidRequest)
	f.Send(t, f.AdminKey, "GET alerts?cursor=x", "").Refused(t, problem.InvalidCursor)
}

func TestAFailedSendShowsAndIsRetriedWithoutRepeatingTheOthers(t *testing.T) {
	f := newFixture(t, server.Options{})
	down, up := f.hook("down", ""), f.hook("up", "")
	down.refusing.Store(true)
	f.put("queues/q", backlogOf10)
	f.publish("q", 10)
	f.after(0)
	require.Equal(t, wire.Notification{
		Rule: "down", State: wire.SendFailed, Attempts: 1, Error: "the webhook answered 502 Bad Gateway", RetryAt: start.Add(5 * time.Second),
	}, f.alerts()[0].Notifications[0])

	down.refusing.Store(false)
	f.after(time.Minute)
	f.after(time.Minute)
	require.Equal(t, wire.Notification{Rule: "down", State: wire.SendDone, Attempts: 2}, f.alerts()[0].Notifications[0])
	require.Equal(t, []string{"warning", "warning"}, []string{down.levels(), up.levels()})
}

func TestRetriesEndAfterADay(t *testing.T) {
	f := newFixture(t, server.Options{})
	f.hook("down", "").refusing.Store(true)
	f.put("queues/q", backlogOf10)
	f.publish("q", 10)
	for range 30 {
		f.after(time.Hour)
	}
	require.Equal(t, wire.Notification{Rule: "down", State: wire.SendFailed, Attempts: 25, Error: "the webhook answered 502 Bad Gateway"},
		f.alerts()[0].Notifications[0])
}

func TestASecretIsShownOnceAndRulesGoWithTheirProject(t *testing.T) {
	f := newFixture(t, server.Options{})
	const project, rule = "/v1/projects/p", "/v1/projects/p/notifications/r"
	f.put(project, `{}`)
	created := servertest.Decode[wire.NotificationRule](t, f.Admin(t, "PUT "+rule, `{"webhook":"https://hooks.example/path-token","team":"a"}`))
	require.Contains(t, created.Secret, "whsec_")
	edited := servertest.Decode[wire.NotificationRule](t, f.Admin(t, "PUT "+rule, `{"team":null,"queues":"x*"}`))
	require.Equal(t, wire.NotificationRule{
		Name: "r", CreatedAt: start, NotificationSettings: wire.NotificationSettings{Queues: "x*", Webhook: created.Webhook},
	}, edited)
	require.NotContains(t, f.Admin(t, "GET "+project+"/audit", "").Body, "path-token")
	for body, field := range map[string]string{
		`{"snsTopic":"arn:aws:sns:us-east-1:123456789012:t"}`:                     "webhook",
		`{"webhook":null,"snsTopic":"arn:aws:sns:us-east-1:123456789012:t.fifo"}`: "snsTopic",
		`{"webhook":"ftp://hooks.example"}`:                                       "webhook",
		`{"levels":["loud"]}`:                                                     "levels[0]",
		`{"queue":"x"}`:                                                           "queue",
	} {
		require.Equal(t, field, f.Send(t, f.AdminKey, "PUT "+rule, body).Refused(t, problem.InvalidRequest).Field)
	}
	f.Admin(t, "DELETE "+project, "")
	f.put(project, `{}`)
	f.Send(t, f.AdminKey, "GET "+rule, "").Refused(t, problem.NotFound)
}

func TestExpiredMessagesRaiseAnAlertAtMostOnceAMinute(t *testing.T) {
	f := newFixture(t, server.Options{})
	hook := f.hook("all", "")
	f.put("queues/q", `{"onExpire":{"forced_expire":{"discard":true,"alert":true}}}`)
	f.publish("q", 3)
	for range 3 {
		leased, err := f.client.Queue("q").Lease(t.Context(), wire.LeaseRequest{})
		require.NoError(t, err)
		_, err = f.client.Queue("q").Ack(t.Context(), wire.AckRequest{Receipts: client.Receipts(leased.Messages), Outcome: wire.OutcomeExpire})
		require.NoError(t, err)
	}
	f.after(time.Minute)
	require.Equal(t, "alert", hook.levels())
	require.Contains(t, f.alerts()[0].Text, "1 message expired with reason forced_expire")

	repeated := queue.Expired{ID: "move", Queue: wire.Destination{Project: "default", Name: "q"}, Reason: wire.ForcedExpire, Count: 2}
	for range 2 {
		require.NoError(t, f.Alerts.Expired(t.Context(), repeated))
		f.now.Advance(2 * time.Minute)
	}
	require.Len(t, f.alerts(), 2)
}
