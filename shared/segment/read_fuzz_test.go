package segment_test

import (
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/memory"
	"github.com/sluice/sluice/shared/wire"
)

// FuzzStoredSegment puts any bytes in place of a segment's bodies, before or
// after compression. Reading gives messages or reports damage, and never fails.
func FuzzStoredSegment(f *testing.F) {
	tbl := memory.New()
	store := segment.NewStore(tbl, nil, rand.Uint64, 1)
	record, _, err := store.Put(f.Context(), segment.Draft{Record: segment.Record{Ref: segment.Ref{ID: store.NewID()}}, At: time.Unix(1e9, 0), Messages: []segment.Message{
		{Outgoing: wire.Outgoing{Body: wire.JSON(`{"a":1}`), Key: "k", DedupID: "d", Attributes: map[string]string{"n": "v"}, Priority: new(3)}},
		{Outgoing: wire.Outgoing{Data: []byte{0, 1}, DelaySeconds: new(9), Extra: []byte("x")}, Dead: &wire.Dead{Reason: wire.TimeLimit, Queue: "q"}},
	}})
	require.NoError(f, err)
	found, err := tbl.Scan(f.Context(), table.Cursor{}, 0)
	require.NoError(f, err)
	row := found.Rows[0]
	zipper, err := zstd.NewWriter(nil)
	require.NoError(f, err)
	unzipper, err := zstd.NewReader(nil)
	require.NoError(f, err)
	intact, err := unzipper.DecodeAll(row.Item["b"].Bytes(), nil)
	require.NoError(f, err)

	f.Add(intact, true)
	f.Add(intact[:len(intact)-1], true)
	f.Add(row.Item["b"].Bytes(), false)
	f.Add([]byte("\x01\xff\xff\xff\xff\x0f"), true)
	f.Fuzz(func(t *testing.T, stored []byte, compress bool) {
		whole := compress && string(stored) == string(intact)
		if compress {
			stored = zipper.EncodeAll(stored, nil)
		}
		item := maps.Clone(row.Item)
		if item["b"] = table.Bytes(stored); tbl.Put(t.Context(), row.Key, item) != nil {
			t.Skip("too large for an item")
		}
		messages, err := store.Read(t.Context(), "", []segment.Want{{Ref: record.Ref}, {Ref: record.Ref, Index: 1}}, segment.Uncached)
		require.NoError(t, err)
		if whole {
			require.Equal(t, "k", messages[0].Key)
			require.Equal(t, wire.TimeLimit, messages[1].Dead.Reason)
		}
	})
}
