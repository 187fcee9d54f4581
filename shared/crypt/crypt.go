// Package crypt encrypts stored bytes with AES-GCM under cached data keys. Each
// sealed value carries its data key, wrapped by a KeySource, so nothing else
// needs to be stored and rotating the source's key leaves it readable.
package crypt

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/problem"
)

const (
	// KeyBytes is the length of a data key.
	KeyBytes = 32
	// MaxKeyAge is how long a data key is remembered, and so how long a revoked key keeps working.
	MaxKeyAge = 5 * time.Minute
	// MaxKeyUses is how many values one data key seals, far below what random nonces allow.
	MaxKeyUses = 1 << 16

	cachedKeys    = 4096
	sourceTimeout = 10 * time.Second
)

// ErrDamaged means that sealed bytes were changed, or belong to another binding.
// Unlike problem.KeyUnavailable, trying again cannot help.
var ErrDamaged = errors.New("crypt: sealed data is damaged")

// KeySource makes and recovers data keys. Any error but ErrDamaged counts as an unavailable key.
type KeySource interface {
	Generate(ctx context.Context, binding string) (key, wrapped []byte, err error)
	Unwrap(ctx context.Context, binding string, wrapped []byte) (key []byte, err error)
}

// Cipher seals and opens values. It is safe for concurrent use.
type Cipher struct {
	source  KeySource
	clock   clock.Clock
	sealing *lru.Cache[string, *dataKey] // by binding
	opening *lru.Cache[string, *dataKey] // by header and binding
	making  singleflight.Group
	finding singleflight.Group
}

type dataKey struct {
	aead    cipher.AEAD
	header  []byte
	bound   []byte // the header and binding, which every value authenticates
	expires time.Time
	uses    atomic.Int64
}

// New returns a cipher that first asks the source when it first needs a key.
func New(source KeySource, clk clock.Clock) *Cipher {
	sealing, _ := lru.New[string, *dataKey](cachedKeys) // fails only for a size below 1
	opening, _ := lru.New[string, *dataKey](cachedKeys)
	return &Cipher{source: source, clock: clk, sealing: sealing, opening: opening}
}

// Seal encrypts plain so that it opens under the same binding only. A binding
// names a destination: each has data keys of its own.
func (c *Cipher) Seal(ctx context.Context, binding string, plain []byte) ([]byte, error) {
	key, cached := c.sealing.Get(binding)
	if !cached || c.expired(key) || key.uses.Add(1) >= MaxKeyUses {
		var err error
		key, err = fetch(ctx, &c.making, binding, func(ctx context.Context) (*dataKey, error) { return c.generate(ctx, binding) })
		if err != nil {
			return nil, err
		}
	}
	sealed := make([]byte, 0, len(key.header)+len(plain)+key.aead.Overhead())
	return key.aead.Seal(append(sealed, key.header...), nil, plain, key.bound), nil
}

// Open reverses Seal. It fails with ErrDamaged or problem.KeyUnavailable.
func (c *Cipher) Open(ctx context.Context, binding string, sealed []byte) ([]byte, error) {
	header, wrapped, err := readHeader(sealed)
	if err != nil {
		return nil, err
	}
	bound := string(header) + binding
	key, cached := c.opening.Get(bound)
	if !cached || c.expired(key) {
		key, err = fetch(ctx, &c.finding, bound, func(ctx context.Context) (*dataKey, error) {
			secret, err := c.source.Unwrap(ctx, binding, wrapped)
			if err != nil {
				return nil, err
			}
			return c.remember(binding, secret, wrapped)
		})
		if err != nil {
			return nil, err
		}
	}
	plain, err := key.aead.Open(nil, nil, sealed[len(header):], key.bound)
	if err != nil {
		return nil, ErrDamaged
	}
	return plain, nil
}

func (c *Cipher) expired(key *dataKey) bool { return !c.clock.Now().Before(key.expires) }

func (c *Cipher) generate(ctx context.Context, binding string) (*dataKey, error) {
	secret, wrapped, err := c.source.Generate(ctx, binding)
	if err != nil {
		return nil, err
	}
	key, err := c.remember(binding, secret, wrapped)
	if err == nil {
		c.sealing.Add(binding, key)
	}
	return key, err
}

func (c *Cipher) remember(binding string, secret, wrapped []byte) (*dataKey, error) {
	aead, err := newAEAD(secret)
	if err != nil {
		return nil, err
	}
	header := makeHeader(wrapped)
	bound := string(header) + binding
	key := &dataKey{aead: aead, header: header, bound: []byte(bound), expires: c.clock.Now().Add(MaxKeyAge)}
	c.opening.Add(bound, key)
	return key, nil
}

// fetch asks the source once for all who want the same key. The call outlives
// the first caller's cancellation, as the others still need it.
func fetch(ctx context.Context, group *singleflight.Group, name string, ask func(context.Context) (*dataKey, error)) (*dataKey, error) {
	key, err, _ := group.Do(name, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sourceTimeout)
		defer cancel()
		return ask(ctx)
	})
	switch {
	case err == nil:
		return key.(*dataKey), nil
	case errors.Is(err, ErrDamaged):
		return nil, err
	default:
		unavailable := problem.New(problem.KeyUnavailable, "the encryption key cannot be used; check that it exists, is enabled and is permitted, then try again")
		return nil, fmt.Errorf("%w: %w", unavailable, err)
	}
}

func newAEAD(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
