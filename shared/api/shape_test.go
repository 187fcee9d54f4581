package api_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/server"
)

func TestAnswersKeepTheirFieldsWhenEmpty(t *testing.T) {
	s := start(t, server.Options{})
	require.JSONEq(t, `{
		"waiting": 0, "inFlight": 0, "delayed": 0, "pending": 0, "dead": 0, "exact": true, "published": 0, "consumed": 0,
		"oldestWaitingSeconds": 0, "publishRate": 0, "consumeRate": 0, "lastPublishedAt": null, "lastLeasedAt": null,
		"lastConsumedAt": null, "lastMessageId": null, "monitor": null, "purge": null
	}`, s.Admin(t, "GET queues/q/status", "").Body)

	s.Admin(t, "POST queues/q/messages", `{"messages":[{"body":1}]}`)
	require.Contains(t, s.Admin(t, "POST queues/q/leases", "").Body, `"attributes":{},"key":""`)
}
