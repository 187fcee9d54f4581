package edge

import (
	"context"

	"github.com/sluice/sluice/shared/problem"
)

// smallAnswer is what a request's slot covers, so that small answers never wait behind large ones.
const smallAnswer = 64 << 10

// Room is the memory that one request holds for its answer, until that is sent.
type Room struct {
	pool *pool
	held int64
}

// LeaseRoom returns the room of the lease that ctx belongs to.
func (g *Gate) LeaseRoom(ctx context.Context) *Room { return g.leased.room(ctx) }

// RoomToRead reserves so many bytes for messages that are read without a lease.
func (g *Gate) RoomToRead(ctx context.Context, bytes int) error {
	return g.read.room(ctx).Grow(ctx, bytes)
}

func (p *pool) room(ctx context.Context) *Room {
	room := &From(ctx).room
	room.pool = p
	return room
}

// Grow makes the room hold at least so many bytes. Only an empty room waits,
// as requests that each held a part could all be waiting for one another.
func (r *Room) Grow(ctx context.Context, bytes int) error {
	more := r.slotsFor(bytes) - r.held
	if more <= 0 {
		return nil
	}
	if !r.pool.slots.TryAcquire(more) && (r.held > 0 || !r.pool.await(ctx, more)) {
		return problem.New(problem.Overloaded, "the server is sending too many large answers and did nothing with this request; wait and send it again")
	}
	r.held += more
	return nil
}

// Shrink gives back what is held beyond so many bytes.
func (r *Room) Shrink(bytes int) {
	if r.held > 0 {
		kept := min(r.held, r.slotsFor(bytes))
		r.pool.slots.Release(r.held - kept)
		r.held = kept
	}
}

func (r *Room) slotsFor(bytes int) int64 { return min(int64(bytes)/smallAnswer, r.pool.size) }
