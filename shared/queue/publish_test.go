package queue_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return data
}

func TestMessagesComeBackAsTheyWerePublished(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		sent := []wire.Outgoing{
			{Body: wire.JSON("{ \"z\" : 12345678901234567890123,\n\"a\":\"\\u00e9<\", \"z\":1.0 }"), Attributes: map[string]string{"é": "", "b": "\x00"}, Key: "k"},
			{Body: wire.JSON(`null`), Extra: []byte{1}},
			{Data: []byte{}},
			{Data: []byte{0xff, 0}},
		}
		ids := q.publish(sent...)
		got := q.cold().lease(10)
		require.Len(t, got, len(sent))
		for i, m := range got {
			require.Equal(t, sent[i], asSent(m))
			require.Equal(t, ids[i], m.ID)
			require.Equal(t, 1, m.Deliveries)
			require.Equal(t, start, m.PublishedAt)
			require.Equal(t, start.Add(70e9), m.LeasedUntil)
		}
	})
}

func TestTheLargestMessagesAreStoredWholeAndErasedWhole(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		var sent []wire.Outgoing
		for range 4 {
			sent = append(sent, wire.Outgoing{Data: noise(wire.MaxMessageBytes)})
		}
		q.publish(sent...)
		var got []wire.Message
		for len(got) < len(sent) {
			some := q.lease(1000)
			reply, err := wire.Marshal(wire.LeaseResult{Messages: some})
			require.NoError(t, err)
			require.NotEmpty(t, some)
			require.LessOrEqual(t, len(reply), wire.MaxRequestBytes)
			q.requireCounts(int64(len(sent)-len(got)-len(some)), int64(len(some)), 0)
			q.done(some...)
			got = append(got, some...)
		}
		for i := range sent {
			require.True(t, bytes.Equal(sent[i].Data, got[i].Data))
		}
		q.letRetentionFinish()
		require.Empty(t, q.leftovers())
	})
}

func TestAFewHeavyMessagesAmongManyLightOnesStayInOrder(t *testing.T) {
	q := inMemory(t, `{}`)
	quotes := object(`"%s"`, strings.Repeat(`\"`, wire.MaxMessageBytes/2-1))
	for range 2 {
		q.publish(slices.Concat(texts(numbers(0, 400)...), []wire.Outgoing{quotes, quotes, quotes}, texts(numbers(0, 400)...))...)
	}
	var lengths []int
	for some := q.lease(1000); len(some) > 0; some = q.lease(1000) {
		reply, err := wire.Marshal(wire.LeaseResult{Messages: some})
		require.NoError(t, err)
		escaped, err := wire.Marshal(string(reply))
		require.NoError(t, err)
		require.Less(t, len(escaped), 5<<20)
		for _, m := range some {
			lengths = append(lengths, len(m.Body))
		}
	}
	require.Len(t, lengths, 1606)
	require.Equal(t, []int{5, wire.MaxMessageBytes, wire.MaxMessageBytes, wire.MaxMessageBytes, 3}, lengths[803+399:803+404])
}

func TestPublishLimits(t *testing.T) {
	q := inMemory(t, `{}`)
	nested := func(depth int) wire.Outgoing {
		return object("%s%s", strings.Repeat("[", depth), strings.Repeat("]", depth))
	}
	attributes := func(count int) wire.Outgoing {
		m := wire.Outgoing{Body: wire.JSON(`1`), Attributes: map[string]string{}}
		for _, name := range numbers(0, count) {
			m.Attributes[name] = ""
		}
		return m
	}
	one := func(m wire.Outgoing) []wire.Outgoing { return []wire.Outgoing{m} }
	for field, build := range map[string]func(over int) []wire.Outgoing{
		"messages": func(over int) []wire.Outgoing { return texts(numbers(0, wire.MaxBatch+over)...) },
		"messages[0].body": func(over int) []wire.Outgoing {
			return one(wire.Outgoing{Data: make([]byte, wire.MaxMessageBytes+over)})
		},
		"messages[1].body":         func(over int) []wire.Outgoing { return []wire.Outgoing{text(""), nested(wire.MaxNesting + over)} },
		"messages[0].attributes":   func(over int) []wire.Outgoing { return one(attributes(wire.MaxAttributes + over)) },
		"messages[0].key":          func(over int) []wire.Outgoing { return one(keyed(strings.Repeat("k", wire.MaxKeyBytes+over), "")) },
		"messages[0].priority":     func(over int) []wire.Outgoing { return one(urgent(wire.MaxPriority+over, "")) },
		"messages[0].delaySeconds": func(over int) []wire.Outgoing { return one(later(wire.MaxDelaySeconds+over, "")) },
	} {
		q.publish(build(0)...)
		before := q.status().Published
		_, err := q.tryPublish("", build(1)...)
		refusal, ok := problem.As(err)
		require.True(t, ok, field)
		require.Equal(t, field, refusal.Field)
		require.Less(t, refusal.Status, 500)
		require.Equal(t, before, q.status().Published)
	}
	for _, bad := range [][]wire.Outgoing{nil, {{}}, {object(`{"a":`)}, {object(`1 2`)}, {{Body: wire.JSON(`1`), Data: []byte{}}}, {urgent(-1, "")}} {
		_, err := q.tryPublish("", bad...)
		require.ErrorIs(t, err, problem.InvalidRequest)
	}
	_, err := q.tryPublish("", append(slices.Repeat([]wire.Outgoing{{Data: make([]byte, wire.MaxMessageBytes)}}, 4), text(""))...)
	require.ErrorIs(t, err, problem.TooLarge)
	_, err = q.named("missing").tryPublish("", text("a"))
	require.ErrorIs(t, err, problem.QueueNotFound)
}

func TestAnIdempotencyKeyMakesRetriesOnePublish(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		plain, mixed := texts("a", "b"), []wire.Outgoing{text("c"), urgent(1, "d"), later(1, "e")}
		plainIDs, mixedIDs := q.publishAs("plain", plain...), q.publishAs("mixed", mixed...)
		q.publishSingly(numbers(0, 150)...)
		q.wait(1)
		require.Len(t, q.drain(), 155)
		q.put(`{"priority": "7"}`)
		for _, retrier := range []subject{q, q.cold()} {
			require.Equal(t, plainIDs, retrier.publishAs("plain", plain...))
			require.Equal(t, mixedIDs, retrier.publishAs("mixed", mixed...))
			_, err := retrier.tryPublish("plain", text("other"))
			require.ErrorIs(t, err, problem.IdempotencyMismatch)
		}
		q.requireCounts(0, 0, 0)
	})
}

func TestAKeyIsFreeAfterItsWindowEvenIfItsMessagesStillWait(t *testing.T) {
	onBothTables(t, `{"dedupSeconds": 60}`, func(t *testing.T, q subject) {
		first := q.publishAs("k", text("first"))
		q.wait(59)
		require.Equal(t, first, q.publishAs("k", text("first")))
		q.wait(1)
		q.put(`{"dedupSeconds": 3600}`)
		second := q.publishAs("k", text("second"))
		require.NotEqual(t, first, second)
		require.Equal(t, []string{"first", "second"}, q.drain())
		q.put(`{"dedupSeconds": 60}`)
		q.wait(600)
		q.maintain()
		require.Equal(t, second, q.cold().publishAs("k", text("second")), "the bodies are erased, but the window is not over")
		require.Empty(t, q.drain())
		q.letRetentionFinish()
		require.Empty(t, q.leftovers())
	})
}

func TestADurableKeyOutlivesErasingButNotItsQueue(t *testing.T) {
	onBothTables(t, `{"children": 2}`, func(t *testing.T, q subject) {
		key := wire.DurableKeyPrefix + "file"
		ids := q.spread(key, texts("a", "b", "c")...)
		require.Len(t, q.drain(), 3)
		q.letRetentionFinish()
		require.Equal(t, ids, q.cold().spread(key, texts("a", "b", "c")...))
		require.Empty(t, q.drain())
		require.NoError(t, q.engine.Delete(q.ctx, q.ref, false))
		q.letRetentionFinish()
		require.Empty(t, q.leftovers())
	})
}

func TestARetryFinishesAPublishThatCrashedAnywhere(t *testing.T) {
	atEveryCrash(t, `{}`, func(q, crasher subject) {
		q.publishSingly(numbers(0, 25)...)
		messages := []wire.Outgoing{text("a"), urgent(9, "b"), later(1, "c"), {Body: text("d").Body, DedupID: "d"}, text("e")}
		_, _ = crasher.tryPublish("k", messages...)
		result, err := q.tryPublish("k", messages...)
		require.NoError(q.t, err)
		require.Zero(q.t, result.Duplicates)
		q.wait(1)
		require.Equal(q.t, slices.Concat([]string{"b", "c"}, numbers(0, 25), []string{"a", "d", "e"}), q.drain())
		q.letRetentionFinish()
		require.Empty(q.t, q.leftovers())
	})
}

func TestAnEditAppliesToTheVeryNextPublishOfAWarmInstance(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		for _, key := range []string{"", "k"} {
			q.put(`{"priority": null, "capacity": null}`).publish(text("low"))
			q.cold().put(`{"priority": "5"}`)
			q.publishAs(key, text("high"))
			q.cold().put(`{"capacity": 2}`)
			_, err := q.tryPublish(key+key, text("too many"))
			require.ErrorIs(t, err, problem.QueueFull)
			require.Equal(t, []string{"high", "low"}, q.drain())
		}
		q.letRetentionFinish()
		require.Empty(t, q.leftovers())
	})
}

func TestADedupIDOutlivesTheAck(t *testing.T) {
	for name, settings := range map[string]string{"plain": `{}`, "ordered": `{"ordered": true}`} {
		t.Run(name, func(t *testing.T) {
			onBothTables(t, settings, func(t *testing.T, q subject) {
				once := func(id, body string) wire.Outgoing {
					return wire.Outgoing{Body: text(body).Body, DedupID: id, Key: "k"}
				}
				first, err := q.tryPublish("", once("x", "a"), once("y", "b"), once("x", "c"))
				require.NoError(t, err)
				require.Equal(t, 1, first.Duplicates)
				require.Equal(t, first.IDs[0], first.IDs[2])
				require.Equal(t, []string{"a", "b"}, q.drain())
				q.wait(299)
				q.maintain()
				again, err := q.cold().tryPublish("", once("y", "d"), once("z", "e"))
				require.NoError(t, err)
				require.Equal(t, 1, again.Duplicates)
				require.Equal(t, first.IDs[1], again.IDs[0])
				q.wait(1)
				q.publish(once("x", "f"))
				require.Equal(t, []string{"e", "f"}, q.drain())
				require.EqualValues(t, 4, q.status().Published)
			})
		})
	}
}

func TestAFullQueueRefusesAndDropsNothing(t *testing.T) {
	onBothTables(t, `{"capacity": 3}`, func(t *testing.T, q subject) {
		ids := q.publishAs("k", text("a"), later(60, "b"))
		_, err := q.tryPublish("", texts("c", "d")...)
		require.ErrorIs(t, err, problem.QueueFull)
		q.publish(text("c"))
		leased := q.lease(1)
		_, err = q.cold().tryPublish("", text("d"))
		require.ErrorIs(t, err, problem.QueueFull, "in-flight and delayed messages count")
		require.Equal(t, ids, q.publishAs("k", text("a"), later(60, "b")), "a retry is not admitted again")
		q.done(leased...)
		q.publish(text("d"))
		q.requireCounts(2, 0, 1)
	})
}

func TestAFullQueueStillAcceptsADuplicate(t *testing.T) {
	onBothTables(t, `{"capacity": 1}`, func(t *testing.T, q subject) {
		first, second := wire.Outgoing{Body: text("a").Body, DedupID: "a"}, wire.Outgoing{Body: text("b").Body, DedupID: "b"}
		ids := q.publish(first)
		require.Equal(t, ids, q.publish(first))
		_, err := q.tryPublish("", first, second)
		require.ErrorIs(t, err, problem.QueueFull)
		require.Equal(t, []string{"a"}, q.drain())
	})
}

func TestConcurrentPublishersAndConsumersLoseAndDoubleNothing(t *testing.T) {
	onBothTables(t, `{}`, func(t *testing.T, q subject) {
		const clients, each = 8, 30
		var mu sync.Mutex
		var got []string
		var group sync.WaitGroup
		for c := range clients {
			group.Go(func() {
				client := q.cold()
				for _, body := range numbers(c*each, (c+1)*each) {
					_, err := client.tryPublish(body, text(body))
					assert.NoError(t, err)
					leased, err := client.engine.Lease(q.ctx, q.ref, wire.LeaseRequest{Max: 2})
					assert.NoError(t, err)
					mu.Lock()
					got = append(got, bodies(leased.Messages)...)
					mu.Unlock()
				}
			})
		}
		group.Wait()
		require.ElementsMatch(t, numbers(0, clients*each), append(got, bodies(q.lease(1000))...))
		q.requireCounts(0, clients*each, 0)
	})
}

func TestAPublishTakesSoManyBarriersAndNoMore(t *testing.T) {
	q := inMemory(t, `{}`)
	barriers := slices.Repeat([]wire.Outgoing{{Body: wire.JSON(`1`), Barrier: true}}, wire.MaxBarriers+1)
	_, err := q.tryPublish("", barriers...)
	require.ErrorIs(t, err, problem.TooLarge)
	q.publish(barriers[1:]...)
	q.requireCounts(wire.MaxBarriers, 0, 0)
}

func TestScatteredDelaysOfOnePublishShareHolds(t *testing.T) {
	q, messages := inMemory(t, `{}`), make([]wire.Outgoing, 1000)
	for i := range messages {
		messages[i] = later(1+i%10, fmt.Sprint(i))
	}
	var ids []string
	require.Less(t, q.cost(func(q subject) { ids = q.publish(messages...) }).Calls, 10)
	q.wait(1)
	leased := q.lease(1000)
	require.Len(t, leased, 100)
	for i, m := range leased {
		require.Equal(t, [2]string{ids[10*i], string(messages[10*i].Body)}, [2]string{m.ID, string(m.Body)})
	}
}
