package queue_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/queue"
	"github.com/sluice/sluice/shared/wire"
)

func TestADeadLetterSaysWhereItCameFromAndWhy(t *testing.T) {
	onBothTables(t, `{"maxDeliveries": 2}`, func(t *testing.T, q subject) {
		sent := wire.Outgoing{Body: text("a").Body, Attributes: map[string]string{"x": "y"}, Key: "k"}
		id := q.put(`{"priority": "4"}`).publish(sent)[0]
		q.ackWith(wire.AckRequest{Outcome: wire.OutcomeCancel, Reason: "timeout"}, q.lease(1)...)
		q.wait(1)
		q.lease(1)
		q.wait(70)
		q.maintain() // nobody polls
		status := q.status()
		require.Equal(t, []int64{0, 1, 0}, []int64{status.Pending, status.Dead, status.Consumed})
		got := q.dead().leaseWith(wire.LeaseRequest{Filter: `dead.detail == "timeout"`})[0]
		require.Equal(t, &wire.Dead{
			Reason: wire.MaxDeliveries, Detail: "timeout", Queue: "q", ID: id, Deliveries: 2, PublishedAt: start, At: start.Add(71 * time.Second),
		}, got.Dead)
		require.Equal(t, sent, asSent(got))
		require.Equal(t, 4, got.Priority)
		_, err := q.engine.Ack(q.ctx, q.dead().ref, wire.AckRequest{Receipts: []string{got.Receipt}, Outcome: wire.OutcomeExpire})
		require.ErrorIs(t, err, problem.Conflict)
	})
}

func reasons(q subject) map[string]wire.Reason {
	byBody := map[string]wire.Reason{}
	for _, m := range q.browse(wire.BrowseRequest{}) {
		byBody[bodies([]wire.Message{m})[0]] = m.Dead.Reason
	}
	return byBody
}

func TestEachReasonDeadLetters(t *testing.T) {
	onBothTables(t, `{"maxCancels": 2, "expireSeconds": 600}`, func(t *testing.T, q subject) {
		q.publish(text("forced"), text("cancelled"), text("backing off"), text("held"), text("waiting"), later(599, "delayed"))
		q.settle(wire.OutcomeExpire, nil, q.lease(1)...)
		q.settle(wire.OutcomeCancel, new(0), q.lease(1)...)
		q.settle(wire.OutcomeCancel, new(0), q.lease(1)...)
		q.settle(wire.OutcomeCancel, new(9999), q.lease(1)...)
		held := q.leaseWith(wire.LeaseRequest{LeaseSeconds: 9999})
		q.wait(599)
		q.maintain()
		require.Len(t, reasons(q.dead()), 2)
		q.wait(2)
		q.maintain()
		require.Equal(t, map[string]wire.Reason{
			"forced": wire.ForcedExpire, "cancelled": wire.MaxCancels, "backing off": wire.TimeLimit, "waiting": wire.TimeLimit, "delayed": wire.TimeLimit,
		}, reasons(q.dead()))
		q.done(held...)
	})
}

func TestAnExpiredMessageIsNeverLeased(t *testing.T) {
	onBothTables(t, `{"expireSeconds": 10}`, func(t *testing.T, q subject) {
		q.publishSingly(numbers(0, pageSlots+3)...)
		q.wait(1)
		q.publish(text("young"))
		q.wait(9)
		require.Equal(t, []string{"young"}, bodies(q.lease(1)))
		require.Equal(t, numbers(0, pageSlots+3), q.dead().drain())
	})
}

func TestRetentionExpiresALongBacklog(t *testing.T) {
	q := inMemory(t, `{"expireSeconds": 10}`)
	q.publishSingly(numbers(0, 70*pageSlots)...)
	q.wait(11)
	q.publish(text("young"))
	q.maintain()
	q.requireCounts(1, 0, 0)
	require.Equal(t, numbers(0, 70*pageSlots), q.dead().drain())
}

func TestOnExpireRoutesByReason(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		var alerts []queue.Expired
		q.engine = queue.New(queue.Options{Table: q.table, Clock: q.clock, OnExpired: func(_ context.Context, expired queue.Expired) error {
			alerts = append(alerts, expired)
			return nil
		}})
		full := q.queue("full", `{"capacity": 1}`)
		full.publish(text("fills it"))
		q.topic("failures", `{}`)
		listener := q.queue("listener", `{}`).subscribe("failures", `{"filter": "body == 'heard'"}`)
		expire := func(route string, bodies ...string) {
			q.put(`{"onExpire": null}`).put(`{"onExpire": {"forced_expire": ` + route + `}}`).publish(texts(bodies...)...)
			q.settle(wire.OutcomeExpire, nil, q.lease(9)...)
		}
		expire(`{"queue": "full"}`, "past capacity")
		expire(`{"queue": "missing"}`, "no target")
		expire(`{"topic": "failures"}`, "heard", "unheard")
		expire(`{"discard": true, "alert": true}`, "x", "y")
		require.Equal(t, []string{"fills it", "past capacity"}, full.drain())
		require.Equal(t, map[string]wire.Reason{"heard": wire.ForcedExpire}, reasons(listener))
		require.Equal(t, []string{"no target", "unheard"}, q.dead().drain())
		require.Len(t, alerts, 1)
		require.Equal(t, 2, alerts[0].Count)
		q.requireCounts(0, 0, 0)
	})
}

func TestCyclesOfDeadLettersAreRefused(t *testing.T) {
	onBothTables(t, `{"deadLetterQueue": "b"}`, func(t *testing.T, q subject) {
		q.topic("t.1", `{}`)
		b := q.queue("b", `{"onExpire": {"time_limit": {"topic": "t.1"}}}`)
		require.ErrorContains(t, q.tryPut(`{"deadLetterQueue": "q"}`), "cycle")
		require.ErrorContains(t, b.tryPut(`{"onExpire": {"max_cancels": {"queue": "q"}}}`), "cycle: b → q → b")
		for _, topic := range []string{"t.1", "t.*"} {
			_, err := q.engine.Subscribe(q.ctx, catalog.Topic(wire.DefaultProject, topic), q.ref, nil, true)
			require.ErrorContains(t, err, "cycle")
		}
	})
}

func TestADeadLetterMovesOnceWhereverTheMoverCrashes(t *testing.T) {
	atEveryCrash(t, `{"maxDeliveries": 1}`, func(q, crasher subject) {
		q.publish(text("a"), urgent(1, "b"), text("c"))
		_, _ = crasher.engine.Ack(q.ctx, q.ref, wire.AckRequest{Receipts: receipts(q.lease(3)), Outcome: wire.OutcomeCancel})
		q.wait(70)
		q.maintain()
		q.requireCounts(0, 0, 0)
		require.Zero(q.t, q.status().Consumed)
		require.Equal(q.t, []string{"b", "a", "c"}, q.dead().drain())
		q.letRetentionFinish()
		require.Empty(q.t, q.leftovers())
	})
}

func (s subject) redrive(request wire.RedriveRequest) (moved, skipped int) {
	s.t.Helper()
	for {
		result, err := s.engine.Redrive(s.ctx, s.ref, request, nil)
		require.NoError(s.t, err)
		if moved, skipped, request.Cursor = moved+result.Moved, skipped+result.Skipped, result.Cursor; result.Cursor == "" {
			return moved, skipped
		}
	}
}

func TestRedriveSendsMatchesBackWhereTheyCameFrom(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		other, dead := q.queue("other", `{"deadLetterQueue": "q.dead"}`), q.dead()
		q.publish(text("a"), text("stays"), urgent(2, "b"))
		other.publish(text("c"))
		q.settle(wire.OutcomeExpire, nil, q.lease(9)...)
		other.settle(wire.OutcomeExpire, nil, other.lease(9)...)
		dead.publish(text("no origin"))
		request := wire.RedriveRequest{Filter: `body != "stays"`, DryRun: true}
		for _, left := range []int64{5, 2} {
			moved, skipped := dead.redrive(request)
			require.Equal(t, []int{3, 1}, []int{moved, skipped})
			dead.requireCounts(left, 0, 0)
			request.DryRun = false
		}
		back := q.lease(9)
		require.Equal(t, []string{"b", "a"}, bodies(back))
		require.Nil(t, back[0].Dead)
		require.Equal(t, []int{2, 1}, []int{back[0].Priority, back[0].Deliveries})
		dead.redrive(wire.RedriveRequest{Into: "other"})
		require.Equal(t, []string{"c", "stays", "no origin"}, other.drain())
	})
}

func TestRedriveResumesAfterACrash(t *testing.T) {
	atEveryCrash(t, `{}`, func(q, crasher subject) {
		q.publish(texts("a", "b")...)
		q.settle(wire.OutcomeExpire, nil, q.lease(9)...)
		_, _ = crasher.engine.Redrive(q.ctx, q.dead().ref, wire.RedriveRequest{}, nil)
		q.dead().redrive(wire.RedriveRequest{})
		q.wait(30)
		q.maintain()
		require.Equal(q.t, []string{"a", "b"}, q.drain())
		q.dead().requireCounts(0, 0, 0)
	})
}

func TestRedriveOfALongQueueTakesSeveralCalls(t *testing.T) {
	q := inMemory(t, `{}`)
	const count = 20_000
	for n := 0; n < count; n += 1000 {
		q.publish(texts(numbers(n, n+1000)...)...)
		q.settle(wire.OutcomeExpire, nil, q.lease(1000)...)
	}
	first, err := q.engine.Redrive(q.ctx, q.dead().ref, wire.RedriveRequest{}, nil)
	require.NoError(t, err)
	require.NotEmpty(t, first.Cursor)
	rest, _ := q.dead().redrive(wire.RedriveRequest{Cursor: first.Cursor})
	require.Equal(t, count, first.Moved+rest)
	require.Equal(t, numbers(0, count), q.drain())
}
