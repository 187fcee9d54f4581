package queue_test

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

// Each of these is the shortest form of a failure under faults, most from shared/simulation.

func TestAFailedPageTurnIsNotRememberedAsDone(t *testing.T) {
	q := inMemory(t, `{}`)
	publisher := q.once("update", "q:", func(write) error { return table.ErrThrottled })
	_, err := publisher.tryPublish("", text("refused"))
	require.ErrorIs(t, err, table.ErrThrottled)
	publisher.publish(text("answered"))
	require.Equal(t, []string{"answered"}, q.cold().drain())
}

func TestManyUnfinishedPublishesToATopicAllReachItsSubscribers(t *testing.T) {
	const unfinished = 20
	q := inMemory(t, `{}`)
	topic := q.topic("t", `{}`)
	q.subscribe("t", `{}`)
	for n := range unfinished {
		_, err := topic.once("update", "q:default/queue/q", func(write) error { return errCrash }).tryPublish(strconv.Itoa(n), texts("a", "b")...)
		require.ErrorIs(t, err, errCrash)
	}
	topic.publish(text("crowds the page"))
	topic.publishAs("0", texts("a", "b")...)
	q.requireCounts(3, 0, 0)
	q.wait(60)
	q.maintain()
	q.requireCounts(2*unfinished+1, 0, 0)
}

// laggingIndex shows nothing until it has caught up.
type laggingIndex struct {
	table.Table
	caughtUp atomic.Bool
}

func (l *laggingIndex) QueryIndex(ctx context.Context, span table.Span) (table.Entries, error) {
	if !l.caughtUp.Load() {
		return table.Entries{}, nil
	}
	return l.Table.QueryIndex(ctx, span)
}

func TestAnOrderedQueueIsNotDeletedWithAMessageThatTheIndexDoesNotShowYet(t *testing.T) {
	q := inMemory(t, `{"ordered": true}`)
	q.publish(wire.Outgoing{Body: wire.JSON("1"), Key: "k"})
	index := &laggingIndex{Table: q.table}
	go func() {
		q.clock.AwaitTimers(1)
		index.caughtUp.Store(true)
		q.wait(5)
	}()
	require.ErrorIs(t, q.through(index).engine.Delete(q.ctx, q.ref, false), problem.NotEmpty)
	require.Equal(t, []string{"1"}, q.drain())
}

func TestAStalePublisherDoesNotRestartALanesCount(t *testing.T) {
	q := inMemory(t, `{}`)
	q.publish(texts("a", "b", "c")...)
	_, err := q.frozenBefore("update", "p:", func() {
		q.drain()
		for range 3 {
			q.wait(600)
			q.maintain()
		}
	}).tryPublish("", text("stale"))
	require.ErrorIs(t, err, problem.Unavailable)
	q.publish(text("d"))
	require.EqualValues(t, 4, q.status().Published)
}

func TestAPurgeThatIsFrozenPastItsWindowDoesNotPurgeAgain(t *testing.T) {
	q := inMemory(t, `{}`)
	q.purge("k")
	q.publish(text("after the purge"))
	_, err := q.frozenBefore("put", "s:", func() {
		q.wait(600)
		q.maintain()
	}).engine.Purge(q.ctx, q.ref, false, "k")
	require.ErrorIs(t, err, problem.Unavailable)
	require.Equal(t, []string{"after the purge"}, q.drain())
}

func TestAMessageThatArrivesDuringALeaseIsNeitherDamagedNorExpired(t *testing.T) {
	for _, settings := range []string{`{"ordered": true}`, `{"ordered": true, "expireSeconds": 60}`} {
		t.Run(settings, func(t *testing.T) {
			q := inMemory(t, settings)
			q.publish(keyed("k", "a"))
			consumer := q.frozenBefore("update", "p:", func() {
				q.drain()
				q.publish(keyed("k", "b"))
			})
			require.Equal(t, []string{"b"}, bodies(consumer.lease(9)))
		})
	}
}

func TestADeadLetterIsKeptWhenItsTopicGetsASubscriberDuringTheMove(t *testing.T) {
	q := inMemory(t, `{}`)
	q.topic("t", `{}`)
	q.put(`{"onExpire": {"forced_expire": {"topic": "t"}}}`).publish(text("a"))
	leased := q.lease(1)
	q.once("update", "q:default/topic/t", func(write) error { return errCrash }).settle(wire.OutcomeExpire, nil, leased...)
	late := q.queue("late", `{}`).subscribe("t", `{}`)
	q.wait(60)
	q.maintain()
	require.Equal(t, []string{"a"}, append(q.dead().drain(), late.drain()...))
}

func TestAMoveThatIsFinishedADayLateKeepsItsBodyFromTheCollector(t *testing.T) {
	q := inMemory(t, `{}`)
	q.publish(text("a"))
	// The copy is stored, and the dead-letter queue gets no page that the collector could seal.
	q.once("put", "p:", func(write) error { return errCrash }).settle(wire.OutcomeExpire, nil, q.lease(1)...)
	q.wait(25 * 3600)
	q.frozenBefore("put", "p:", q.maintain).lease(1)
	require.Equal(t, []string{"a"}, q.dead().drain())
}

func TestALateSheetUnderARemadePageBringsNothingBack(t *testing.T) {
	q := inMemory(t, `{"leaseSeconds": 10}`)
	// One instance stands before it makes the first page, and another before it makes a sheet of that.
	var remakePage, copySheet func() error
	_, err := q.once("put", "p:", func(w write) error { remakePage = w.send; return errCrash }).tryPublish("", text("never"))
	require.ErrorIs(t, err, errCrash)
	q.publish(texts(numbers(0, 50)...)...)
	for range 19 {
		q.lease(1)
	}
	q.once("put", "p:", func(w write) error { copySheet = w.send; return errCrash }).lease(1)
	q.wait(10)
	require.Len(t, q.drain(), 50)
	q.letRetentionFinish()
	require.NoError(t, remakePage())
	require.NoError(t, copySheet())

	q.publish(text("new"))
	require.Equal(t, []string{"new"}, q.drain())
	require.NotContains(t, q.logs.text.String(), "damaged")
	q.letRetentionFinish()
	require.Empty(t, q.leftovers())
}

func TestAnAttemptThatAPurgeOvertookAgreesWithItsRetryOnAnOrderedQueue(t *testing.T) {
	q := inMemory(t, `{"ordered": true}`)
	q.publish(keyed("k", "purged"))
	var retried []string
	ids := q.frozenBefore("update", "p:", func() {
		q.purge("")
		retried = q.publishAs("key", keyed("k", "once"))
	}).publishAs("key", keyed("k", "once"))
	require.Equal(t, retried, ids)
	require.Equal(t, []string{"once"}, q.drain())
	q.letRetentionFinish()
	require.Empty(t, q.leftovers())
}

func TestAPageThatIsSentTwiceDoesNotComeBackInARemovedChild(t *testing.T) {
	q := inMemory(t, `{"children": 2}`)
	var resend func() error
	q.once("put", "p:", func(w write) error { resend = w.send; return w.send() }).spread("", keyed("k", "a"))
	q.drain()
	q.frozenBefore("update", "p:", func() {
		q.put(`{"children": 1}`).maintain()
		require.NoError(t, table.IgnoreRefusal(resend()))
	}).spread("", keyed("k", "b"))
	require.Equal(t, []string{"b"}, q.drain())
}

func TestASpreadFindsTheTailOfAChildThatOthersHaveFilled(t *testing.T) {
	q := inMemory(t, `{"children": 2}`)
	q.spread("", keyed("k", "first"))
	q.frozenBefore("update", "p:", func() {
		for _, body := range numbers(0, 5*pageSlots) {
			q.spread("", keyed("k", body))
		}
	}).spread("key", keyed("k", "overtaken"))
	require.Len(t, q.drain(), 5*pageSlots+2)
}

func TestRetentionThatWasFrozenThroughAPurgeDeadLettersNothing(t *testing.T) {
	q := inMemory(t, `{"maxDeliveries": 1}`)
	q.publish(text("purged"))
	q.lease(1)
	q.wait(70)
	q.frozenBefore("update", "p:", func() { q.purge("") }).maintain()
	q.dead().requireCounts(0, 0, 0)
}

func TestAMessageIsNoOlderThanTheAttemptThatStoredIt(t *testing.T) {
	q := inMemory(t, `{"expireSeconds": 30}`)
	q.publish(text("opens the page"))
	q.drain()
	q.frozenBefore("put", "s:", func() {
		q.wait(40)
		_, err := q.once("update", "p:", func(write) error { return errCrash }).tryPublish("k", text("young"))
		require.ErrorIs(t, err, errCrash)
	}).publishAs("k", text("young"))
	q.maintain()
	require.Equal(t, []string{"young"}, q.drain())
}

func TestARetryThatIsDealtOtherwiseSeesAPurgeOfTheFirstAttemptsChild(t *testing.T) {
	q := inMemory(t, `{"children": 2}`)
	// The retrier takes turns, so it would itself pick the other child in about half of the rounds.
	for _, key := range numbers(0, 20) {
		q.spread("", texts("opens", "both")...)
		q.wait(6)
		q.spread("", texts("remembers", "both")...)
		_, err := q.cold().engine.Purge(q.ctx, q.ref, true, "")
		require.NoError(t, err)
		request := wire.PublishRequest{Spread: true, Messages: []wire.Outgoing{{Body: text("kept").Body, DedupID: key}}}
		noteOnly, _ := q.crashing(1, true)
		_, err = noteOnly.engine.Publish(q.ctx, q.ref, request, key)
		require.ErrorIs(t, err, errCrash)
		q.spread(key, request.Messages...)
		require.Equal(t, []string{"kept"}, q.cold().drain())
	}
}

func TestAChildThatOutlivesItsBaseDoesNotVouchForIt(t *testing.T) {
	q := inMemory(t, `{"children": 2}`)
	deleter := q.through(intercepted{q.table, func(w write) error {
		if w.key == q.ref.Key() {
			q.spread("", text("makes the deleted children anew"))
		}
		return w.send()
	}})
	require.NoError(t, deleter.engine.Delete(q.ctx, q.ref, true))
	_, err := q.engine.Publish(q.ctx, q.ref, wire.PublishRequest{Messages: texts("a"), Spread: true}, "k")
	require.ErrorIs(t, err, problem.QueueNotFound)
}

func TestAnEditOfADeletedBaseLeavesItsSuccessorsChildrenAlone(t *testing.T) {
	q := inMemory(t, `{"children": 2}`)
	editor := q.once("update", "q:default/queue/q", func(w write) error {
		err := w.send()
		require.NoError(t, q.engine.Delete(q.ctx, q.ref, true))
		q.put(`{"children": 2, "team": "new"}`)
		return err
	})
	require.ErrorIs(t, editor.tryPut(`{"team": "old"}`), problem.QueueNotFound)
	require.Equal(t, "new", q.child(1).settings().Team)
}

// slowToPages stops before its first read of a page while the world goes on.
type slowToPages struct {
	table.Table
	meanwhile func()
}

func (s slowToPages) Get(ctx context.Context, key table.Key, c table.Consistency) (table.Item, error) {
	if strings.HasPrefix(key.PK, "p:") {
		s.meanwhile()
	}
	return s.Table.Get(ctx, key, c)
}

func TestAReplayThatAPurgeOvertakesShowsNothingPurged(t *testing.T) {
	q := inMemory(t, `{"replaySeconds": 3600}`)
	q.publish(text("purged"))
	leased, operator := q.lease(1), q.cold()
	replayer := q.through(slowToPages{q.table, sync.OnceFunc(func() {
		operator.purge("")
		require.Equal(t, []wire.Verdict{wire.Gone}, q.ack(leased...))
	})})
	require.Empty(t, replayer.replay(wire.ReplayRequest{}))
	require.Zero(t, q.status().Pending)
}

func TestAPageThatIsPutAgainAfterAPurgeLeavesNoGarbage(t *testing.T) {
	q := inMemory(t, `{}`)
	var echo func() error
	q.once("put", "p:", func(w write) error { echo = w.send; return w.send() }).publish(text("opens the page"))
	q.frozenBefore("update", "p:", func() {
		q.purge("")
		q.maintain()
		_ = echo()
	}).publish(text("under way"))
	q.drain()
	q.letRetentionFinish()
	require.Empty(t, q.leftovers())
}

func TestAKeyThatIsOpenedOnAnErasedPageLeavesNoGarbage(t *testing.T) {
	q := inMemory(t, `{"ordered": true}`)
	_, err := q.once("put", "k:", func(w write) error {
		q.letRetentionFinish()
		return cmp.Or(w.send(), errCrash)
	}).tryPublish("", keyed("k", "never stored"))
	require.ErrorIs(t, err, errCrash)
	q.letRetentionFinish()
	require.Empty(t, q.leftovers())
}

func TestACopyThatAFrozenPublisherPlannedIsFinishedOnce(t *testing.T) {
	q := inMemory(t, `{"ordered": true}`)
	topic := q.topic("news", `{}`)
	q.subscribe("news", `{}`)
	_, err := topic.frozenBefore("update", "p:", func() { q.wait(3600) }).tryPublish("", keyed("a", "1"), keyed("b", "2"))
	require.ErrorIs(t, err, problem.Unavailable)
	// This run copies both, and then fails to say so on the topic's page.
	_, _ = q.through(intercepted{q.table, func(w write) error {
		if w.is("update", "p:") && strings.Contains(w.key.PK, "-d0-") {
			return errCrash
		}
		return w.send()
	}}).engine.Maintain(q.ctx)
	q.wait(60)
	q.maintain()
	require.ElementsMatch(t, []string{"1", "2"}, q.drain())
	require.Zero(t, topic.status().Pending)
}

func TestAttemptsThatAPurgeOvertakesAnswerOneID(t *testing.T) {
	q := inMemory(t, `{"ordered": true}`)
	for _, body := range numbers(0, pageSlots+1) {
		q.publish(keyed("k", body))
	}
	var second []string
	first := q.frozenBefore("update", "p:", func() {
		second = q.frozenBefore("put", "s:", func() {
			q.purge("")
			// Retention erases the key's first page, and cannot seal its last.
			_, _ = q.through(intercepted{q.table, func(w write) error {
				if w.is("update", "p:") {
					return errCrash
				}
				return w.send()
			}}).engine.Maintain(q.ctx)
		}).publishAs("key", keyed("k", "once"))
	}).publishAs("key", keyed("k", "once"))
	require.Equal(t, first, second)
}
