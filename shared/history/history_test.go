package history_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/history"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/memory"
	"github.com/sluice/sluice/shared/wire"
)

const (
	annex = "annex"
	day   = 24 * time.Hour
)

var start = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

type rowCounter struct {
	table.Table
	rows int
}

func (c *rowCounter) Query(ctx context.Context, span table.Span) (table.Rows, error) {
	reply, err := c.Table.Query(ctx, span)
	c.rows += len(reply.Rows)
	return reply, err
}

// poll records samples whose backlog is 1 but for every thousandth, which has its number.
func poll(t *testing.T, store *history.Store, now *clock.Fake, interval time.Duration, count int) {
	t.Helper()
	for i := 1; i <= count; i++ {
		previous := now.Now()
		now.Advance(interval)
		sample := wire.Sample{At: now.Now(), Pending: 1, Level: wire.LevelOK}
		if i%1000 == 0 {
			sample.Pending, sample.Level = int64(i), wire.LevelAlert
		}
		require.NoError(t, store.Record(t.Context(), annex, sample, previous))
	}
}

func TestAPageOfSamplesPastOneReplyReadsOnlyItsOwnRows(t *testing.T) {
	now, counter := clock.NewFake(start), &rowCounter{Table: memory.New()}
	store := history.NewStore(counter, now, 0)
	poll(t, store, now, time.Second, 30_000)
	counter.rows = 0
	const limit = 25_000
	page, err := store.Samples(t.Context(), annex, 0, limit, "")
	require.NoError(t, err)
	require.Len(t, page.Items, limit)
	require.Equal(t, limit+1, counter.rows)
}

func TestEachPeriodKeepsThePeaksAndReadsRollups(t *testing.T) {
	now, counter := clock.NewFake(start), &rowCounter{Table: memory.New()}
	store := history.NewStore(counter, now, 0)
	const interval, polls = 2 * time.Minute, 22_010
	poll(t, store, now, interval, polls)
	for _, days := range []int{3, 7, 14, 30} {
		counter.rows = 0
		past, err := store.Read(t.Context(), annex, days)
		require.NoError(t, err)
		require.LessOrEqual(t, len(past.Items), 1000)
		require.InDelta(t, days*86_400/past.StepSeconds, len(past.Items), 1)
		require.LessOrEqual(t, counter.rows, days*24+31)

		var want, got []int64
		for i := 1000; i <= polls; i += 1000 {
			if time.Duration(polls-i)*interval <= time.Duration(days)*day {
				want = append(want, int64(i))
			}
		}
		for _, point := range past.Items {
			if point.Level == wire.LevelAlert {
				got = append(got, point.Pending)
			}
		}
		require.Equal(t, want, got)
	}
	_, err := store.Read(t.Context(), annex, 5)
	require.ErrorContains(t, err, "3, 7, 14 or 30")
}

func TestAShortHistoryIsThePollsThemselves(t *testing.T) {
	now := clock.NewFake(start)
	store := history.NewStore(memory.New(), now, 0)
	poll(t, store, now, 5*time.Second, 1000)
	past, err := store.Read(t.Context(), annex, 0)
	require.NoError(t, err)
	require.Len(t, past.Items, 1000)
	require.Equal(t, wire.History{Items: past.Items, Days: 7}, past)
}

func TestAMissedRollupIsMadeUpFor(t *testing.T) {
	now, counter := clock.NewFake(start), &rowCounter{Table: memory.New()}
	store := history.NewStore(counter, now, 0)
	for range 2000 {
		now.Advance(time.Minute)
		require.NoError(t, store.Record(t.Context(), annex, wire.Sample{At: now.Now(), Pending: 1, Level: wire.LevelOK}, now.Now()))
	}
	unrolled, err := store.Read(t.Context(), annex, 3)
	require.NoError(t, err)
	poll(t, store, now, time.Hour, 1)
	counter.rows = 0
	rolled, err := store.Read(t.Context(), annex, 3)
	require.NoError(t, err)
	require.Equal(t, unrolled.Items, rolled.Items[:len(rolled.Items)-1])
	require.Less(t, counter.rows, 40)
}

func TestSamplesArePagedNewestFirst(t *testing.T) {
	now := clock.NewFake(start)
	store := history.NewStore(memory.New(), now, 0)
	poll(t, store, now, time.Minute, 6)
	first, err := store.Samples(t.Context(), annex, 0, 3, "")
	require.NoError(t, err)
	second, err := store.Samples(t.Context(), annex, 0, 3, first.Cursor)
	require.NoError(t, err)
	require.Empty(t, second.Cursor)
	for i, sample := range slices.Concat(first.Items, second.Items) {
		require.Equal(t, start.Add(time.Duration(6-i)*time.Minute), sample.At)
	}
	_, err = store.Samples(t.Context(), annex, 0, 3, "nonsense")
	require.ErrorIs(t, err, problem.InvalidCursor)
}

func TestCSVLeavesUnknownCountsEmpty(t *testing.T) {
	rows := history.CSV([]wire.Sample{
		{At: start, Level: wire.LevelOK, Pending: 3, Waiting: 2, InFlight: 1, Consumed: 9},
		{At: start, Level: wire.LevelAlert, Failed: true, ConnectionSeconds: 60},
	}, true)
	require.Equal(t, "at,level,failed,pending,waiting,inFlight,delayed,dead,oldestWaitingSeconds,idleSeconds,connectionSeconds,published,consumed\n"+
		"2026-03-01T00:00:00Z,ok,false,3,2,1,0,0,0,0,0,0,9\n2026-03-01T00:00:00Z,alert,true,,,,,,,,60,,\n", string(rows))
}

func TestCountersSpreadWhatWasConsumedAndForgetItAfterADay(t *testing.T) {
	at := func(minutes int) time.Time { return start.Add(time.Duration(minutes) * time.Minute) }
	counters := history.DecodeCounters(nil, start).With(history.Reading{At: at(5), Consumed: 7}, start)
	// Nothing moved until minute 20, and the next reading came ten minutes after that.
	counters = history.DecodeCounters(counters.Item(), start).With(history.Reading{At: at(30), Consumed: 18}, at(20))
	activity := counters.Activity()
	require.Equal(t, []int64{7, 0, 0, 0, 5, 6, 0}, activity.Consumed[wire.ActivitySteps-7:])
	require.Equal(t, at(35).Add(-day), activity.From)

	tomorrow := history.Reading{At: at(10).Add(day), Consumed: 18}
	require.False(t, counters.Changed(tomorrow))
	require.EqualValues(t, 11, counters.With(tomorrow, tomorrow.At).Activity().Total)
}
