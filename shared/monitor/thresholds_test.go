package monitor_test

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/crypt"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/tabletest"
	"github.com/sluice/sluice/shared/wire"
)

// switchedKey is a cipher whose key can be disabled.
type switchedKey struct {
	*crypt.Cipher
	disabled atomic.Bool
}

func newSwitchedKey(t *testing.T) *switchedKey {
	file := crypt.KeyFile(filepath.Join(t.TempDir(), "key"))
	require.NoError(t, file.Create())
	return &switchedKey{Cipher: crypt.New(file, clock.System{})}
}

func (k *switchedKey) Open(ctx context.Context, binding string, sealed []byte) ([]byte, error) {
	if k.disabled.Load() {
		return nil, problem.New(problem.KeyUnavailable, "the key is disabled")
	}
	return k.Cipher.Open(ctx, binding, sealed)
}

func TestEachThresholdGoesToWarningAlertAndBack(t *testing.T) {
	wait := func(*fixture, *switchedKey) {}
	drain := func(count int) func(*fixture, *switchedKey) {
		return func(f *fixture, _ *switchedKey) { f.consume("q", count) }
	}
	add := func(f *fixture, _ *switchedKey) { f.publish("q", 60) }
	for _, c := range []struct {
		cause     wire.Cause
		threshold string
		// Each step is followed by a minute and a poll.
		steps     [4]func(*fixture, *switchedKey)
		alertText string
	}{
		{wire.CauseBacklog, `"backlog":{"warn":100,"alert":150}`, [4]func(*fixture, *switchedKey){add, add, add, drain(180)},
			"The backlog is 180 messages; the alert threshold is 150."},
		{wire.CauseAge, `"ageSeconds":{"warn":100,"alert":150}`, [4]func(*fixture, *switchedKey){add, drain(1), drain(1), drain(58)},
			"The age of the oldest waiting message is 180 s; the alert threshold is 150 s."},
		{wire.CauseIdle, `"idleSeconds":{"warn":100,"alert":150}`, [4]func(*fixture, *switchedKey){add, wait, wait, drain(1)},
			"Messages have waited 180 s with consumers idle; the alert threshold is 150 s."},
		{wire.CauseConnection, `"connectionSeconds":{"warn":50,"alert":100}`, [4]func(*fixture, *switchedKey){
			func(f *fixture, key *switchedKey) { add(f, key); key.disabled.Store(true) }, wait, wait,
			func(_ *fixture, key *switchedKey) { key.disabled.Store(false) },
		}, "The queue has been unreadable for 120 s (the key is disabled); the alert threshold is 100 s."},
	} {
		t.Run(string(c.cause), func(t *testing.T) {
			tabletest.Each(t, func(t *testing.T, tbl table.Table) {
				key := newSwitchedKey(t)
				f := newFixture(t, server.Options{Table: tbl, Cipher: key})
				hook := f.hook("all", "")
				f.put("queues/q", `{"team":"pay","encrypted":true,"monitor":{"intervalSeconds":60,`+c.threshold+`}}`)
				f.after(0)
				for i, want := range []wire.Level{wire.LevelOK, wire.LevelWarning, wire.LevelAlert, wire.LevelOK} {
					c.steps[i](f, key)
					f.after(time.Minute)
					f.after(0)
					require.Equal(t, want, f.status("queues/q").Monitor.Level, "step %d", i)
				}
				alerts := f.alerts()
				require.Equal(t, "warning alert ok", levels(alerts))
				require.Equal(t, "warning alert ok", hook.levels())
				require.Equal(t, 3, f.log.alertLines())
				require.Equal(t, wire.Alert{
					ID: alerts[1].ID, Project: "default", Queue: "q", Kind: wire.Queue, Team: "pay", At: start.Add(3 * time.Minute),
					Level: wire.LevelAlert, Previous: wire.LevelWarning, Cause: c.cause, Text: c.alertText,
					Notifications: []wire.Notification{{Rule: "all", State: wire.SendDone, Attempts: 1}},
				}, alerts[1])
			})
		})
	}
}

const backlogOf10 = `{"monitor":{"intervalSeconds":60,"backlog":{"warn":10,"alert":20}}}`

func TestPassingBothLevelsAtOnceRaisesOneAlertHoweverManyRuns(t *testing.T) {
	f := newFixture(t, server.Options{})
	hook := f.hook("all", "")
	f.put("queues/q", backlogOf10)
	f.publish("q", 25)
	// With its claim refused, each run goes ahead, so the state's own write has to decide.
	f.faults.set(func(write bool, partition string) error {
		if write && partition == "monitor" {
			return table.ErrThrottled
		}
		return nil
	})
	var runs sync.WaitGroup
	for range 8 {
		runs.Go(func() {
			_, err := f.instance().Run(t.Context())
			assert.ErrorIs(t, err, table.ErrThrottled)
		})
	}
	runs.Wait()
	require.Equal(t, "alert", levels(f.alerts()))
	require.Equal(t, "alert", hook.levels())
	require.Equal(t, 1, f.log.alertLines())
}

func TestAHoveringFigureDoesNotFlood(t *testing.T) {
	for swing, want := range map[int]string{1: "warning", 10: "warning ok warning"} {
		t.Run(fmt.Sprint("by ", swing), func(t *testing.T) {
			f := newFixture(t, server.Options{})
			f.put("queues/q", backlogOf10)
			f.publish("q", 10)
			for range 30 {
				f.after(time.Minute)
				f.consume("q", swing)
				f.after(time.Minute)
				f.publish("q", swing)
			}
			require.Equal(t, want, levels(f.alerts()))
			require.Contains(t, f.status("queues/q").Monitor.Text, "stands until")

			f.consume("q", swing)
			for range 11 {
				f.after(time.Minute)
			}
			require.Equal(t, want+" ok", levels(f.alerts()))
		})
	}
}

func TestEditingOrRemovingAMonitorEndsItsAlert(t *testing.T) {
	f := newFixture(t, server.Options{})
	f.put("queues/q", `{"monitor":{"intervalSeconds":3600,"backlog":{"alert":20}}}`)
	f.publish("q", 20)
	f.after(time.Minute)
	f.put("queues/q", `{"monitor":{"backlog":{"warn":5,"alert":21}}}`)
	f.after(time.Minute)
	f.put("queues/q", `{"monitor":null}`)
	require.Nil(t, f.status("queues/q").Monitor)
	f.after(5 * time.Minute)
	f.after(5 * time.Minute)
	require.Equal(t, "alert warning ok", levels(f.alerts()))
}

func TestAnOutageOfTheWholeTableIsRecordedOnceItEnds(t *testing.T) {
	f := newFixture(t, server.Options{})
	f.put("queues/q", `{"monitor":{"intervalSeconds":60,"connectionSeconds":{"warn":60,"alert":120}}}`)
	f.after(0)
	f.faults.set(func(bool, string) error { return table.ErrThrottled })
	for range 3 {
		f.now.Advance(time.Minute)
		_, err := f.monitor.Run(t.Context())
		require.ErrorIs(t, err, table.ErrThrottled)
	}
	f.faults.set(nil)
	f.after(time.Minute)
	alerts := f.alerts()
	require.Equal(t, "warning alert ok", levels(alerts))
	require.Contains(t, alerts[1].Text, "120 s (the table is throttled)")
}

func TestAnAlertOutlivesACrashBeforeItIsListed(t *testing.T) {
	f := newFixture(t, server.Options{})
	f.put("queues/q", backlogOf10)
	f.publish("q", 10)
	f.faults.set(func(write bool, partition string) error {
		if write && partition == "alerts" {
			return table.ErrThrottled
		}
		return nil
	})
	require.Equal(t, 1, f.after(0).Failed)
	f.faults.set(nil)
	f.monitor = f.instance()
	f.after(time.Second)
	require.Equal(t, "warning", levels(f.alerts()))
}

func TestTopicsAndChildrenAreMonitored(t *testing.T) {
	f := newFixture(t, server.Options{})
	f.put("queues/q", `{"children":2,`+backlogOf10[1:])
	f.put("topics/t", backlogOf10)
	f.put("topics/t/subscriptions/q", `{}`)
	f.Admin(t, "POST topics/t/messages", `{"messages":[{"body":1},{"body":2}]}`)
	f.publish("q02", 10)
	require.Equal(t, 4, f.after(time.Minute).Polled)
	topic := f.status("topics/t")
	require.Equal(t, &wire.MonitorStatus{Level: wire.LevelOK, Text: "No threshold is reached."}, topic.Monitor)
	require.InDelta(t, 2.0/60, topic.PublishRate, 0.001)
	require.Equal(t, wire.LevelOK, f.status("queues/q").Monitor.Level)
	family, err := f.client.Queue("q").FamilyStatus(t.Context())
	require.NoError(t, err)
	require.Equal(t, &wire.MonitorStatus{Level: wire.LevelWarning, Text: "q02: The backlog is 10 messages; the warning threshold is 10."}, family.Monitor)
	require.InDelta(t, 12.0/60, family.PublishRate, 0.001)
}
