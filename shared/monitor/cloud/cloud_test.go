package cloud_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/app"
	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/monitor"
	"github.com/sluice/sluice/shared/monitor/cloud"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/server/servertest"
	"github.com/sluice/sluice/shared/wire"
)

const alarmTopic = "arn:aws:sns:us-east-1:123456789012:sluice-alarms"

var start = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

type deployment struct {
	*servertest.Server
	aws *fakeAWS
	now *clock.Fake
	env app.Env
}

func deploy(t *testing.T) deployment {
	t.Setenv(cloud.EnvDeployment, "prod")
	t.Setenv(cloud.EnvAlarmTopic, alarmTopic)
	d := deployment{aws: newFakeAWS(t), now: clock.NewFake(start)}
	d.Server = servertest.Start(t, server.Options{Clock: d.now})
	d.env = app.Env{Services: d.Services, AWS: d.aws.config}
	d.Admin(t, "PUT notifications/pager", `{"snsTopic":"arn:aws:sns:eu-west-1:123456789012:pager"}`)
	return d
}

func (d deployment) monitorFunction() lambda.Handler {
	run, _ := cloud.MonitorFunction(d.env)
	return lambda.NewHandler(run)
}

func sample(t *testing.T, name string) string {
	event, err := os.ReadFile("../../../events/" + name + ".json")
	require.NoError(t, err)
	return string(event)
}

func invoke(t *testing.T, function lambda.Handler, event string) {
	t.Helper()
	_, err := function.Invoke(t.Context(), []byte(event))
	require.NoError(t, err)
}

func TestTheMonitorFunctionSendsMetricsAndKeepsAlarmsInStep(t *testing.T) {
	d := deploy(t)
	function := d.monitorFunction()
	run := func() []string {
		d.now.Advance(time.Minute)
		invoke(t, function, sample(t, "monitor"))
		return slices.Sorted(maps.Keys(d.aws.alarms))
	}
	d.Admin(t, "PUT queues/unmonitored", `{}`)
	d.Admin(t, "PUT queues/q", `{"monitor":{"intervalSeconds":90,"backlog":{"warn":1,"alert":5},"idleSeconds":{"alert":600}}}`)
	d.Admin(t, "POST queues/q/messages", `{"messages":[{"body":1},{"body":2}]}`)

	const prefix, q = "sluice/prod/default/queue/q/", " Deployment=prod Project=default Queue=q"
	require.Equal(t, []string{prefix + "Backlog/alert", prefix + "Backlog/warning", prefix + "IdleSeconds/alert"}, run())
	require.Equal(t, map[string]float64{
		"Sluice/MonitorHeartbeat Deployment=prod": 1, "Sluice/Level" + q: 1, "Sluice/Backlog" + q: 2, "Sluice/InFlight" + q: 0,
		"Sluice/OldestAgeSeconds" + q: 60, "Sluice/IdleSeconds" + q: 60, "Sluice/DeadLetters" + q: 0,
	}, d.aws.metrics)
	for _, alarm := range d.aws.alarms {
		require.Contains(t, d.aws.metrics, d.aws.series(alarm["Namespace"], alarm))
	}
	require.Len(t, d.aws.published, 1)
	require.Equal(t, "Sluice WARNING: q", d.aws.published[0].Get("Subject"))
	require.Contains(t, d.aws.published[0].Get("Message"), "The backlog is 2 messages")

	run()
	require.Equal(t, map[string]int{"PutMetricData": 2, "DescribeAlarms": 1, "PutMetricAlarm": 3}, d.aws.calls)

	d.Admin(t, "PUT queues/q", `{"monitor":{"backlog":{"warn":null,"alert":7},"idleSeconds":null}}`)
	require.Equal(t, []string{prefix + "Backlog/alert"}, run())
	require.Equal(t, 7.0, number(d.aws.alarms[prefix+"Backlog/alert"]["Threshold"]))
	d.Admin(t, "PUT queues/q", `{"monitor":{"cloudWatchAlarms":false}}`)
	require.Empty(t, run())
	d.Admin(t, "PUT queues/q", `{"monitor":{"cloudWatchAlarms":null}}`)
	require.Len(t, run(), 1)

	d.Admin(t, "DELETE queues/q?force=true", "")
	function = d.monitorFunction()
	require.Empty(t, run())
}

func TestManyLongNamesStayWithinTheLimits(t *testing.T) {
	fake, now, longest := newFakeAWS(t), clock.NewFake(start), strings.Repeat("n", wire.MaxNameLength)
	var destinations []wire.Destination
	var polls []monitor.Poll
	for i := range 250 {
		destination := wire.Destination{Project: longest, Kind: wire.Queue, Name: fmt.Sprint(longest[3:], i)}
		destination.Monitor = &wire.Monitor{IntervalSeconds: 5 + 1000*i, Backlog: &wire.Threshold{Alert: 1}}
		destinations, polls = append(destinations, destination), append(polls, monitor.Poll{Destination: destination, Sample: wire.Sample{At: start}})
	}
	name := strings.Repeat("d", 127)
	mirror := cloud.NewMirror(fake.config, now, name+"d")
	require.NoError(t, mirror.Export(t.Context(), polls, false))
	require.Len(t, fake.metrics, 250*5)
	require.Equal(t, 2, fake.calls["PutMetricData"])

	fake.putQuota = 100
	require.NoError(t, mirror.Follow(t.Context(), destinations))
	fake.putQuota = 150
	require.NoError(t, mirror.Follow(t.Context(), destinations))
	require.Len(t, fake.alarms, 250)

	require.NoError(t, cloud.NewMirror(fake.config, now, name).Follow(t.Context(), nil))
	require.Len(t, fake.alarms, 250, "another deployment's alarms were deleted")
	require.NoError(t, cloud.NewMirror(fake.config, now, name+"d").RemoveAlarms(t.Context()))
	require.Empty(t, fake.alarms)
}

func TestAnAlarmInACompositeOneHoldsUpNoOther(t *testing.T) {
	fake, now := newFakeAWS(t), clock.NewFake(start)
	var destinations []wire.Destination
	for i := range 9 {
		destination := wire.Destination{Project: "p", Kind: wire.Queue, Name: fmt.Sprint("q", i)}
		destination.Monitor = &wire.Monitor{IntervalSeconds: 60, Backlog: &wire.Threshold{Alert: 1}}
		destinations = append(destinations, destination)
	}
	mirror := cloud.NewMirror(fake.config, now, "prod")
	require.NoError(t, mirror.Follow(t.Context(), destinations))

	fake.inComposite = "sluice/prod/p/queue/q3/Backlog/alert"
	require.ErrorContains(t, mirror.Follow(t.Context(), nil), fake.inComposite)
	require.Equal(t, []string{fake.inComposite}, slices.Collect(maps.Keys(fake.alarms)))
	now.Advance(time.Minute)
	require.NoError(t, mirror.Follow(t.Context(), nil), "every run would fail")

	fake.inComposite = ""
	now.Advance(15 * time.Minute)
	require.NoError(t, mirror.Follow(t.Context(), nil))
	require.Empty(t, fake.alarms)
}

func TestAnAlarmGivesOneAlertAndOneNoticeInWhateverFormItComes(t *testing.T) {
	d := deploy(t)
	d.Admin(t, "PUT notifications/same-topic", `{"snsTopic":"`+alarmTopic+`"}`)
	function := lambda.NewHandler(cloud.AlarmFunction(d.env))
	for _, form := range []string{"alarm", "alarm-sns", "alarm-direct"} {
		var event cloud.AlarmEvent
		require.NoError(t, wire.Unmarshal([]byte(sample(t, form)), &event))
		alerts, err := event.Alerts()
		require.NoError(t, err)
		require.Len(t, alerts, 1, form)
		invoke(t, function, sample(t, form))
	}
	require.Len(t, d.aws.published, 1)

	later := strings.ReplaceAll(sample(t, "alarm"), "12:00:00", "12:09:00")
	invoke(t, function, strings.ReplaceAll(later, "Sluice-MonitorSilent", "sluice/prod/default/queue/q/Backlog/alert"))
	invoke(t, function, strings.NewReplacer(`"ALARM"`, `"OK"`, `"OK"`, `"INSUFFICIENT_DATA"`).Replace(later))
	invoke(t, function, fmt.Sprintf(`{"Records":[{"Sns":{"Message":%q}}]}`, d.aws.published[0].Get("Message")))
	invoke(t, function, strings.NewReplacer(`"ALARM"`, `"OK"`, `"OK"`, `"ALARM"`).Replace(later))

	alerts := servertest.Decode[wire.List[wire.Alert]](t, d.Admin(t, "GET alerts", "")).Items
	require.Len(t, alerts, 2)
	require.Equal(t, "Recovered. Alarm Sluice-MonitorSilent is now OK.", alerts[0].Text)
	require.Equal(t, "Alarm Sluice-MonitorSilent: The monitor function has stopped running.", alerts[1].Text)
	require.Len(t, d.aws.published, 2)
}
