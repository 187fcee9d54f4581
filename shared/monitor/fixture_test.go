package monitor_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/monitor"
	"github.com/sluice/sluice/shared/monitor/notify"
	"github.com/sluice/sluice/shared/monitor/routes"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/server/servertest"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/memory"
	"github.com/sluice/sluice/shared/wire"
)

const day = 24 * time.Hour

var start = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// fixture is a server on a stopped clock, with a table that can be made to fail.
type fixture struct {
	*servertest.Server
	t       testing.TB
	now     *clock.Fake
	faults  *faultyTable
	log     *logBuffer
	client  *client.Client
	monitor *monitor.Monitor
}

func newFixture(t testing.TB, options server.Options) *fixture {
	t.Helper()
	if options.Table == nil {
		options.Table = memory.New()
	}
	f := &fixture{t: t, now: clock.NewFake(start), faults: &faultyTable{Table: options.Table}, log: &logBuffer{}}
	options.Table, options.Clock, options.Logger = f.faults, f.now, slog.New(slog.NewJSONHandler(f.log, nil))
	f.Server = servertest.Start(t, options)
	f.client, f.monitor = f.clientFor(f.AdminKey), f.instance()
	return f
}

func (f *fixture) clientFor(key string) *client.Client {
	c, err := client.New(client.Config{URL: f.URL, Key: key, RetryFor: -1})
	require.NoError(f.t, err)
	return c
}

// instance is a monitor with a memory of its own, as a cold function has.
func (f *fixture) instance() *monitor.Monitor {
	sender := notify.NewSender(notify.Options{Alerts: f.Alerts, Rules: routes.Rules(f.Services)})
	return monitor.New(monitor.Options{Engine: f.Engine, Alerts: f.Alerts, Sender: sender})
}

func (f *fixture) put(path, settings string) { f.t.Helper(); f.Admin(f.t, "PUT "+path, settings) }

// after moves the clock and runs the monitor.
func (f *fixture) after(d time.Duration) monitor.Report {
	f.t.Helper()
	f.now.Advance(d)
	report, err := f.monitor.Run(f.t.Context())
	require.NoError(f.t, err)
	return report
}

func (f *fixture) publish(queue string, count int) {
	f.t.Helper()
	f.Admin(f.t, "POST queues/"+queue+"/messages", `{"messages":[`+strings.Repeat(`{"body":1},`, count-1)+`{"body":1}]}`)
}

func (f *fixture) consume(queue string, count int) {
	f.t.Helper()
	leased, err := f.client.Queue(queue).Lease(f.t.Context(), wire.LeaseRequest{Max: count})
	require.NoError(f.t, err)
	require.Len(f.t, leased.Messages, count)
	_, err = f.client.Queue(queue).Ack(f.t.Context(), wire.AckRequest{Receipts: client.Receipts(leased.Messages)})
	require.NoError(f.t, err)
}

func (f *fixture) status(path string) wire.Status {
	f.t.Helper()
	return servertest.Decode[wire.Status](f.t, f.Admin(f.t, "GET "+path+"/status", ""))
}

// alerts returns them oldest first.
func (f *fixture) alerts() []wire.Alert {
	f.t.Helper()
	var alerts []wire.Alert
	for alert, err := range f.client.Alerts(f.t.Context(), wire.AlertQuery{}) {
		require.NoError(f.t, err)
		alerts = append([]wire.Alert{alert}, alerts...)
	}
	return alerts
}

func (f *fixture) annex(queue string) string {
	f.t.Helper()
	record, err := f.Engine.Describe(f.t.Context(), catalog.Queue(wire.DefaultProject, queue))
	require.NoError(f.t, err)
	return record.Annex
}

func levels(alerts []wire.Alert) string {
	words := make([]string, len(alerts))
	for i, alert := range alerts {
		words[i] = string(alert.Level)
	}
	return strings.Join(words, " ")
}

type logBuffer struct {
	mu    sync.Mutex
	lines bytes.Buffer
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.lines.Write(line)
}

func (b *logBuffer) alertLines() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(b.lines.String(), `"msg":"alert"`)
}

// hook is a webhook on loopback that keeps what it accepts.
type hook struct {
	url      string
	refusing atomic.Bool
	mu       sync.Mutex
	received []wire.Alert
}

func (f *fixture) hook(rule, filter string) *hook {
	h := &hook{}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if h.refusing.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		var alert wire.Alert
		body, _ := io.ReadAll(r.Body)
		assert.NoError(f.t, wire.Unmarshal(body, &alert))
		h.mu.Lock()
		defer h.mu.Unlock()
		h.received = append(h.received, alert)
	}))
	f.t.Cleanup(front.Close)
	h.url = front.URL
	f.put("notifications/"+rule, fmt.Sprintf(`{%s"webhook":%q}`, filter, h.url))
	return h
}

func (h *hook) levels() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return levels(h.received)
}

// fault is asked before each call, with the first partition that it touches.
type fault func(write bool, partition string) error

type faultyTable struct {
	table.Table
	fault atomic.Pointer[fault]
}

func (f *faultyTable) set(inject fault) { f.fault.Store(&inject) }

func (f *faultyTable) ask(write bool, partition string) error {
	if inject := f.fault.Load(); inject != nil && *inject != nil {
		return (*inject)(write, partition)
	}
	return nil
}

func (f *faultyTable) Get(ctx context.Context, key table.Key, c table.Consistency) (table.Item, error) {
	if err := f.ask(false, key.PK); err != nil {
		return nil, err
	}
	return f.Table.Get(ctx, key, c)
}

func (f *faultyTable) BatchGet(ctx context.Context, keys []table.Key, c table.Consistency) ([]table.Item, error) {
	if len(keys) > 0 {
		if err := f.ask(false, keys[0].PK); err != nil {
			return nil, err
		}
	}
	return f.Table.BatchGet(ctx, keys, c)
}

func (f *faultyTable) Query(ctx context.Context, span table.Span) (table.Rows, error) {
	if err := f.ask(false, span.Partition); err != nil {
		return table.Rows{}, err
	}
	return f.Table.Query(ctx, span)
}

func (f *faultyTable) QueryIndex(ctx context.Context, span table.Span) (table.Entries, error) {
	if err := f.ask(false, span.Partition); err != nil {
		return table.Entries{}, err
	}
	return f.Table.QueryIndex(ctx, span)
}

func (f *faultyTable) Put(ctx context.Context, key table.Key, item table.Item, conditions ...table.Condition) error {
	if err := f.ask(true, key.PK); err != nil {
		return err
	}
	return f.Table.Put(ctx, key, item, conditions...)
}
