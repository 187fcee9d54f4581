package queue

import (
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/page"
)

// hints are what an engine remembers between requests. A wrong one costs a
// table call, never a message.
type hints struct {
	destinations *lru.Cache[catalog.Ref, *hint]
	// filters keeps how far each filter has looked, for callers that pass no cursor.
	filters *lru.Cache[string, filterCursor]
}

func newHints() *hints {
	// The only error is for a size that is not positive.
	destinations, _ := lru.New[catalog.Ref, *hint](4096)
	filters, _ := lru.New[string, filterCursor](256)
	return &hints{destinations, filters}
}

func (h *hints) of(ref catalog.Ref) *hint {
	if known, ok := h.destinations.Get(ref); ok {
		return known
	}
	made := &hint{}
	if known, ok, _ := h.destinations.PeekOrAdd(ref, made); ok {
		return known
	}
	return made
}

func (h *hints) forget(ref catalog.Ref) { h.destinations.Remove(ref) }

// hint is about one destination.
type hint struct {
	mu     sync.Mutex
	record *catalog.Record
	readAt time.Time
	// racing says that pages turn faster than this engine publishes.
	racing bool
	// collidedAt is when a publish last found its page filled by others.
	collidedAt time.Time
	// tails and fronts can be ahead of record, from this engine's own writes.
	tails  map[page.Lane]page.Tail
	fronts map[page.Lane]int64
	// quietUntil is, by priority, until when the index need not be asked again.
	quietUntil map[uint8]time.Time
	// wary is above 0 while other consumers have lately taken from the same pages.
	wary    int
	backlog backlogCount
	// base and children are a whole family, as it was at familyAt.
	base     *catalog.Record
	children []*catalog.Record
	familyAt time.Time
	// turn is the member of the family that a lease tries first.
	turn int
}

// guessLife is how long a head is trusted enough to store a segment by it.
const guessLife = 5 * time.Second

// indexLife is how long an empty answer from the index is reused while there is other work.
const indexLife = 250 * time.Millisecond

func (h *hint) saw(record *catalog.Record, now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.record == nil || h.record.Head.Epoch != record.Head.Epoch {
		h.tails, h.fronts, h.quietUntil = map[page.Lane]page.Tail{}, map[page.Lane]int64{}, map[uint8]time.Time{}
	}
	h.racing = false
	for lane, state := range record.Head.Lanes {
		known, had := h.tails[lane]
		h.racing = h.racing || had && state.Tail.Number >= known.Number+page.WindowPages-1
		h.keepTail(lane, state.Tail)
		h.fronts[lane] = max(h.fronts[lane], state.Front)
	}
	h.record, h.readAt = record, now
}

func (h *hint) keepTail(lane page.Lane, tail page.Tail) {
	if known := h.tails[lane]; tail.Number > known.Number || tail.Number == known.Number && tail.Open() {
		h.tails[lane] = tail
	}
}

// within runs use under the lock, if the hint is still about the head's epoch.
func (h *hint) within(head page.Head, use func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.record != nil && h.record.Head.Epoch == head.Epoch {
		use()
	}
}

// last returns the head as last read, or nil.
func (h *hint) last() *catalog.Record {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.record
}

// guess returns the head if a publish may start from it, or nil.
func (h *hint) guess(now time.Time) *catalog.Record {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.racing || now.Sub(h.readAt) > guessLife {
		return nil
	}
	return h.record
}

func (h *hint) sawFamily(base *catalog.Record, children []*catalog.Record, now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.base, h.children, h.familyAt = base, children, now
}

// family returns a base and its children if a publish may be dealt by them, or nil.
func (h *hint) family(now time.Time) (*catalog.Record, []*catalog.Record) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if now.Sub(h.familyAt) > guessLife {
		return nil, nil
	}
	return h.base, h.children
}

func (h *hint) tail(head page.Head, lane page.Lane) page.Tail {
	tail := head.Lanes[lane].Tail
	h.within(head, func() {
		h.keepTail(lane, tail)
		tail = h.tails[lane]
	})
	return tail
}

func (h *hint) sawTail(head page.Head, lane page.Lane, tail page.Tail) {
	if lane.Kind != page.Keyed {
		h.within(head, func() { h.keepTail(lane, tail) })
	}
}

func (h *hint) sawCollision(now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.collidedAt = now
}

func (h *hint) crowded(now time.Time) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return now.Sub(h.collidedAt) < guessLife
}

func (h *hint) front(head page.Head, lane page.Lane) int64 {
	front := head.Lanes[lane].Front
	h.within(head, func() { front = max(front, h.fronts[lane]) })
	return front
}

func (h *hint) sawFront(head page.Head, lane page.Lane, front int64) {
	h.within(head, func() { h.fronts[lane] = max(h.fronts[lane], front) })
}

func (h *hint) quiet(head page.Head, priority uint8, now time.Time) (quiet bool) {
	h.within(head, func() { quiet = now.Before(h.quietUntil[priority]) })
	return quiet
}

func (h *hint) setQuiet(head page.Head, priority uint8, until time.Time) {
	h.within(head, func() { h.quietUntil[priority] = until })
}

func (h *hint) isContended() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.wary > 0
}

func (h *hint) setContended(contended bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	// One undisturbed claim may be luck, and reading ahead on it would be wasted.
	const undisturbed = 8
	if h.wary = max(h.wary-1, 0); contended {
		h.wary = undisturbed
	}
}

// nextTurn returns the member to start with, out of size, and moves on by one.
func (h *hint) nextTurn(size int, random func() uint64) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.turn == 0 {
		// New engines start apart, so that rarely used ones are fair together.
		h.turn = int(random() % (1 << 20))
	}
	h.turn++
	return h.turn % size
}

// skipTurns moves past members that had nothing, so that the next one is not served twice as often.
func (h *hint) skipTurns(n int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.turn += n
}
