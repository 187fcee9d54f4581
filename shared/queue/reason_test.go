package queue_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/wire"
)

func TestAReasonIsEncryptedWithItsQueue(t *testing.T) {
	onBothTables(t, `{"encrypted":true,"maxDeliveries":2}`, func(t *testing.T, q subject) {
		const reason = "card 4111 was declined"
		q.publish(text("a"))
		q.ackWith(wire.AckRequest{Outcome: wire.OutcomeCancel, Seconds: new(0), Reason: reason}, q.lease(1)...)
		for _, row := range q.rows() {
			for name, value := range row.Item {
				require.NotContains(t, string(value.Bytes())+value.Text(), reason, "%s of %v", name, row.Key)
			}
		}

		q.put(`{"encrypted":false}`)
		q.settle(wire.OutcomeCancel, nil, q.cold().lease(1)...)
		require.Equal(t, reason, q.dead().lease(1)[0].Dead.Detail)
	})
}

func TestAReasonIsCutOnlyPastItsLimit(t *testing.T) {
	q, longest := inMemory(t, `{}`), strings.Repeat("x", wire.MaxReasonBytes)
	for given, kept := range map[string]string{longest: longest, longest + "y": longest, longest[1:] + "é": longest[1:]} {
		q.publish(text("a"))
		q.ackWith(wire.AckRequest{Outcome: wire.OutcomeExpire, Reason: given}, q.lease(1)...)
		require.Equal(t, kept, q.dead().lease(1)[0].Dead.Detail)
	}
}
