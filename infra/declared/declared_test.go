package declared_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/infra/declared"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/server/servertest"
	"github.com/sluice/sluice/shared/wire"
)

func parse(t *testing.T, text string) (destinations declared.Destinations) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &destinations))
	require.NoError(t, destinations.Check())
	return destinations
}

func connect(t *testing.T) *client.Client {
	t.Helper()
	local := servertest.Start(t, server.Options{})
	c, err := client.New(client.Config{URL: local.URL, Key: local.AdminKey})
	require.NoError(t, err)
	return c
}

func TestAnUpdateUndoesOnlyWhatIsNoLongerDeclared(t *testing.T) {
	ctx, c := t.Context(), connect(t)
	first := parse(t, `{
		"queues": {
			"a": {"leaseSeconds": 5, "deadLetterQueue": "b", "monitor": {"intervalSeconds": 60, "backlog": {"warn": 5, "alert": 9}}},
			"b": {"deadLetterQueue": "c"}, "c": {}},
		"topics": {"t": {"subscribers": {"a": "body.x", "b": ""}}, "u": {"subscribers": {"c": ""}}}}`)
	require.NoError(t, first.Apply(ctx, c, declared.Destinations{}))
	_, err := c.Queue("a").Edit(ctx, client.Patch{"team": "by hand"})
	require.NoError(t, err)

	second := parse(t, `{
		"queues": {"a": {"monitor": {"intervalSeconds": 60, "backlog": {"alert": 9}}}},
		"topics": {"t": {"subscribers": {"a": ""}}}}`)
	for range 2 { // CloudFormation may send it twice.
		require.NoError(t, second.Apply(ctx, c, first))
	}
	a, err := c.Queue("a").Get(ctx)
	require.NoError(t, err)
	require.Equal(t, 70, a.LeaseSeconds)
	require.Equal(t, "by hand", a.Team)
	require.Equal(t, &wire.Threshold{Alert: 9}, a.Monitor.Backlog)
	subscriptions, err := client.Collect(c.Topic("t").Subscriptions(ctx))
	require.NoError(t, err)
	require.Len(t, subscriptions, 1)
	require.Empty(t, subscriptions[0].Filter)
	_, err = c.Topic("u").Subscription(ctx, "c")
	require.NoError(t, err, "destinations that are no longer declared stay as they are")
}

func TestARefusalNamesTheDestinationAndTheSetting(t *testing.T) {
	err := parse(t, `{"queues": {"a": {"deadLetterQueue": "b"}, "b": {"deadLetterQueue": "a"}}}`).Apply(t.Context(), connect(t), declared.Destinations{})
	require.Regexp(t, "^queue [ab]: deadLetterQueue", err)
}

func TestWhatNoDeploymentCouldTakeIsRefusedBeforehand(t *testing.T) {
	for text, want := range map[string]string{
		`{"queues": {"slow": {"leaseSeconds": 99999}}}`:             "queue slow: leaseSeconds",
		`{"queues": {"q": {"priority": "body."}}}`:                  "queue q: priority",
		`{"queues": {"q": {"monitor": {"backlog": {"alert": 1}}}}}`: "queue q: monitor.intervalSeconds",
		`{"topics": {"t": {"settings": {"ordered": true}}}}`:        "topic t: ordered",
		`{"topics": {"t": {"subscribers": {"q": "body.a ="}}}}`:     "topic t: subscriber q: filter",
	} {
		var destinations declared.Destinations
		require.NoError(t, json.Unmarshal([]byte(text), &destinations))
		require.ErrorContains(t, destinations.Check(), want)
	}
}
