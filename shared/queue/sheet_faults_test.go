package queue_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/wire"
)

// crowded leases singly until the page makes a second sheet, and returns what sends each put again.
func crowded(t *testing.T) (q subject, leased []wire.Message, putBack func()) {
	q = inMemory(t, `{}`)
	var puts []write
	recorded := q.through(intercepted{q.table, func(w write) error {
		if w.is("put", "p:") {
			puts = append(puts, w)
		}
		return w.send()
	}})
	recorded.publish(texts(numbers(0, 60)...)...)
	for range 40 {
		leased = append(leased, recorded.lease(1)...)
	}
	require.Len(t, puts, 3)
	return q, leased, func() {
		for _, w := range puts {
			require.NoError(t, w.send())
		}
	}
}

func TestAFrozenLeaseTakesNothingFromASheetThatWasPutBack(t *testing.T) {
	for name, finish := range map[string]func(subject){"acked": func(q subject) { q.drain() }, "purged": func(q subject) { q.purge("") }} {
		t.Run(name, func(t *testing.T) {
			q, leased, putBack := crowded(t)
			q.wait(100)
			frozen := q.frozenBefore("update", "p:", func() {
				q.done(leased...)
				finish(q)
				q.letRetentionFinish()
				putBack()
			})
			require.Empty(t, frozen.lease(1))
			q.letRetentionFinish()
			require.Empty(t, q.leftovers())
		})
	}
}

func TestAReceiptDoesNotWorkOnASheetThatWasPutBack(t *testing.T) {
	q, leased, putBack := crowded(t)
	q.done(leased...)
	q.drain()
	q.letRetentionFinish()
	putBack()
	require.Equal(t, []wire.Verdict{wire.Gone}, q.ackWith(wire.AckRequest{Outcome: wire.OutcomeExtend}, leased[30]))
}
