package monitor_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

func TestRatesAndActivityOfAnUnmonitoredQueue(t *testing.T) {
	f := newFixture(t, server.Options{})
	f.put("queues/q", `{}`)
	for range 24 {
		f.after(5 * time.Minute)
	}
	for range 15 {
		f.publish("q", 120)
		f.consume("q", 60)
		f.after(time.Minute)
	}
	status := f.status("queues/q")
	require.InDelta(t, 2, status.PublishRate, 0.001)
	require.InDelta(t, 1, status.ConsumeRate, 0.001)

	for range 10 {
		f.after(time.Minute)
	}
	require.Zero(t, f.status("queues/q").PublishRate)
	activity, err := f.client.Queue("q").Activity(t.Context())
	require.NoError(t, err)
	require.Equal(t, []int64{0, 300, 300, 300, 0, 0, 0}, activity.Consumed[wire.ActivitySteps-7:])
	require.EqualValues(t, 900, activity.Total)
}

func TestRatesAreNotInflatedWhileTheMonitorIsDown(t *testing.T) {
	f := newFixture(t, server.Options{})
	f.put("queues/q", `{}`)
	f.after(0)
	f.now.Advance(1000 * time.Second)
	f.publish("q", 1000)
	require.InDelta(t, 1, f.status("queues/q").PublishRate, 0.001)
}

func TestOverviewIsWorstFirstWithChildrenFolded(t *testing.T) {
	f := newFixture(t, server.Options{})
	f.put("queues/a", `{"team":"Payments"}`)
	f.put("topics/b", `{"shared":true}`)
	f.put("queues/warned", backlogOf10)
	f.put("queues/z", `{"children":2,`+backlogOf10[1:])
	f.publish("warned", 10)
	f.publish("z01", 1)
	f.publish("z02", 20)
	f.after(0)
	names := func(c *client.Client, query wire.OverviewQuery) (listed []string) {
		for {
			page, err := c.Overview(t.Context(), query)
			require.NoError(t, err)
			for _, item := range page.Items {
				listed = append(listed, fmt.Sprint(item.Destination.Name, ":", item.Status.Pending, ":", len(item.Children)))
			}
			if query.Cursor = page.Cursor; page.Cursor == "" {
				return listed
			}
		}
	}
	require.Equal(t, []string{"z:21:3", "warned:10:0", "a:0:0", "b:0:0"}, names(f.client, wire.OverviewQuery{Limit: 3}))
	require.Equal(t, "a:0:0", names(f.client, wire.OverviewQuery{Search: "payM"})[0])
	require.Equal(t, []string{"warned:10:0", "warned.dead:0:0"}, names(f.client, wire.OverviewQuery{Search: "warned"}))
	require.Equal(t, []string{"b:0:0"}, names(f.client, wire.OverviewQuery{Scope: "shared"}))

	limited := f.clientFor(f.NewKey(t, "default", wire.KeyRequest{Role: wire.RoleViewer, Queues: "z01"}).Token)
	require.Equal(t, []string{"z01:1:0"}, names(limited, wire.OverviewQuery{}))
	seen, err := client.Collect(limited.Alerts(t.Context(), wire.AlertQuery{}))
	require.NoError(t, err)
	require.Empty(t, seen)
}

func TestARecentOverviewOfALargeProjectReadsOnlyItsPage(t *testing.T) {
	f := newFixture(t, server.Options{})
	f.manyQueues(200, backlogOf10)
	read := func(recent bool) (wire.Overview, float64) {
		ctx, meter := table.WithMeter(t.Context())
		overview, err := f.monitor.Overview(ctx, "default", wire.OverviewQuery{Limit: 1, Recent: recent}, func(wire.Destination) bool { return true })
		require.NoError(t, err)
		return overview, meter.Usage().ReadUnits
	}
	read(false)
	f.publish("q00000", 1)
	f.put("queues/new", `{}`)
	overview, units := read(true)
	require.Less(t, units, 10.0)
	require.Equal(t, 200, overview.Total)
	require.EqualValues(t, 2, overview.Items[0].Status.Pending)

	overview, _ = read(false)
	require.Equal(t, 201, overview.Total)
	f.put("queues/newer", `{}`)
	f.now.Advance(time.Minute)
	overview, _ = read(true)
	require.Equal(t, 202, overview.Total)
}

func TestFortyDaysLeaveThirtyFive(t *testing.T) {
	f := newFixture(t, server.Options{})
	f.put("queues/q", `{"monitor":{"intervalSeconds":3600,"backlog":{"alert":1},"trackHistory":true}}`)
	for hour := 1; hour <= 40*24; hour++ {
		switch hour % 24 {
		case 6:
			f.publish("q", 1)
		case 7:
			f.consume("q", 1)
		}
		f.now.Advance(time.Hour)
		require.NoError(t, f.Tick(t.Context()))
	}
	// A server that would show a year tells what is stored from what is only hidden.
	stored := func() (samples []wire.Sample, alerts []wire.Alert) {
		patient := newFixture(t, server.Options{Table: f.faults.Table, RetentionDays: 365})
		patient.now.Advance(40 * day)
		samples, err := client.Collect(patient.client.Queue("q").Samples(t.Context(), 365))
		require.NoError(t, err)
		return samples, patient.alerts()
	}
	samples, alerts := stored()
	require.Len(t, samples, 35*24+1)
	require.Equal(t, start.Add(5*day), samples[len(samples)-1].At)
	require.Len(t, alerts, 35*2)

	var exported strings.Builder
	require.NoError(t, f.client.Queue("q").ExportSamples(t.Context(), 3, &exported))
	require.Equal(t, 1+3*24+1, strings.Count(exported.String(), "\n"))

	shorter := newFixture(t, server.Options{Table: f.faults.Table, RetentionDays: 2})
	shorter.now.Advance(40 * day)
	require.NoError(t, shorter.Tick(t.Context()))
	samples, alerts = stored()
	require.Len(t, samples, 2*24+1)
	require.Len(t, alerts, 2*2)
	rows, err := f.Table.Query(t.Context(), table.Prefix(f.annex("q"), "history#rollup#"))
	require.NoError(t, err)
	require.Len(t, rows.Rows, 2*24)
}

func TestNothingButAlertsOutlivesAQueue(t *testing.T) {
	f := newFixture(t, server.Options{})
	f.put("queues/q", `{"monitor":{"intervalSeconds":60,"backlog":{"alert":1},"trackHistory":true}}`)
	f.publish("q", 1)
	f.after(0)
	f.after(time.Hour)
	annex := f.annex("q")
	f.Admin(t, "DELETE queues/q?force=true", "")
	for range 3 {
		f.now.Advance(time.Hour)
		require.NoError(t, f.Tick(t.Context()))
	}
	rows, err := f.Table.Query(t.Context(), table.Span{Partition: annex})
	require.NoError(t, err)
	require.Empty(t, rows.Rows)
	require.Equal(t, "alert", levels(f.alerts()))
	f.Send(t, f.AdminKey, "GET queues/q/history", "").Refused(t, problem.QueueNotFound)
}
