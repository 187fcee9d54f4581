package queue_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/memory"
	"github.com/sluice/sluice/shared/wire"
)

// records are varied JSON of about 1 KB.
func records(random *rand.Rand, count int) []wire.Outgoing {
	words := []string{"order", "shipped", "pending", "refund", "warehouse", "express", "standard", "gift", "fragile", "returned", "invoice", "address"}
	messages := make([]wire.Outgoing, count)
	for i := range messages {
		body := fmt.Appendf(nil, `{"id":"%016x","tenant":"t%d","amount":%d,"lines":[`, random.Uint64(), random.IntN(50), random.IntN(100_000))
		for len(body) < 960 {
			body = fmt.Appendf(body, `{"sku":"SKU-%d","quantity":%d,"note":"%s %s"},`, random.IntN(5000), random.IntN(9), words[random.IntN(len(words))], words[random.IntN(len(words))])
		}
		body = append(body[:len(body)-1], "]}"...)
		messages[i].Body = body
	}
	return messages
}

func TestUnitsPerMessageStayWithinTheBudget(t *testing.T) {
	for _, budget := range []struct {
		batch, rounds         int
		writes, all, readings float64
	}{{1, 520, 4.5, 5.5, 6}, {100, 52, 0.35, 0.55, 0.3}} {
		t.Run(fmt.Sprint("batches of ", budget.batch), func(t *testing.T) {
			q, random, count := inMemory(t, `{}`), rand.New(rand.NewPCG(1, 2)), float64(budget.batch*budget.rounds)
			publisher, consumer := q.cold(), q.cold()
			var cycle table.Usage
			all := q.cost(func(metered subject) {
				cycle = metered.cost(func(metered subject) {
					publisher.world, consumer.world = metered.world, metered.world
					for round := range budget.rounds {
						publisher.publishAs(fmt.Sprint(round), records(random, budget.batch)...)
					}
					for range budget.rounds {
						consumer.done(consumer.lease(budget.batch)...)
					}
				})
				metered.wait(600)
				metered.maintain()
			})
			require.Empty(t, q.leftovers())
			require.LessOrEqual(t, cycle.WriteUnits/count, budget.writes)
			require.LessOrEqual(t, (all.WriteUnits+all.IndexWriteUnits)/count, budget.all)
			require.LessOrEqual(t, all.ReadUnits/count, budget.readings)
		})
	}
}

// price is what usage costs on demand, in read units.
func price(usage table.Usage) float64 {
	return usage.ReadUnits + 5*(usage.WriteUnits+usage.IndexWriteUnits)
}

func TestLeaseAndAckCostTheSameWhateverElseTheQueueHolds(t *testing.T) {
	t.Parallel()
	const cycles = 200
	cost := func(fill func(q subject)) float64 {
		tbl := memory.New()
		q := newWorld(t, tbl).instance(tbl).queue("q", `{}`)
		fill(q)
		q.publish(texts(numbers(0, cycles)...)...)
		return price(q.cost(func(q subject) {
			for range cycles {
				q.done(q.lease(1)...)
			}
		}))
	}
	many := func(q subject, m wire.Outgoing, thousands int) {
		for range thousands {
			q.publish(slices.Repeat([]wire.Outgoing{m}, 1000)...)
		}
	}
	nearlyEmpty := cost(func(subject) {})
	for name, fill := range map[string]func(subject){
		"waiting": func(q subject) { many(q, text("x"), 50) },
		"delayed": func(q subject) { many(q, later(9999, "x"), 50) },
		"leased singly": func(q subject) {
			many(q, text("x"), 1)
			for range 1000 {
				q.lease(1)
			}
		},
	} {
		require.LessOrEqual(t, cost(fill), 1.5*nearlyEmpty, name)
	}
}

func TestPurgeCostsTheSameAtAnyDepth(t *testing.T) {
	q := inMemory(t, `{}`)
	cost := func(pages int) table.Usage {
		q.publishSingly(numbers(0, pages*pageSlots+1)...)
		return q.cost(func(q subject) { require.EqualValues(t, pages*pageSlots+1, q.purge("")) })
	}
	require.Equal(t, cost(5), cost(100))
}

func TestStatusSaysWhenItEstimates(t *testing.T) {
	q := inMemory(t, `{"ordered": true}`)
	publish := func(keys []string) {
		var messages []wire.Outgoing
		for _, key := range keys {
			messages = append(messages, keyed(key, ""))
		}
		q.publish(messages...)
	}
	publish(numbers(0, 1000))
	q.requireCounts(1000, 0, 0)
	publish(numbers(1000, 1100))
	status := q.status()
	require.False(t, status.Exact)
	require.InDelta(t, 1100, status.Waiting, 5)
}

// slow takes a second over each call that a plain cycle makes.
type slow struct{ table.Table }

func (s slow) Get(ctx context.Context, key table.Key, c table.Consistency) (table.Item, error) {
	time.Sleep(time.Second)
	return s.Table.Get(ctx, key, c)
}

func (s slow) BatchGet(ctx context.Context, keys []table.Key, c table.Consistency) ([]table.Item, error) {
	time.Sleep(time.Second)
	return s.Table.BatchGet(ctx, keys, c)
}

func (s slow) QueryIndex(ctx context.Context, span table.Span) (table.Entries, error) {
	time.Sleep(time.Second)
	return s.Table.QueryIndex(ctx, span)
}

func TestWarmRequestsMakeFewCallsInSequence(t *testing.T) {
	q := inMemory(t, `{}`)
	// zstd keeps channels from its first use, which must not be inside the bubble.
	q.publish(text("warms up"))
	q.drain()
	synctest.Test(t, func(t *testing.T) {
		inBubble := *q.world
		inBubble.ctx = t.Context()
		warm := inBubble.instance(intercepted{slow{q.table}, func(w write) error {
			time.Sleep(time.Second)
			return w.send()
		}}).at(q.ref)
		depth := func(call func()) int {
			began := time.Now()
			call()
			return int(time.Since(began) / time.Second)
		}
		warm.publish(text("a"))
		warm.drain()
		var leased []wire.Message
		require.Equal(t, []int{2, 2, 1}, []int{
			depth(func() { warm.publishAs("k", text("b")) }),
			depth(func() { leased = warm.lease(1) }),
			depth(func() { warm.done(leased...) }),
		})
	})
}

func TestBatchesFillPagesFurtherOncePublishersCollide(t *testing.T) {
	pagesOf := func(publisher subject) int {
		pages := map[string]bool{}
		for range 26 {
			id := publisher.publish(texts(numbers(0, 10)...)...)[0]
			pages[id[:strings.LastIndex(id, "-")]] = true
		}
		return len(pages)
	}
	q := inMemory(t, `{}`)
	require.Equal(t, 2, pagesOf(q))
	overtaken := q.frozenBefore("update", "p:", func() { q.publishSingly(numbers(0, 26+25)...) })
	overtaken.publish(text("collides, and fills a page"))
	require.Equal(t, 1, pagesOf(overtaken))
	q.wait(5)
	require.Equal(t, 2, pagesOf(overtaken))
}

func TestBrowsingManyKeysReadsTheirBodiesTogether(t *testing.T) {
	q, messages := inMemory(t, `{"ordered": true}`), texts(numbers(0, 640)...)
	for i := range messages {
		messages[i].Key = fmt.Sprint(i)
	}
	q.publish(messages...)
	var found []wire.Message
	require.Less(t, q.cost(func(q subject) { found = q.browse(wire.BrowseRequest{Paging: wire.Paging{Limit: 1000}}) }).Calls, 50)
	require.ElementsMatch(t, numbers(0, 640), bodies(found))
	for _, m := range found {
		require.Equal(t, `"`+m.Key+`"`, string(m.Body))
	}
}
