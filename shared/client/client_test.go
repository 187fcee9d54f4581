package client_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

func TestRefusalsMatchTheirCodesAndAreNotRetried(t *testing.T) {
	f := start(t, client.Patch{"capacity": 1})
	_, err := f.queue.Publish(t.Context(), numbered(2)...)
	require.ErrorIs(t, err, problem.QueueFull)
	require.NotErrorIs(t, err, client.ErrMayHaveApplied)
	require.Equal(t, 1, f.network.count("messages"))

	_, err = f.Queue("absent").Status(t.Context())
	require.ErrorIs(t, err, problem.QueueNotFound)
	require.True(t, client.Missing(err))
}

func TestLostAnswersTakeEffectOnce(t *testing.T) {
	f := start(t, nil)
	f.network.lose(2)
	f.publish(t, numbered(3)...)
	require.Equal(t, 3, f.network.count("messages"))
	require.EqualValues(t, 3, f.status(t).Published)

	f.network.lose(1)
	require.NoError(t, f.queue.Delete(t.Context(), true))
	require.ErrorIs(t, f.queue.Delete(t.Context(), true), problem.QueueNotFound)

	f.network.lose(1)
	_, err := f.CreateKey(t.Context(), wire.KeyRequest{Name: "worker", Role: wire.RoleConsumer})
	require.ErrorIs(t, err, client.ErrMayHaveApplied)
	keys, err := client.Collect(f.Keys(t.Context()))
	require.NoError(t, err)
	require.Len(t, keys, 1)
}

func TestRetriesHonourRetryAfterAndEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := time.Now()
		var attempts []time.Duration
		c := scripted(t, func(*http.Request) (*http.Response, error) {
			attempts = append(attempts, time.Since(started))
			return reply(http.StatusTooManyRequests, `{"message":"Too Many Requests"}`, "Retry-After", "25"), nil
		})
		_, err := c.Queue("jobs").Status(t.Context())
		require.ErrorIs(t, err, problem.Overloaded)
		require.NotErrorIs(t, err, client.ErrMayHaveApplied)
		require.Len(t, attempts, 3)
		require.GreaterOrEqual(t, attempts[1], 25*time.Second)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = c.Queue("jobs").Status(ctx)
		require.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

func TestAnswersThatAreNotSluicesAreErrors(t *testing.T) {
	for status, body := range map[int]string{http.StatusOK: "<html>", http.StatusCreated: "{}", http.StatusFound: ""} {
		c := scripted(t, func(r *http.Request) (*http.Response, error) {
			require.Equal(t, http.MethodPost, r.Method)
			return reply(status, body, "Location", "/elsewhere"), nil
		})
		_, err := c.Queue("jobs").Publish(t.Context(), numbered(1)...)
		require.Error(t, err, status)
	}
}

func TestNamesAndBodiesCannotChangeTheRequest(t *testing.T) {
	var paths []string
	c := scripted(t, func(r *http.Request) (*http.Response, error) {
		paths = append(paths, r.URL.RequestURI())
		return reply(http.StatusNoContent, ""), nil
	})
	require.NoError(t, c.Queue("a/b?force=true").Delete(t.Context(), false))
	require.ErrorIs(t, c.Queue("..").Delete(t.Context(), false), problem.InvalidRequest)
	require.ErrorIs(t, c.Queue("jobs").DeleteMessage(t.Context(), ""), problem.InvalidRequest)
	_, err := c.Queue("jobs").Publish(t.Context(), wire.Outgoing{Body: wire.JSON(`1,"priority":255`)})
	require.ErrorIs(t, err, problem.InvalidRequest)
	require.Equal(t, []string{"/stage/v1/projects/default/queues/a%2Fb%3Fforce=true"}, paths)
}

func TestCursorsAreFollowedThroughEmptyPages(t *testing.T) {
	answering := func(answers ...string) *client.Client {
		return scripted(t, func(*http.Request) (*http.Response, error) {
			next := answers[0]
			answers = answers[1:]
			return reply(http.StatusOK, next), nil
		})
	}
	keys, err := client.Collect(answering(`{"items":[{"id":"a"}],"cursor":"1"}`, `{"items":[],"cursor":"2"}`, `{"items":[{"id":"b"}]}`).Keys(t.Context()))
	require.NoError(t, err)
	require.Equal(t, []wire.Key{{ID: "a"}, {ID: "b"}}, keys)

	leased, err := answering(`{"messages":[],"cursor":"1"}`, `{"messages":[{"id":"a"}],"cursor":"2"}`).Queue("jobs").Lease(t.Context(), wire.LeaseRequest{Filter: "true"})
	require.NoError(t, err)
	require.Equal(t, wire.LeaseResult{Messages: []wire.Message{{ID: "a"}}, Cursor: "2"}, leased)
}

func TestBrowsePagesThroughARealQueue(t *testing.T) {
	f := start(t, nil)
	f.publish(t, numbered(25)...)
	messages, err := client.Collect(f.queue.Browse(t.Context(), wire.BrowseRequest{Filter: "body >= 5", Paging: wire.Paging{Limit: 7}}))
	require.NoError(t, err)
	require.Len(t, messages, 20)
	require.Equal(t, "24", string(messages[19].Body))
}

func TestPagesGrowUnlessTheirSizeIsGiven(t *testing.T) {
	f := start(t, nil)
	f.publish(t, numbered(1000)...)
	before := f.network.count("messages")
	require.Len(t, f.browse(t, "jobs"), 1000)
	require.Equal(t, 2, f.network.count("messages")-before)

	_, err := client.Collect(f.queue.Browse(t.Context(), wire.BrowseRequest{Paging: wire.Paging{Limit: 300}}))
	require.NoError(t, err)
	require.Equal(t, 2+4, f.network.count("messages")-before)
}

func TestExportLeavesThePageSizeToTheServer(t *testing.T) {
	var queries []string
	c := scripted(t, func(r *http.Request) (*http.Response, error) {
		if queries = append(queries, r.URL.RawQuery); len(queries) == 1 {
			return reply(http.StatusOK, "a\n", wire.HeaderCursor, "next"), nil
		}
		return reply(http.StatusOK, "b\n"), nil
	})
	var rows strings.Builder
	require.NoError(t, c.Queue("jobs").ExportSamples(t.Context(), 30, &rows))
	require.Equal(t, "a\nb\n", rows.String())
	require.Equal(t, []string{"days=30", "cursor=next&days=30"}, queries)
}

func TestABatchEndsAtTheLimitOnBarriers(t *testing.T) {
	var batch client.Batch
	barrier := wire.Outgoing{Body: wire.JSON("1"), Barrier: true}
	for range wire.MaxBarriers {
		require.True(t, batch.Add(barrier))
	}
	require.False(t, batch.Add(barrier))
	require.True(t, batch.Add(wire.Outgoing{Body: wire.JSON("2")}))
	require.Len(t, batch.Messages, wire.MaxBarriers+1)
	start(t, nil).publish(t, batch.Messages...)
}

func TestViewPagesMergeExactly(t *testing.T) {
	var merged client.Groups
	for _, page := range []string{
		`[{"key":["a"],"count":1,"sum":[9223372036854775807,null,1],"min":[9007199254740993],"max":[9007199254740992]},{"key":[1],"count":1}]`,
		`[{"key":["a"],"count":2,"sum":[2,5,0.5],"min":[9007199254740992],"max":[9007199254740993]},{"key":["1"],"count":4}]`,
		`[{"key":["a"],"count":1,"sum":[null,null,null],"min":[null],"max":[2.5]}]`,
	} {
		var groups []wire.Group
		require.NoError(t, wire.Unmarshal([]byte(page), &groups))
		merged.Add(groups)
	}
	encoded, err := wire.Marshal(merged.Sorted())
	require.NoError(t, err)
	//nolint:testifylint // JSONEq compares numbers as floats, which is the fault to catch.
	require.Equal(t, `[{"key":["1"],"count":4},{"key":["a"],"count":4,"sum":[9223372036854775809,5,1.5],`+
		`"min":[9007199254740992],"max":[9007199254740993]},{"key":[1],"count":1}]`, string(encoded))
}

func TestDecimalTotalsDoNotDependOnWhereAPageEnds(t *testing.T) {
	var merged client.Groups
	for _, sum := range []string{"9007199254740993", "0.25", "0.25"} {
		merged.Add([]wire.Group{{Sum: []wire.JSON{wire.JSON(sum)}}})
	}
	require.Equal(t, "9007199254740993.5", string(merged.Sorted()[0].Sum[0]))
}

// An HTTP API escapes JSON into the function's event, and passes other types as base64.
func TestAFullBatchOfQuotesFitsLambdasEvent(t *testing.T) {
	const lambdaLimit = 6 << 20
	c := scripted(t, func(r *http.Request) (*http.Response, error) {
		body, err := io.ReadAll(r.Body)
		require.NoError(t, err)
		var inEvent any = body
		if r.Header.Get("Content-Type") == "application/json" {
			inEvent = string(body)
		}
		event, err := wire.Marshal(inEvent)
		require.NoError(t, err)
		require.Less(t, len(event), lambdaLimit)
		return reply(http.StatusOK, `{"ids":["1","2","3","4"]}`), nil
	})
	message := wire.Outgoing{Body: wire.JSON(`"` + strings.Repeat(`\"`, 500_000) + `"`)}
	_, err := c.Queue("jobs").Publish(t.Context(), message, message, message, message)
	require.NoError(t, err)
}

func publishEach(t *testing.T, publisher *client.Publisher, messages []wire.Outgoing) (ids []string, errs []error) {
	ids, errs = make([]string, len(messages)), make([]error, len(messages))
	var callers sync.WaitGroup
	for i, message := range messages {
		callers.Go(func() { ids[i], errs[i] = publisher.Publish(t.Context(), message) })
	}
	callers.Wait()
	return ids, errs
}

func TestPublisherBatchesAndGivesEachCallerItsOwnID(t *testing.T) {
	f := start(t, nil)
	messages := numbered(2 * wire.MaxBatch)
	ids, errs := publishEach(t, f.queue.Publisher(client.PublisherOptions{}), messages)
	require.NoError(t, errors.Join(errs...))
	require.Less(t, f.network.count("messages"), len(messages)/10)

	bodies := map[string]wire.JSON{}
	for _, stored := range f.browse(t, "jobs") {
		bodies[stored.ID] = stored.Body
	}
	require.Len(t, bodies, len(messages))
	for i, id := range ids {
		require.Equal(t, messages[i].Body, bodies[id])
	}
}

func TestPublisherFailsOnlyTheBadMessage(t *testing.T) {
	f := start(t, nil)
	messages := numbered(20)
	messages[3].Priority, messages[11].Body = new(999), wire.JSON("{")
	_, errs := publishEach(t, f.queue.Publisher(client.PublisherOptions{Linger: 100 * time.Millisecond}), messages)
	for i, err := range errs {
		require.Equal(t, i == 3 || i == 11, errors.Is(err, problem.InvalidRequest), i)
	}
	require.EqualValues(t, 18, f.status(t).Published)
}

func TestABatchStaysWithinTheRequestLimit(t *testing.T) {
	for _, message := range []wire.Outgoing{
		{Data: make([]byte, 9000)},
		{Body: wire.JSON(`"` + strings.Repeat("x", 9000) + `"`), Priority: new(255), DelaySeconds: new(wire.MaxDelaySeconds), Key: "k", DedupID: "d"},
		{Body: wire.JSON("1"), Attributes: map[string]string{"a": strings.Repeat("\x01", 2000)}},
	} {
		var batch client.Batch
		for batch.Add(message) {
			require.LessOrEqual(t, len(batch.Messages), wire.MaxBatch)
		}
		request, err := wire.Marshal(wire.PublishRequest{Messages: batch.Messages, Spread: true})
		require.NoError(t, err)
		require.LessOrEqual(t, len(request), wire.MaxRequestBytes)
		require.Greater(t, len(request), wire.MaxRequestBytes*9/10)
	}
}
