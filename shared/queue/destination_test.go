package queue_test

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/crypt"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

func TestAnEditKeepsWhatItLeavesOutAndNullRestoresTheDefault(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		defaults := wire.Settings{
			LeaseSeconds: 70, Delivery: wire.AtLeastOnce, MaxDeliveries: 10, BackoffSeconds: wire.Backoff{Min: 1, Max: 900},
			DedupSeconds: 300, DeadLetterQueue: "q.dead", Children: 1, Active: true,
		}
		require.Equal(t, defaults, q.settings().Settings)
		q.publish(texts("a", "b")...)
		leased := q.lease(1)
		q.put(`{"leaseSeconds": 5, "backoffSeconds": {"max": 9}}`).put(`{"maxDeliveries": 0, "backoffSeconds": {"min": 2}}`)
		edited := defaults
		edited.LeaseSeconds, edited.MaxDeliveries, edited.BackoffSeconds = 5, 0, wire.Backoff{Min: 2, Max: 9}
		require.Equal(t, edited, q.settings().Settings)
		for _, dest := range []subject{q, q.dead(), q.topic("t", `{}`)} {
			answered, err := wire.Marshal(dest.settings())
			require.NoError(t, err)
			dest.put(string(answered))
		}
		q.put(`{"leaseSeconds": null, "maxDeliveries": null, "backoffSeconds": null}`)
		require.Equal(t, defaults, q.settings().Settings)
		q.done(leased...)
		require.Equal(t, []string{"b"}, q.drain())
		_, _, err := q.engine.Configure(q.ctx, q.named("missing").ref, nil, false)
		require.ErrorIs(t, err, problem.QueueNotFound)
	})
}

func TestBadSettingsNameTheirFieldAndChangeNothing(t *testing.T) {
	q := inMemory(t, `{"leaseSeconds": 43200, "dedupSeconds": 604800, "children": 64, "monitor": {"intervalSeconds": 5}}`)
	before := q.settings()
	for patch, field := range map[string]string{
		`{"leaseSeconds": 43201}`: "leaseSeconds", `{"leaseSeconds": 0}`: "leaseSeconds", `{"leaseSeconds": "9"}`: "leaseSeconds",
		`{"leaseSeconds": 1.5}`: "leaseSeconds", `{"LeaseSeconds": null}`: "LeaseSeconds", `{"dedupSeconds": 604801}`: "dedupSeconds",
		`{"children": 3}`: "children", `{"delivery": "twice"}`: "delivery", `{"backoffSeconds": {"min": 901}}`: "backoffSeconds.max",
		`{"deadLetterQueue": "a/b"}`: "deadLetterQueue", `{"deadLetterQueue": ""}`: "deadLetterQueue", `{"onExpire": {"boredom": {}}}`: "onExpire",
		`{"onExpire": {"time_limit": {"queue": "a", "discard": true}}}`: "onExpire.time_limit",
		`{"monitor": {"intervalSeconds": 4}}`:                           "monitor.intervalSeconds",
		`{"monitor": {"backlog": {"warn": 2, "alert": 1}}}`:             "monitor.backlog.warn",
		`{"name": "other"}`: "name", `{"deadLetterQueue": "q"}`: "deadLetterQueue", `{"onExpire": {"time_limit": {"queue": "q"}}}`: "onExpire",
		`{"ordered": true, "priority": "1"}`: "priority", `[]`: "the request", `{"team": `: "",
	} {
		refusal, ok := problem.As(q.tryPut(patch))
		require.True(t, ok, patch)
		require.Equal(t, []any{400, field}, []any{refusal.Status, refusal.Field}, patch)
	}
	require.Equal(t, before, q.settings())
	longest := q.queue(strings.Repeat("n", wire.MaxNameLength), `{"children": 2}`)
	longest.child(2).publish(text("a"))
	longest.dead().requireCounts(0, 0, 0)
	for _, name := range []string{"", ".a", "a/b", "é", longest.ref.Name + "n"} {
		require.ErrorIs(t, q.named(name).tryPut(`{}`), problem.InvalidRequest, name)
	}
	require.ErrorContains(t, q.topic("t", `{}`).tryPut(`{"leaseSeconds": 5}`), "setting of queues")
}

func TestListsPageInOrder(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		q.queue("a", `{}`).queue("ab", `{}`).queue("gone", `{}`).topic("a", `{}`)
		require.NoError(t, q.engine.Delete(q.ctx, q.named("gone").ref, false))
		names := func(selection catalog.Selection) (all []string) {
			for paging := (wire.Paging{Limit: 2}); ; {
				list, err := q.engine.List(q.ctx, selection, paging)
				require.NoError(t, err)
				for _, record := range list.Items {
					all = append(all, record.Name)
				}
				if paging.Cursor = list.Cursor; list.Cursor == "" {
					return all
				}
			}
		}
		require.Equal(t, []string{"a", "a.dead", "ab", "ab.dead", "q", "q.dead", "a"}, names(catalog.Selection{}))
		require.Equal(t, []string{"ab", "ab.dead"}, names(catalog.Selection{Project: "default", Kind: wire.Queue, Prefix: "ab"}))
	})
}

func TestAProjectLimitsItsDestinations(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		configure := func(name, patch string) {
			_, _, err := q.engine.ConfigureProject(q.ctx, name, wire.Patch(patch), true)
			require.NoError(t, err)
		}
		own := q.at(catalog.Queue("shop", "q"))
		require.ErrorIs(t, own.tryPut(`{}`), problem.ProjectNotFound)
		configure("shop", `{}`)
		configure("a", `{}`)
		_, err := own.tryPublish("", text("a"))
		require.ErrorIs(t, err, problem.QueueNotFound)
		configure("shop", `{"autoCreate": true}`)
		own.publish(text("a"))
		require.EqualValues(t, 10_000, own.settings().Capacity)
		require.ErrorContains(t, own.tryPut(`{"capacity": 10001}`), "at most 10000")
		configure("shop", `{"capacityLimit": 1}`)
		_, err = own.tryPublish("", text("b"))
		require.ErrorIs(t, err, problem.QueueFull)
		require.Zero(t, q.settings().Capacity)

		var names []string
		for paging := (wire.Paging{Limit: 1}); len(names) == 0 || paging.Cursor != ""; {
			list, err := q.engine.Projects(q.ctx, paging)
			require.NoError(t, err)
			names, paging.Cursor = append(names, list.Items[0].Name), list.Cursor
		}
		require.Equal(t, []string{"a", "default", "shop"}, names)
		for _, deleter := range []subject{q, q.through(&laggingIndex{Table: q.table})} {
			require.ErrorIs(t, deleter.engine.DeleteProject(q.ctx, "shop"), problem.NotEmpty)
		}
		require.NoError(t, q.engine.Delete(q.ctx, own.ref, true))
		require.NoError(t, q.engine.DeleteProject(q.ctx, "shop"))
	})
}

// tableHolds looks for text in every key and value, decompressed where it can be.
func (w *world) tableHolds(text string) bool {
	unzipper, err := zstd.NewReader(nil)
	require.NoError(w.t, err)
	defer unzipper.Close()
	for _, row := range w.rows() {
		all := []byte(row.Key.PK + row.Key.SK)
		for name, value := range row.Item {
			all = append(append(all, name+value.Text()...), value.Bytes()...)
			if plain, err := unzipper.DecodeAll(value.Bytes(), nil); err == nil {
				all = append(all, plain...)
			}
		}
		if bytes.Contains(all, []byte(text)) {
			return true
		}
	}
	return false
}

func TestNoCopyOfAnEncryptedMessageIsPlain(t *testing.T) {
	onBothTables(t, `{"encrypted": true, "replaySeconds": 60, "children": 2}`, func(t *testing.T, q subject) {
		secret := wire.Outgoing{Body: text(strings.Repeat("top secret ", 9)).Body, Attributes: map[string]string{"top secret": "top secret"}, Key: "top secret"}
		plain := q.queue("plain", `{}`)
		plain.publish(text(strings.Repeat("in the open ", 9)))
		require.True(t, q.tableHolds("in the open in the open"), "the scan can find a body")
		plain.drain()

		topic := q.topic("t", `{"encrypted": true}`)
		plain.subscribe("t", `{}`)
		topic.publish(secret)
		q.publish(secret, secret)
		q.spread("", secret)
		keys, err := os.ReadFile(string(q.keyFile))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(string(q.keyFile), append(keys, strings.Repeat("5a", crypt.KeyBytes)...), 0o600))
		q.put(`{"encrypted": false, "children": 1}`)
		leased := q.cold().lease(9)
		q.done(leased[1:]...)
		q.settle(wire.OutcomeExpire, nil, leased[0])
		q.replay(wire.ReplayRequest{Into: "plain"})
		q.dead().redrive(wire.RedriveRequest{Into: "plain"})
		require.False(t, q.tableHolds("top secret"))
		copies := plain.cold().lease(9)
		require.Len(t, copies, 4)
		for _, m := range copies {
			require.Equal(t, secret, asSent(m))
		}
	})
}

func TestAnUnavailableKeySpendsNoDelivery(t *testing.T) {
	onBothTables(t, `{"encrypted": true}`, func(t *testing.T, q subject) {
		q.publish(texts("a", "b")...)
		path := string(q.keyFile)
		require.NoError(t, os.Rename(path, path+".away"))
		_, err := q.cold().engine.Lease(q.ctx, q.ref, wire.LeaseRequest{})
		require.ErrorIs(t, err, problem.KeyUnavailable)
		_, err = q.cold().tryPublish("", text("c"))
		require.ErrorIs(t, err, problem.KeyUnavailable)
		record, err := q.engine.Describe(q.ctx, q.ref)
		require.NoError(t, err)
		_, err = q.cold().engine.Probe(q.ctx, record)
		require.ErrorIs(t, err, problem.KeyUnavailable)
		q.cold().requireCounts(2, 0, 0)
		require.NoError(t, os.Rename(path+".away", path))
		leased := q.cold().lease(9)
		require.Equal(t, []string{"a", "b"}, bodies(leased))
		require.Equal(t, 1, leased[0].Deliveries)
	})
}

func TestNothingOfADeletedQueueIsLeft(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		before := len(q.rows())
		for _, settings := range []string{`{"children": 2, "maxBacklog": 9, "replaySeconds": 999999}`, `{"ordered": true}`} {
			doomed := q.queue("doomed", settings)
			q.topic("doomed", `{}`)
			doomed.subscribe("doomed", `{}`).subscribe("d*", `{}`)
			require.NoError(t, q.engine.SaveView(q.ctx, doomed.ref, wire.SavedView{Name: "v"}))
			doomed.spread("k", keyed("a", "1"), keyed("b", "2"), keyed("c", "3"), keyed("c", "4"))
			leased := doomed.leaseWith(wire.LeaseRequest{Max: 3, Children: true})
			doomed.done(leased[0])
			doomed.settle(wire.OutcomeExpire, nil, leased[1])
			require.NoError(t, q.engine.Delete(q.ctx, doomed.ref, true))
		}
		require.NoError(t, q.engine.Delete(q.ctx, catalog.Topic("default", "doomed"), false))
		q.maintain()
		q.wait(7 * 60)
		q.maintain()
		require.False(t, q.tableHolds("doomed"))
		require.Len(t, q.rows(), before+1, "and retention's place-marker: %v", q.leftovers())
	})
}
