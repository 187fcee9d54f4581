package segment

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/compact"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/problem"
)

const (
	// MaxBytes caps the summed Weight of a segment of more than one message.
	MaxBytes = 8 << 20
	// partBytes trades compression, which likes large parts, against what leasing one message reads.
	partBytes = 128 << 10
	// chunkBytes leaves room in a 400 KB item for a topic's list of subscribers.
	chunkBytes = 300 << 10
	maxChunks  = MaxBytes/chunkBytes + 2
)

// ErrDamaged says that a stored body is missing or cannot be decoded.
var ErrDamaged = errors.New("stored segment is missing or damaged")

// Cipher encrypts bodies. The binding names their destination. It reports a
// key that it cannot reach as problem.KeyUnavailable.
type Cipher interface {
	Seal(ctx context.Context, binding string, plain []byte) ([]byte, error)
	Open(ctx context.Context, binding string, sealed []byte) ([]byte, error)
}

var errNoCipher = problem.New(problem.KeyUnavailable, "this deployment has no encryption key; configure one or set encrypted to false")

// pack cuts messages into parts, and compresses and perhaps encrypts each.
func (s *Store) pack(ctx context.Context, draft *Draft) (Shape, [][]byte, error) {
	shape := Shape{Count: len(draft.Messages), Encrypted: draft.Encrypt}
	total := 1
	for i := range draft.Messages {
		message := &draft.Messages[i]
		total += message.Size()
		shape.weightClass = max(shape.weightClass, weightClassOf(message.Weight()))
		shape.Encrypted = shape.Encrypted || message.Encrypted
	}
	if total > partBytes && shape.Count > 1 {
		shape.partBits = uint8(bits.Len(uint(max(1, shape.Count*partBytes/total))))
	}
	groups := slices.Collect(slices.Chunk(draft.Messages, shape.perPart()))
	parts := make([][]byte, len(groups))
	err := fan.Each(ctx, len(groups), func(i int) (err error) {
		if parts[i], err = encodePart(ctx, groups[i], draft.At); err != nil || !shape.Encrypted {
			return err
		}
		if s.cipher == nil {
			return errNoCipher
		}
		parts[i], err = s.cipher.Seal(ctx, draft.Binding, parts[i])
		return err
	})
	shape.chunked = slices.ContainsFunc(parts, func(part []byte) bool { return len(part) > chunkBytes })
	return shape, parts, err
}

func encodePart(ctx context.Context, messages []Message, at time.Time) ([]byte, error) {
	size := 16
	for i := range messages {
		size += messages[i].Size() + 8
	}
	w := make(compact.Writer, 0, size)
	w.Time(at)
	w.Int(int64(len(messages)))
	for i := range messages {
		messages[i].encode(&w)
	}
	return compress(ctx, w)
}

// part is a decoded run of a segment's messages.
type part struct {
	messages []Message
	bytes    int
}

func (s *Store) unpack(ctx context.Context, binding string, shape Shape, stored []byte) (*part, error) {
	if shape.Encrypted {
		if s.cipher == nil {
			return nil, errNoCipher
		}
		var err error
		if stored, err = s.cipher.Open(ctx, binding, stored); err != nil {
			if errors.Is(err, problem.KeyUnavailable) || ctx.Err() != nil {
				return nil, err
			}
			return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
		}
	}
	return decodePart(stored, shape.Encrypted)
}

func decodePart(stored []byte, encrypted bool) (*part, error) {
	raw, err := decompress(stored)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	const maxMessages, bytesPerMessage = 1023, 256
	r := compact.NewReader(raw)
	at := r.Time()
	messages := make([]Message, r.UpTo(maxMessages))
	for i := range messages {
		messages[i] = Message{Encrypted: encrypted, PublishedAt: at}
		messages[i].decode(r)
	}
	if err := r.Close(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return &part{messages, cap(raw) + len(messages)*bytesPerMessage}, nil
}
