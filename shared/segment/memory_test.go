package segment_test

import (
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/table/memory"
	"github.com/sluice/sluice/shared/wire"
)

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestALocalTableKeepsOnlyTheCompressedBytes(t *testing.T) {
	store := segment.NewStore(memory.New(), nil, rand.New(rand.NewPCG(1, 2)).Uint64, 1)
	put := func(count int) {
		for range count {
			draft := segment.Draft{At: time.Now(), Messages: []segment.Message{{Outgoing: wire.Outgoing{Data: make([]byte, 1<<20)}}}}
			draft.ID = store.NewID()
			_, _, err := store.Put(t.Context(), draft)
			require.NoError(t, err)
		}
	}
	put(runtime.GOMAXPROCS(0)) // Each of the compressor's workers allocates its tables on first use.
	before := liveBytes()
	put(32)
	require.Less(t, liveBytes()-before, int64(4<<20))
	runtime.KeepAlive(store)
}
