package segment

import (
	"context"
	"crypto/sha256"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/klauspost/compress/zstd"
)

var encoder = sync.OnceValues(func() (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, zstd.WithWindowSize(1<<20))
})

var decoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(2*MaxBytes))
})

type (
	compressedKey struct{}
	compressed    = *lru.Cache[[sha256.Size]byte, func() ([]byte, error)]
)

// CompressingOnce is for storing the same messages many times, as a topic does.
func CompressingOnce(ctx context.Context) context.Context {
	// The only error is for a size that is not positive.
	parts, _ := lru.New[[sha256.Size]byte, func() ([]byte, error)](MaxBytes / partBytes)
	return context.WithValue(ctx, compressedKey{}, parts)
}

func compress(ctx context.Context, raw []byte) ([]byte, error) {
	parts, ok := ctx.Value(compressedKey{}).(compressed)
	if !ok {
		return zip(raw)
	}
	run := sync.OnceValues(func() ([]byte, error) { return zip(raw) })
	if earlier, found, _ := parts.PeekOrAdd(sha256.Sum256(raw), run); found {
		return earlier()
	}
	return run()
}

func zip(raw []byte) ([]byte, error) {
	zipper, err := encoder()
	if err != nil {
		return nil, err
	}
	// A local table keeps these bytes, and would keep the spare capacity with them.
	return slices.Clone(zipper.EncodeAll(raw, make([]byte, 0, len(raw)/2))), nil
}

func decompress(stored []byte) ([]byte, error) {
	unzipper, err := decoder()
	if err != nil {
		return nil, err
	}
	return unzipper.DecodeAll(stored, nil)
}
