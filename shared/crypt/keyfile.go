package crypt

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sluice/sluice/shared/durable"
)

const fingerprintBytes = 8

// KeyFile is the path of a KeySource: a file of 256-bit keys, one a line in
// hexadecimal. The last wraps new data keys, and the rest keep old data readable.
// It is read whenever a data key is needed, so changes need no restart.
type KeyFile string

// Create makes the file with one key, unless it exists.
func (f KeyFile) Create() error {
	return durable.CreateOnce(string(f), hex.EncodeToString(randomKey())+"\n")
}

func randomKey() []byte {
	key := make([]byte, KeyBytes)
	_, _ = rand.Read(key) // never fails
	return key
}

func (f KeyFile) keys() ([][]byte, error) {
	content, err := os.ReadFile(string(f))
	if err != nil {
		return nil, err
	}
	var keys [][]byte
	for i, word := range strings.Fields(string(content)) {
		key, err := hex.DecodeString(word)
		if err != nil || len(key) != KeyBytes {
			return nil, fmt.Errorf("key %d in %s is not %d hexadecimal digits", i+1, f, 2*KeyBytes)
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("%s holds no key", f)
	}
	return keys, nil
}

func fingerprint(key []byte) []byte {
	sum := sha256.Sum256(key)
	return sum[:fingerprintBytes]
}

// Generate implements KeySource.
func (f KeyFile) Generate(_ context.Context, binding string) (key, wrapped []byte, err error) {
	keys, err := f.keys()
	if err != nil {
		return nil, nil, err
	}
	newest := keys[len(keys)-1]
	aead, err := newAEAD(newest)
	if err != nil {
		return nil, nil, err
	}
	key = randomKey()
	return key, aead.Seal(fingerprint(newest), nil, key, []byte(binding)), nil
}

// Unwrap implements KeySource.
func (f KeyFile) Unwrap(_ context.Context, binding string, wrapped []byte) ([]byte, error) {
	keys, err := f.keys()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(keys, func(key []byte) bool { return bytes.HasPrefix(wrapped, fingerprint(key)) })
	if i < 0 {
		return nil, fmt.Errorf("%s lacks the key that this data was sealed with", f)
	}
	aead, err := newAEAD(keys[i])
	if err != nil {
		return nil, err
	}
	key, err := aead.Open(nil, nil, wrapped[fingerprintBytes:], []byte(binding))
	if err != nil {
		return nil, ErrDamaged
	}
	return key, nil
}
