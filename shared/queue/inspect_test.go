package queue_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

func TestBrowseShowsEveryStateAndLeasesNothing(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		q.publish(text("acked"), text("leased"), later(9, "delayed"))
		q.publishSingly(numbers(0, 2*pageSlots)...)
		q.done(q.lease(2)[0])
		q.publish(urgent(1, "first"))
		all := q.browse(wire.BrowseRequest{Paging: wire.Paging{Limit: 5}})
		require.Equal(t, slices.Concat([]string{"first", "leased"}, numbers(0, 2*pageSlots), []string{"delayed"}), bodies(all))
		require.Equal(t, []wire.State{wire.Waiting, wire.InFlight, wire.Delayed}, []wire.State{all[0].State, all[1].State, all[len(all)-1].State})
		require.Equal(t, []string{"leased"}, bodies(q.browse(wire.BrowseRequest{Filter: "deliveries > 0"})))
		q.requireCounts(2*pageSlots+1, 1, 1)

		exact, err := q.engine.Browse(q.ctx, q.ref, wire.BrowseRequest{Paging: wire.Paging{Limit: len(all)}})
		require.NoError(t, err)
		require.Empty(t, exact.Cursor, "nothing remains")
		_, err = q.engine.Browse(q.ctx, q.ref, wire.BrowseRequest{Paging: wire.Paging{Cursor: "nonsense"}})
		require.ErrorIs(t, err, problem.InvalidCursor)
	})
}

func TestOneMessageByID(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		foreign := q.queue("other", `{}`).publish(text("x"))[0]
		q.publish(text("leased"))
		q.publishSingly(numbers(0, 3*pageSlots)...)
		deep := q.publish(texts("a", "deep", "b")...)[1]
		leased := q.lease(1)
		got, err := q.engine.Message(q.ctx, q.ref, deep)
		require.NoError(t, err)
		require.Equal(t, wire.Message{ID: deep, Body: text("deep").Body, State: wire.Waiting, PublishedAt: start}, got)
		for _, id := range []string{deep, leased[0].ID} {
			require.NoError(t, q.engine.DeleteMessage(q.ctx, q.ref, id))
		}
		for _, id := range []string{deep, leased[0].ID, foreign, "", "a-b-c-d-e"} {
			_, err = q.engine.Message(q.ctx, q.ref, id)
			require.ErrorIs(t, err, problem.MessageNotFound)
			require.ErrorIs(t, q.engine.DeleteMessage(q.ctx, q.ref, id), problem.MessageNotFound)
		}
		require.Equal(t, []wire.Verdict{wire.Gone}, q.ack(leased...))
		q.requireCounts(3*pageSlots+2, 0, 0)
		require.Zero(t, q.status().Consumed)
		require.Equal(t, append(numbers(0, 3*pageSlots), "a", "b"), q.drain())
	})
}

func TestViewsGroupAndCanBeSaved(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		q.publish(object(`{"t":"a","n":9007199254740993}`), object(`{"t":"b","n":5}`), object(`{"t":"a","n":2}`), object(`{"t":"skip"}`))
		view := wire.View{Filter: `body.t != "skip"`, GroupBy: []string{"body.t"}, Sum: []string{"body.n"}, Min: []string{"body.n"}, Max: []string{"body.n"}}
		require.NoError(t, q.engine.SaveView(q.ctx, q.ref, wire.SavedView{Name: "by-tenant", View: view}))
		for _, request := range []wire.ViewRequest{{View: view}, {Name: "by-tenant"}} {
			result, err := q.engine.View(q.ctx, q.ref, request)
			require.NoError(t, err)
			one := func(value string) []wire.JSON { return []wire.JSON{wire.JSON(value)} }
			require.Equal(t, wire.ViewResult{Groups: []wire.Group{
				{Key: one(`"a"`), Count: 2, Sum: one("9007199254740995"), Min: one("2"), Max: one("9007199254740993")},
				{Key: one(`"b"`), Count: 1, Sum: one("5"), Min: one("5"), Max: one("5")},
			}}, result)
		}
		saved, err := q.engine.SavedViews(q.ctx, q.ref)
		require.NoError(t, err)
		require.Equal(t, []wire.SavedView{{Name: "by-tenant", View: view}}, saved)
		require.NoError(t, q.engine.DeleteView(q.ctx, q.ref, "by-tenant"))
		_, err = q.engine.View(q.ctx, q.ref, wire.ViewRequest{Name: "by-tenant"})
		require.ErrorIs(t, err, problem.NotFound)
	})
}

func (s subject) replay(request wire.ReplayRequest) (all []string) {
	s.t.Helper()
	for {
		result, err := s.engine.Replay(s.ctx, s.ref, request, "key")
		require.NoError(s.t, err)
		if all, request.Cursor = append(all, bodies(result.Messages)...), result.Cursor; result.Cursor == "" {
			return all
		}
	}
}

func TestReplayReturnsWhatWasAcked(t *testing.T) {
	onBothTables(t, `{"replaySeconds": 3600}`, func(t *testing.T, q subject) {
		var ids []string
		for _, body := range numbers(0, 6) {
			ids = append(ids, q.publish(text(body))...)
			q.wait(10)
		}
		leased := q.lease(5)
		q.done(leased[0], leased[1], leased[3])
		q.settle(wire.OutcomeExpire, nil, leased[2])
		at := func(seconds int) string { return start.Add(time.Duration(seconds) * time.Second).Format(time.RFC3339) }
		require.Equal(t, []string{"0", "1", "3"}, q.replay(wire.ReplayRequest{}))
		require.Equal(t, []string{"1", "3"}, q.replay(wire.ReplayRequest{From: at(10)}))
		require.Equal(t, []string{"1"}, q.replay(wire.ReplayRequest{From: ids[1], To: at(29)}))
		require.Equal(t, []string{"0"}, q.replay(wire.ReplayRequest{To: ids[1], Filter: `body != "1"`}))
		copies := q.queue("copies", `{}`)
		for range 2 {
			q.replay(wire.ReplayRequest{Into: "copies"})
		}
		require.Equal(t, []string{"0", "1", "3"}, copies.drain())

		q.wait(70)
		q.drain()
		q.wait(3500)
		q.maintain()
		require.Equal(t, []string{"0", "1", "3", "4", "5"}, q.replay(wire.ReplayRequest{}))
		q.wait(101)
		require.Empty(t, q.replay(wire.ReplayRequest{}))
		q.publish(text("purged"))
		q.drain()
		q.purge("")
		require.Empty(t, q.replay(wire.ReplayRequest{}))

		_, err := q.engine.Replay(q.ctx, q.ref, wire.ReplayRequest{From: "yesterday"}, "")
		require.ErrorIs(t, err, problem.InvalidRequest)
		_, err = q.engine.Replay(q.ctx, copies.ref, wire.ReplayRequest{}, "")
		require.ErrorContains(t, err, "replaySeconds")
	})
}

func TestReplayPagesThroughALongHistory(t *testing.T) {
	for name, settings := range map[string]string{"plain": `{"replaySeconds": 86400}`, "ordered": `{"replaySeconds": 86400, "ordered": true}`} {
		t.Run(name, func(t *testing.T) {
			q := inMemory(t, settings)
			for _, body := range numbers(0, 1500) {
				q.publish(keyed("k", body))
				q.wait(1)
			}
			q.drain()
			q.wait(600)
			q.maintain()
			require.Equal(t, numbers(0, 1500), q.replay(wire.ReplayRequest{}))
			require.Equal(t, numbers(1234, 1500), q.replay(wire.ReplayRequest{From: start.Add(1234 * time.Second).Format(time.RFC3339)}))
		})
	}
}

func TestARetriedReplayNeitherSkipsNorRepeats(t *testing.T) {
	// The first hundred age out between the attempts, so the retry would read further.
	setUp := func(q subject) {
		q.queue("copies", `{}`)
		q.publish(texts(numbers(0, 100)...)...)
		q.drain()
		q.wait(400)
		q.maintain()
		q.publish(texts(numbers(100, 1100)...)...)
		q.drain()
		q.wait(590)
	}
	request := wire.ReplayRequest{Into: "copies"}
	atEveryCrash(t, `{"replaySeconds": 1000}`, func(q, crasher subject) {
		setUp(q)
		_, err := crasher.engine.Replay(q.ctx, q.ref, request, "key")
		q.wait(20)
		for again := request; ; {
			result, err := q.engine.Replay(q.ctx, q.ref, again, "key")
			require.NoError(q.t, err)
			if again.Cursor = result.Cursor; again.Cursor == "" {
				break
			}
		}
		copies := q.named("copies").drain()
		require.Subset(q.t, copies, numbers(1000, 1100))
		if err == nil {
			require.Equal(q.t, numbers(0, 1100), copies)
		}
	})
}

func TestAReplaysKeyIsRefusedForAnotherReplay(t *testing.T) {
	q := inMemory(t, `{"replaySeconds": 1000}`)
	copies := q.queue("copies", `{}`)
	q.publish(text("a"), text("b"))
	q.drain()
	first := wire.ReplayRequest{Into: "copies", Filter: `body == "a"`}
	for range 2 {
		result, err := q.engine.Replay(q.ctx, q.ref, first, "key")
		require.NoError(t, err)
		require.Equal(t, 1, result.Replayed)
	}
	for _, other := range []wire.ReplayRequest{
		{Into: "copies", Filter: `body == "b"`},
		{Into: "copies", Filter: first.Filter, From: "2001-01-01T00:00:00Z"},
		{Into: "copies", Filter: first.Filter, To: "2001-01-01T00:00:00Z"},
	} {
		_, err := q.engine.Replay(q.ctx, q.ref, other, "key")
		require.ErrorIs(t, err, problem.IdempotencyMismatch)
	}
	require.Equal(t, []string{"a"}, copies.drain())
}
