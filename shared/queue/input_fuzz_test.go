package queue_test

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/queue"
	"github.com/sluice/sluice/shared/table/memory"
	"github.com/sluice/sluice/shared/wire"
)

// fuzzed is a queue of five messages whose ids are the same in every fuzzing process.
func fuzzed(f *testing.F, settings string) subject {
	tbl := memory.New()
	w := newWorld(f, tbl)
	q := subject{world: w, engine: queue.New(queue.Options{Table: tbl, Clock: w.clock, Random: rand.NewPCG(1, 1).Uint64})}.queue("q", settings)
	q.publish(keyed("k", "a"), keyed("k", "b"), keyed("k", "c"), keyed("k", "d"), keyed("k", "e"))
	return q
}

// withChecksum and withoutChecksum let the fuzzer past the checksum that ends receipts and cursors.
func withChecksum(scope string, content []byte) string {
	sum := crc32.Update(crc32.ChecksumIEEE([]byte(scope)), crc32.IEEETable, content)
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(slices.Clip(content), sum))
}

func withoutChecksum(f *testing.F, text string) []byte {
	raw, err := base64.RawURLEncoding.DecodeString(text)
	require.NoError(f, err)
	return raw[:len(raw)-crc32.Size]
}

func requireAnswerOr(t *testing.T, err error, refusal problem.Code) {
	t.Helper()
	if err != nil {
		require.ErrorIs(t, err, refusal)
	}
}

// FuzzReceipt requires that only the receipt that a lease gave out changes its message.
func FuzzReceipt(f *testing.F) {
	q := fuzzed(f, `{}`)
	genuine := q.lease(2)
	f.Add(withoutChecksum(f, genuine[0].Receipt))
	f.Add([]byte(genuine[0].Receipt[1:]))
	f.Fuzz(func(t *testing.T, content []byte) {
		for _, receipt := range []string{string(content), withChecksum(q.ref.String(), content)} {
			result, err := q.engine.Ack(q.ctx, q.ref, wire.AckRequest{Receipts: []string{receipt}, Outcome: wire.OutcomeExtend})
			// Base64 ignores line breaks.
			if plain := strings.NewReplacer("\r", "", "\n", "").Replace(receipt); plain == genuine[0].Receipt || plain == genuine[1].Receipt {
				require.Equal(t, []wire.Verdict{wire.OK}, result.Results)
			} else if requireAnswerOr(t, err, problem.InvalidReceipt); err == nil {
				require.Equal(t, []wire.Verdict{wire.Gone}, result.Results)
			}
		}
	})
}

// FuzzCursor requires that any cursor is refused as such, or leads to no more than the queue holds.
func FuzzCursor(f *testing.F) {
	plain, ordered := fuzzed(f, `{"replaySeconds": 60}`), fuzzed(f, `{"replaySeconds": 60, "ordered": true}`)
	for _, q := range []subject{plain, ordered} {
		list, err := q.engine.Browse(q.ctx, q.ref, wire.BrowseRequest{Paging: wire.Paging{Limit: 1}})
		require.NoError(f, err)
		f.Add(withoutChecksum(f, list.Cursor))
	}
	const filter = `body == "a" || body == "b"`
	leased, err := plain.engine.Lease(plain.ctx, plain.ref, wire.LeaseRequest{Filter: filter})
	require.NoError(f, err)
	f.Add(withoutChecksum(f, leased.Cursor))
	f.Fuzz(func(t *testing.T, content []byte) {
		for _, cursor := range []string{string(content), withChecksum("", content)} {
			for _, q := range []subject{plain, ordered} {
				list, err := q.engine.Browse(q.ctx, q.ref, wire.BrowseRequest{Paging: wire.Paging{Cursor: cursor}})
				requireAnswerOr(t, err, problem.InvalidCursor)
				require.LessOrEqual(t, len(list.Items), 5)
				replayed, err := q.engine.Replay(q.ctx, q.ref, wire.ReplayRequest{Cursor: cursor}, "")
				requireAnswerOr(t, err, problem.InvalidCursor)
				require.Zero(t, replayed.Replayed)
			}
			result, err := plain.engine.Lease(plain.ctx, plain.ref, wire.LeaseRequest{Filter: filter, Cursor: cursor})
			requireAnswerOr(t, err, problem.InvalidCursor)
			require.Subset(t, []string{"b"}, bodies(result.Messages))
		}
	})
}
