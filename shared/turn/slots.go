package turn

import (
	"context"
	"crypto/rand"
	mathrand "math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/table"
)

const (
	// SlotLength lets one write serve several waits.
	SlotLength = time.Minute
	// RetryPause keeps an instance that found no slot from looking on every request.
	RetryPause = 3 * time.Second
	// sampled is how many slots one look reads.
	sampled = 16
)

// Slots lets a limited number of instances do something at once. Each instance
// has one Slots, and holds at most one slot.
type Slots struct {
	table  table.Table
	clock  clock.Clock
	pool   string
	count  int
	holder string

	mu       sync.Mutex
	held     table.Key
	until    time.Time
	nextLook time.Time
}

// NewSlots joins a pool of count slots. It makes no call.
func NewSlots(tbl table.Table, clk clock.Clock, pool string, count int) *Slots {
	return &Slots{table: tbl, clock: clk, pool: pool, count: count, holder: rand.Text()}
}

// Hold reports whether this instance has a slot for the next d, at most SlotLength.
// Of a large pool it sees a sample, so it can miss the last few.
func (s *Slots) Hold(ctx context.Context, d time.Duration) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.clock.Now()
	switch {
	case !now.Add(d).After(s.until):
		return true, nil
	case now.Before(s.nextLook):
		return false, nil
	case !s.until.IsZero():
		if took, err := s.takeFirst(ctx, now, s.held); took || err != nil {
			return took, err
		}
	}
	free, err := s.free(ctx, now)
	if err != nil {
		return false, err
	}
	took, err := s.takeFirst(ctx, now, free...)
	if !took {
		s.until, s.nextLook = time.Time{}, now.Add(RetryPause)
	}
	return took, err
}

func (s *Slots) takeFirst(ctx context.Context, now time.Time, keys ...table.Key) (bool, error) {
	for _, key := range keys {
		took, err := take(ctx, s.table, key, s.holder, now, SlotLength)
		if took {
			s.held, s.until = key, now.Add(SlotLength)
		}
		if took || err != nil {
			return took, err
		}
	}
	return false, nil
}

// free reads before writing, because a refused write costs ten times as much.
func (s *Slots) free(ctx context.Context, now time.Time) ([]table.Key, error) {
	var keys, free []table.Key
	first := mathrand.IntN(s.count)
	for i := range min(sampled, s.count) {
		keys = append(keys, table.Key{PK: "turn#" + s.pool + "#" + strconv.Itoa((first+i)%s.count), SK: "slot"})
	}
	claims, err := s.table.BatchGet(ctx, keys, table.Eventual)
	for i, claim := range claims {
		if lapsed(claim, now) {
			free = append(free, keys[i])
		}
	}
	return free, err
}
