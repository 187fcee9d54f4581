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
	err := parse(t, `{"queues": {"fine": {}, "slow": {"leaseSeconds": 99999}}}`).Apply(t.Context(), connect(t), declared.Destinations{})
	require.ErrorContains(t, err, "queue slow: leaseSeconds")
}
