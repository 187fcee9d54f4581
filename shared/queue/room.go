package queue

import "context"

// Room is memory for one lease's reply. A lease asks for it only once it has
// seen messages and before it claims them, so an idle poll holds none and a
// refusal strands nothing.
type Room interface {
	// Grow makes the room hold at least so many bytes, or refuses.
	Grow(ctx context.Context, bytes int) error
	// Shrink gives back what is held beyond so many bytes.
	Shrink(bytes int)
}

type roomKey struct{}

// WithRoom makes a lease keep within a room. What the reply needs is still held when Lease returns.
func WithRoom(ctx context.Context, room Room) context.Context {
	return context.WithValue(ctx, roomKey{}, room)
}

// makeRoom prepares to take up to count more messages. Without room, a reply that has messages is full.
func (l *leasing) makeRoom(ctx context.Context, count, heaviest int) error {
	room, limited := ctx.Value(roomKey{}).(Room)
	if !limited {
		return nil
	}
	err := room.Grow(ctx, l.weight()+min(min(count, l.left.count)*heaviest, max(l.left.bytes, heaviest)))
	if err != nil && len(l.messages) > 0 {
		l.left.count = 0
		return nil
	}
	return err
}

func (l *leasing) makeRoomForWave(ctx context.Context, wave []pick) error {
	count, heaviest := 0, 0
	for _, p := range wave {
		count += len(p.offers)
		for _, o := range p.offers {
			heaviest = max(heaviest, p.root.EntryAt(o.offset).MaxWeight())
		}
	}
	return l.makeRoom(ctx, count, heaviest)
}

// fitRoom gives back the room that was not used.
func (l *leasing) fitRoom(ctx context.Context) {
	if room, limited := ctx.Value(roomKey{}).(Room); limited {
		room.Shrink(l.weight())
	}
}

func (l *leasing) weight() int { return replyBytes - l.left.bytes }
