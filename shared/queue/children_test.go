package queue_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

func (s subject) child(n int) subject { return s.at(s.ref.Child(n)) }

func (s subject) queueNames() (names []string) {
	list, err := s.engine.List(s.ctx, catalog.Selection{Project: s.ref.Project, Kind: wire.Queue}, wire.Paging{})
	require.NoError(s.t, err)
	for _, record := range list.Items {
		names = append(names, record.Name)
	}
	return names
}

func TestChildrenFollowTheirBase(t *testing.T) {
	onBothTables(t, `{"children": 2, "monitor": {"intervalSeconds": 60}}`, func(t *testing.T, q subject) {
		require.Equal(t, []string{"q", "q.dead", "q01", "q02"}, q.queueNames())
		first := q.child(1).put(`{"active": false, "team": "own", "monitor": {"enabled": false}}`)
		q.put(`{"leaseSeconds": 5, "team": "base"}`)
		require.Equal(t, []string{"own", "base"}, []string{first.settings().Team, q.child(2).settings().Team})
		require.Equal(t, []bool{false, true}, []bool{first.settings().Monitor.On(), q.child(2).settings().Monitor.On()})
		require.Equal(t, 5, first.settings().LeaseSeconds)
		for _, patch := range []string{`{"leaseSeconds": 6}`, `{"children": 2}`, `{"monitor": {"intervalSeconds": 5}}`} {
			require.ErrorContains(t, first.tryPut(patch), "follows the base")
		}
		require.ErrorIs(t, q.engine.Delete(q.ctx, first.ref, true), problem.Conflict)

		q.queue("q03", `{}`).queue("x.dead", `{}`)
		for _, err := range []error{q.tryPut(`{"children": 4}`), first.tryPut(`{}`), q.dead().tryPut(`{}`), q.named("x").tryPut(`{}`)} {
			require.ErrorIs(t, err, problem.NameTaken)
		}
		first.publish(text("a"))
		require.ErrorIs(t, q.engine.Delete(q.ctx, q.ref, false), problem.NotEmpty)
		require.NoError(t, q.engine.Delete(q.ctx, q.ref, true))
		require.Equal(t, []string{"q03", "q03.dead", "x.dead", "x.dead.dead"}, q.queueNames())
	})
}

func TestSpreadDealsEvenlyOrByKey(t *testing.T) {
	onBothTables(t, `{"children": 4}`, func(t *testing.T, q subject) {
		q.child(4).put(`{"active": false}`)
		ids := q.spread("k", texts(numbers(0, 30)...)...)
		q.child(4).put(`{"active": null}`)
		require.Equal(t, ids, q.cold().spread("k", texts(numbers(0, 30)...)...))
		for n, want := range []int64{10, 10, 10, 0} {
			q.child(n+1).requireCounts(want, 0, 0)
		}
		family, err := q.engine.Status(q.ctx, q.ref, true)
		require.NoError(t, err)
		require.EqualValues(t, 30, family.Waiting)
		purged, err := q.engine.Purge(q.ctx, q.ref, true, "")
		require.NoError(t, err)
		require.EqualValues(t, 30, purged.Removed)

		homes := map[string]string{}
		for range 3 {
			for _, key := range numbers(0, 20) {
				q.cold().spread("", keyed(key, ""))
			}
		}
		for _, m := range q.leaseWith(wire.LeaseRequest{Max: 100, Children: true}) {
			require.Contains(t, []string{"", m.Queue}, homes[m.Key])
			homes[m.Key] = m.Queue
		}
		require.Len(t, homes, 20)
	})
}

func TestAFamilyLeaseServesEachMemberInTurn(t *testing.T) {
	onBothTables(t, `{"children": 4}`, func(t *testing.T, q subject) {
		for _, member := range []subject{q, q.child(1), q.child(4)} {
			member.publish(texts(numbers(0, 20)...)...)
		}
		served := map[string]int{}
		for range 12 {
			leased := q.leaseWith(wire.LeaseRequest{Children: true})
			served[leased[0].Queue]++
			q.done(leased...)
		}
		require.Equal(t, map[string]int{"q": 4, "q01": 4, "q04": 4}, served)
	})
}

func TestShrinkingMovesMessagesToTheBaseAndLeavesLeasesAlone(t *testing.T) {
	onBothTables(t, `{"children": 4}`, func(t *testing.T, q subject) {
		q.child(3).publish(text("a"), urgent(2, "b"), later(100, "c"))
		q.child(4).publish(texts("held", "d")...)
		q.child(2).publish(text("stays"))
		held := q.child(4).lease(1)
		q.put(`{"children": 2}`)
		require.Equal(t, []string{"q", "q.dead", "q01", "q02", "q04"}, q.queueNames())
		_, err := q.child(4).tryPublish("", text("x"))
		require.ErrorIs(t, err, problem.QueueNotFound)
		require.Equal(t, []string{"b", "a", "d"}, bodies(q.lease(9)))
		q.requireCounts(0, 3, 1)
		q.settle(wire.OutcomeRelease, nil, held...)
		q.maintain()
		require.Equal(t, []string{"q", "q.dead", "q01", "q02"}, q.queueNames())
		q.wait(100)
		require.ElementsMatch(t, []string{"a", "b", "c", "d", "held", "stays"}, q.drain())
	})
}

func TestShrinkingSurvivesACrash(t *testing.T) {
	atEveryCrash(t, `{"children": 2}`, func(q, crasher subject) {
		q.spread("", texts(numbers(0, 4)...)...)
		_ = crasher.tryPut(`{"children": 1}`)
		q.wait(30)
		q.maintain()
		require.ElementsMatch(q.t, numbers(0, 4), q.drain())
		require.Equal(q.t, q.settings().Children == 2, slices.Contains(q.queueNames(), "q01"))
	})
}

func TestARedriveIntoAChildThatIsThenRemovedMovesOnce(t *testing.T) {
	atEveryCrash(t, `{"children": 2}`, func(q, crasher subject) {
		q.child(1).publish(text("a"))
		q.child(1).settle(wire.OutcomeExpire, nil, q.child(1).lease(1)...)
		_, _ = crasher.engine.Redrive(q.ctx, q.dead().ref, wire.RedriveRequest{}, nil)
		q.put(`{"children": 1}`)
		q.wait(30)
		q.maintain()
		q.dead().redrive(wire.RedriveRequest{})
		require.Equal(q.t, []string{"a"}, q.drain())
		q.dead().requireCounts(0, 0, 0)
	})
}

func TestASpreadThatRacesWithShrinkingLosesNothing(t *testing.T) {
	onBothTables(t, `{"children": 2}`, func(t *testing.T, q subject) {
		q.spread("", keyed("k", "a"))
		q.frozenBefore("update", "p:", func() { q.put(`{"children": 1}`) }).spread("key", keyed("k", "b"))
		require.Equal(t, []string{"q", "q.dead"}, q.queueNames())
		q.maintain()
		require.Equal(t, []string{"a", "b"}, q.drain())
	})
}
