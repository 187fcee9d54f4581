package e2etest

import (
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

// schedules starts all that needs a scheduled function at once, so that a real deployment is waited for once.
func schedules(s session) {
	watched := s.queue("watched", client.Patch{"encrypted": true, "monitor": client.Patch{
		"intervalSeconds": 5, "backlog": client.Patch{"alert": 2}, "trackHistory": true, "cloudWatchAlarms": false,
	}})
	s.publish(watched.Destination, numbered(1, 2, 3)...)

	abandoned := s.queue("abandoned", client.Patch{"encrypted": true, "maxDeliveries": 1, "leaseSeconds": 1})
	s.publish(abandoned.Destination, numbered(1)...)
	s.lease(abandoned, plain, numbered(1)...)

	s.await("retention dead-letters a lapsed lease that nobody polls for", func() bool { return s.status(abandoned).Dead == 1 })
	var alerts []wire.Alert
	s.await("the monitor raises an alert", func() bool {
		var err error
		alerts, err = client.Collect(s.admin.Alerts(s.ctx, wire.AlertQuery{Queue: watched.Name()}))
		require.NoError(s, err)
		return len(alerts) > 0
	})
	require.Len(s, alerts, 1)
	require.Equal(s, wire.CauseBacklog, alerts[0].Cause)
	s.await("the monitor keeps a sample", func() bool {
		samples, err := client.Collect(watched.Samples(s.ctx, 1))
		require.NoError(s, err)
		return len(samples) > 0
	})
}
