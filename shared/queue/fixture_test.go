package queue_test

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/crypt"
	"github.com/sluice/sluice/shared/queue"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/memory"
	"github.com/sluice/sluice/shared/table/tabletest"
	"github.com/sluice/sluice/shared/wire"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// world is one table and one clock.
type world struct {
	t       testing.TB
	ctx     context.Context
	table   table.Table
	clock   *clock.Fake
	keyFile crypt.KeyFile
	logs    *logLines
}

// subject is one engine's view of one destination.
type subject struct {
	*world
	engine *queue.Engine
	ref    catalog.Ref
}

func newWorld(t testing.TB, tbl table.Table) *world {
	w := &world{t: t, ctx: t.Context(), table: tbl, clock: clock.NewFake(start), logs: &logLines{}}
	w.keyFile = crypt.KeyFile(filepath.Join(t.TempDir(), "keys"))
	require.NoError(t, w.keyFile.Create())
	return w
}

// onBothTables runs a test on a queue "q" with the given settings.
func onBothTables(t *testing.T, settings string, test func(t *testing.T, q subject)) {
	t.Helper()
	t.Parallel()
	tabletest.Each(t, func(t *testing.T, tbl table.Table) { test(t, newWorld(t, tbl).instance(tbl).queue("q", settings)) })
}

// inMemory is for tests that need many thousands of table calls.
func inMemory(t *testing.T, settings string) subject {
	t.Parallel()
	tbl := memory.New()
	return newWorld(t, tbl).instance(tbl).queue("q", settings)
}

// instance starts an engine with no hints, which reaches the table through tbl.
func (w *world) instance(tbl table.Table) subject {
	return subject{world: w, engine: queue.New(queue.Options{
		Table: tbl, Clock: w.clock, Cipher: crypt.New(w.keyFile, w.clock), Logger: slog.New(slog.NewTextHandler(w.logs, nil)),
	})}
}

// cold is the same destination as a new instance sees it.
func (s subject) cold() subject { return s.through(s.table) }

func (s subject) through(tbl table.Table) subject { return s.instance(tbl).at(s.ref) }

func (s subject) at(ref catalog.Ref) subject {
	s.ref = ref
	return s
}

func (s subject) named(name string) subject { return s.at(catalog.Queue(wire.DefaultProject, name)) }

func (s subject) dead() subject { return s.at(s.ref.DeadLetters()) }

func (s subject) queue(name, settings string) subject { return s.named(name).put(settings) }

func (s subject) topic(name, settings string) subject {
	return s.at(catalog.Topic(wire.DefaultProject, name)).put(settings)
}

func (s subject) tryPut(settings string) error {
	_, _, err := s.engine.Configure(s.ctx, s.ref, wire.Patch(settings), true)
	return err
}

func (s subject) put(settings string) subject {
	s.t.Helper()
	require.NoError(s.t, s.tryPut(settings))
	return s
}

func (s subject) settings() wire.Destination {
	s.t.Helper()
	record, err := s.engine.Describe(s.ctx, s.ref)
	require.NoError(s.t, err)
	return record.Destination
}

func (s subject) subscribe(topic, patch string) subject {
	s.t.Helper()
	_, err := s.engine.Subscribe(s.ctx, catalog.Topic(s.ref.Project, topic), s.ref, wire.Patch(patch), true)
	require.NoError(s.t, err)
	return s
}

// text is a message whose body is a string.
func text(body string) wire.Outgoing { return wire.Outgoing{Body: wire.JSON(strconv.Quote(body))} }

func texts(bodies ...string) (messages []wire.Outgoing) {
	for _, body := range bodies {
		messages = append(messages, text(body))
	}
	return messages
}

func keyed(key, body string) wire.Outgoing {
	return wire.Outgoing{Body: text(body).Body, Key: key}
}

func urgent(priority int, body string) wire.Outgoing {
	return wire.Outgoing{Body: text(body).Body, Priority: &priority}
}

func later(seconds int, body string) wire.Outgoing {
	return wire.Outgoing{Body: text(body).Body, DelaySeconds: &seconds}
}

func object(format string, args ...any) wire.Outgoing {
	return wire.Outgoing{Body: wire.JSON(fmt.Sprintf(format, args...))}
}

// numbers lists from up to, but not including, to.
func numbers(from, to int) (bodies []string) {
	for n := from; n < to; n++ {
		bodies = append(bodies, strconv.Itoa(n))
	}
	return bodies
}

func (s subject) tryPublish(key string, messages ...wire.Outgoing) (wire.PublishResult, error) {
	return s.engine.Publish(s.ctx, s.ref, wire.PublishRequest{Messages: messages}, key)
}

func (s subject) publishAs(key string, messages ...wire.Outgoing) []string {
	s.t.Helper()
	result, err := s.tryPublish(key, messages...)
	require.NoError(s.t, err)
	require.Len(s.t, result.IDs, len(messages))
	return result.IDs
}

func (s subject) publish(messages ...wire.Outgoing) []string {
	s.t.Helper()
	return s.publishAs("", messages...)
}

// publishSingly makes a segment of each, and so turns pages quickly.
func (s subject) publishSingly(bodies ...string) {
	s.t.Helper()
	for _, body := range bodies {
		s.publish(text(body))
	}
}

func (s subject) spread(key string, messages ...wire.Outgoing) []string {
	s.t.Helper()
	result, err := s.engine.Publish(s.ctx, s.ref, wire.PublishRequest{Messages: messages, Spread: true}, key)
	require.NoError(s.t, err)
	return result.IDs
}

func (s subject) leaseWith(request wire.LeaseRequest) []wire.Message {
	s.t.Helper()
	result, err := s.engine.Lease(s.ctx, s.ref, request)
	require.NoError(s.t, err)
	return result.Messages
}

func (s subject) lease(count int) []wire.Message {
	s.t.Helper()
	return s.leaseWith(wire.LeaseRequest{Max: count})
}

func bodies(messages []wire.Message) (all []string) {
	for _, m := range messages {
		all = append(all, strings.Trim(string(m.Body), `"`))
	}
	return all
}

func asSent(m wire.Message) wire.Outgoing {
	return wire.Outgoing{Body: m.Body, Data: m.Data, Attributes: m.Attributes, Key: m.Key, Extra: m.Extra}
}

func receipts(messages []wire.Message) (all []string) {
	for _, m := range messages {
		all = append(all, m.Receipt)
	}
	return all
}

func (s subject) ackWith(request wire.AckRequest, messages ...wire.Message) []wire.Verdict {
	s.t.Helper()
	request.Receipts = receipts(messages)
	result, err := s.engine.Ack(s.ctx, s.ref, request)
	require.NoError(s.t, err)
	return result.Results
}

func (s subject) ack(messages ...wire.Message) []wire.Verdict {
	s.t.Helper()
	return s.ackWith(wire.AckRequest{}, messages...)
}

// settle requires that every receipt is still good.
func (s subject) settle(outcome wire.Outcome, seconds *int, messages ...wire.Message) {
	s.t.Helper()
	require.NotEmpty(s.t, messages)
	for _, verdict := range s.ackWith(wire.AckRequest{Outcome: outcome, Seconds: seconds}, messages...) {
		require.Equal(s.t, wire.OK, verdict)
	}
}

func (s subject) done(messages ...wire.Message) {
	s.t.Helper()
	s.settle(wire.OutcomeDone, nil, messages...)
}

// drain leases and acks until nothing is deliverable, and returns the bodies.
func (s subject) drain() (all []string) {
	s.t.Helper()
	for {
		messages := s.leaseWith(wire.LeaseRequest{Max: wire.MaxBatch, Children: true})
		if len(messages) == 0 {
			return all
		}
		s.done(messages...)
		all = append(all, bodies(messages)...)
	}
}

func (s subject) status() wire.Status {
	s.t.Helper()
	status, err := s.engine.Status(s.ctx, s.ref, false)
	require.NoError(s.t, err)
	return status
}

func (s subject) requireCounts(waiting, inFlight, delayed int64) {
	s.t.Helper()
	status := s.status()
	require.Equal(s.t, []int64{waiting, inFlight, delayed}, []int64{status.Waiting, status.InFlight, status.Delayed}, "waiting, in flight, delayed")
	require.Equal(s.t, waiting+inFlight+delayed, status.Pending)
	require.True(s.t, status.Exact)
}

func (s subject) purge(key string) int64 {
	s.t.Helper()
	result, err := s.engine.Purge(s.ctx, s.ref, false, key)
	require.NoError(s.t, err)
	return result.Removed
}

func (s subject) browse(request wire.BrowseRequest) (all []wire.Message) {
	s.t.Helper()
	for {
		list, err := s.engine.Browse(s.ctx, s.ref, request)
		require.NoError(s.t, err)
		if all, request.Cursor = append(all, list.Items...), list.Cursor; list.Cursor == "" {
			return all
		}
	}
}

func (s subject) maintain() {
	s.t.Helper()
	report, err := s.engine.Maintain(s.ctx)
	require.NoError(s.t, err)
	require.True(s.t, report.Complete)
}

func (w *world) wait(seconds int) { w.clock.Advance(time.Duration(seconds) * time.Second) }

// letRetentionFinish runs it until every window has passed.
func (s subject) letRetentionFinish() {
	s.t.Helper()
	for range 3 {
		s.maintain()
		s.wait(25 * 3600)
	}
	s.maintain()
}

func (w *world) rows() (rows []table.Row) {
	w.t.Helper()
	for cursor := (table.Cursor{}); ; {
		found, err := w.table.Scan(w.ctx, cursor, 0)
		require.NoError(w.t, err)
		if rows, cursor = append(rows, found.Rows...), found.Next; cursor.IsZero() {
			return rows
		}
	}
}

// leftovers lists the keys of all but heads and retention's own place-markers.
func (w *world) leftovers() (keys []string) {
	for _, row := range w.rows() {
		if !strings.HasPrefix(row.Key.PK, "q:") && row.Key.PK != "retention" {
			keys = append(keys, row.Key.PK+" "+row.Key.SK)
		}
	}
	return keys
}

// cost is the table usage of some calls.
func (s subject) cost(calls func(subject)) table.Usage {
	metered := *s.world
	var meter *table.Meter
	metered.ctx, meter = table.WithMeter(s.ctx)
	s.world = &metered
	calls(s)
	return meter.Usage()
}

type logLines struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logLines) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *logLines) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
