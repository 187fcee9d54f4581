package figures_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/sluice/sluice/cmd/sluice/internal/sample"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/history"
	"github.com/sluice/sluice/shared/wire"
)

// What the table holds before a feature's work, and what that work sends.

// longestDelay stays within the clock skew that SQS signatures allow.
const longestDelay = 10 * time.Minute

var events = catalog.Topic(wire.DefaultProject, "events")

// order is 200 to 1,800 bytes.
func order(n int) []byte { return sample.Order(n, 200+n*7919%1601) }

func (s *scene) messages(shape shape) []wire.Outgoing {
	messages := make([]wire.Outgoing, s.size)
	for n := range messages {
		messages[n].Body = order(n)
		shape(&messages[n], n, s.size)
	}
	return messages
}

func jsonLines(s *scene) (file []byte) {
	for n := range s.size {
		file = append(append(file, order(n)...), '\n')
	}
	return file
}

func commaSeparated(s *scene) []byte {
	rows := [][]string{{"seq", "id", "tenant", "country", "total", "customer", "placedAt", "items.0", "note"}}
	for n := range s.size {
		var row []string
		for _, field := range gjson.GetManyBytes(sample.Order(n, 400), rows[0]...) {
			row = append(row, field.String())
		}
		rows = append(rows, row)
	}
	var file bytes.Buffer
	require.NoError(s.t, csv.NewWriter(&file).WriteAll(rows))
	return file.Bytes()
}

func empty(settings string) func(*scene) {
	return func(s *scene) { configure(s.t, s.Engine, q, settings) }
}

func (s *scene) fill(settings string, shape shape) {
	configure(s.t, s.Engine, q, settings)
	for some := range slices.Chunk(s.messages(shape), wire.MaxBatch) {
		require.NoError(s.t, publish(s.ctx, s.Engine, q, wire.PublishRequest{Messages: some}))
	}
}

func filled(settings string, shape shape) func(*scene) {
	return func(s *scene) { s.fill(settings, shape) }
}

func finished(settings string, shape shape, outcome wire.Outcome) func(*scene) {
	return func(s *scene) {
		s.fill(settings, shape)
		for left := s.size; left > 0; {
			count := must(consume(s.ctx, s.Engine, q, wire.LeaseRequest{Max: wire.MaxBatch}, outcome))(s.t)
			require.Positive(s.t, count)
			left -= count
		}
	}
}

var (
	waiting     = filled(`{}`, plain)
	deadLetters = finished(`{}`, plain, wire.OutcomeExpire)
)

// inEveryState has a tenth delayed and a tenth in flight.
func inEveryState(s *scene) {
	s.fill(`{"leaseSeconds": 3600}`, func(m *wire.Outgoing, n, _ int) {
		if n%10 == 0 {
			m.DelaySeconds = new(3600 + n%600)
		}
	})
	for range s.size / 10 / batch {
		must(s.Engine.Lease(s.ctx, q, wire.LeaseRequest{Max: batch}))(s.t)
	}
}

func queueNames(count int) []string {
	names := make([]string, count)
	for n := range names {
		names[n] = fmt.Sprintf("q%04d", n)
	}
	return names
}

func (s *scene) makeQueues(count int, settings string, then func(n int, queue catalog.Ref) error) {
	names := queueNames(count)
	require.NoError(s.t, fan.Each(s.ctx, count, func(n int) error {
		queue := catalog.Queue(wire.DefaultProject, names[n])
		if _, _, err := s.Engine.Configure(s.ctx, queue, wire.Patch(settings), true); err != nil {
			return err
		}
		return then(n, queue)
	}))
}

func topic(s *scene) {
	configure(s.t, s.Engine, events, `{}`)
	s.makeQueues(subscribers, `{}`, func(int, catalog.Ref) error { return nil })
	for _, name := range queueNames(subscribers) {
		must(s.api.Topic(events.Name).Subscribe(s.ctx, name, ""))(s.t)
	}
}

// monitored has queues that are each past a threshold.
func monitored(s *scene) {
	const settings = `{"monitor": {"intervalSeconds": 60, "backlog": {"warn": 1, "alert": 8}, "trackHistory": true}}`
	s.makeQueues(s.size, settings, func(n int, queue catalog.Ref) error {
		return publish(s.ctx, s.Engine, queue, wire.PublishRequest{Messages: orders(1+n%10, 1000)})
	})
}

func alerted(s *scene) {
	monitored(s)
	require.NoError(s.t, s.Tick(s.ctx))
}

// polled has a poll for each past minute. The highest backlog among them is their number.
func polled(s *scene) {
	configure(s.t, s.Engine, q, `{"monitor": {"intervalSeconds": 60, "trackHistory": true}}`)
	queue := must(s.Engine.Describe(s.ctx, q))(s.t)
	store, now := history.NewStore(s.Table, &s.clock, 0), s.clock.Now()
	poll := func(n int) wire.Sample {
		backlog := int64(1 + n*7919%s.size)
		// A little under a minute, so that the oldest stays within 30 days while the benchmark runs.
		return wire.Sample{At: now.Add(-time.Duration(n) * 59 * time.Second), Pending: backlog, Waiting: backlog, Level: wire.LevelOK}
	}
	require.NoError(s.t, fan.Each(s.ctx, s.size, func(n int) error { return store.Record(s.ctx, queue.Annex, poll(n), now) }))
	require.NoError(s.t, store.Record(s.ctx, queue.Annex, poll(0), time.Time{}), "roll up")
}
