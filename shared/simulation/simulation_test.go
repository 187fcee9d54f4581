package simulation_test

import (
	"flag"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/simulation"
)

var (
	first    = flag.Uint64("first", 1, "the first seed")
	seeds    = flag.Uint64("seeds", 300, "how many seeds to run")
	duration = flag.Duration("for", 0, "stop after this long, if the seeds last")
	failures = flag.Int("failures", 1, "stop after this many seeds have failed")
	replay   = flag.Uint64("seed", 0, "the seed that TestReplay traces")
)

func TestThePromisesHoldUnderFaults(t *testing.T) {
	// A run keeps little and discards much.
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	var (
		started     atomic.Uint64
		mu          sync.Mutex
		total       simulation.Stats
		ran, failed int
		workers     sync.WaitGroup
	)
	began := time.Now()
	record := func(seed uint64, result simulation.Result) (more bool) {
		mu.Lock()
		defer mu.Unlock()
		ran++
		total.Operations, total.Calls = total.Operations+result.Operations, total.Calls+result.Calls
		total.Faults, total.Messages = total.Faults+result.Faults, total.Messages+result.Messages
		if found := result.Violations; len(found) > 0 {
			failed++
			t.Errorf("seed %d: %s\nreplay: go test ./shared/simulation -run=TestReplay -seed=%[1]d", seed, strings.Join(found[:min(len(found), 3)], "\n"))
		}
		return failed < *failures && (*duration == 0 || time.Since(began) < *duration)
	}
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for more := true; more; {
				n := started.Add(1) - 1
				more = n < *seeds && record(*first+n, simulation.Run(*first+n, nil))
			}
		})
	}
	workers.Wait()
	t.Logf("%d seeds from %d, %d failed: %d operations, %d messages, %d table calls, %d faults",
		ran, *first, failed, total.Operations, total.Messages, total.Calls, total.Faults)
}

func TestASeedReplaysExactly(t *testing.T) {
	for seed := range uint64(12) {
		once := simulation.Run(seed, nil)
		require.Equal(t, once, simulation.Run(seed, nil), "seed %d", seed)
	}
}

func TestReplay(t *testing.T) {
	if *replay == 0 {
		t.Skip("traces the seed given by -seed")
	}
	require.Empty(t, simulation.Run(*replay, os.Stdout).Violations)
}
