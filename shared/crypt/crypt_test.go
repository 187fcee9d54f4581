package crypt_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/crypt"
	"github.com/sluice/sluice/shared/problem"
)

const binding, secret = "default/orders", "a card number"

func newKeyFile(t *testing.T) crypt.KeyFile {
	t.Helper()
	file := crypt.KeyFile(filepath.Join(t.TempDir(), "new", "keys"))
	require.NoError(t, file.Create())
	return file
}

func seal(t *testing.T, cipher *crypt.Cipher) []byte {
	t.Helper()
	sealed, err := cipher.Seal(t.Context(), binding, []byte(secret))
	require.NoError(t, err)
	require.NotContains(t, string(sealed), secret)
	return sealed
}

func requireOpens(t *testing.T, cipher *crypt.Cipher, sealed []byte) {
	t.Helper()
	plain, err := cipher.Open(t.Context(), binding, sealed)
	require.NoError(t, err)
	require.Equal(t, secret, string(plain))
}

func TestAnyDamageIsToldFromAnUnavailableKey(t *testing.T) {
	cipher := crypt.New(newKeyFile(t), clock.System{})
	sealed := seal(t, cipher)
	for i := range sealed {
		flipped := bytes.Clone(sealed)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, sealed[:i]} {
			_, err := cipher.Open(t.Context(), binding, damaged)
			require.ErrorIs(t, err, crypt.ErrDamaged, "byte %d", i)
			require.NotErrorIs(t, err, problem.KeyUnavailable)
		}
	}
	_, err := cipher.Open(t.Context(), "default/refunds", sealed)
	require.ErrorIs(t, err, crypt.ErrDamaged)
	requireOpens(t, cipher, sealed)
}

func TestRotationKeepsOldDataReadable(t *testing.T) {
	file := newKeyFile(t)
	first, err := os.ReadFile(string(file))
	require.NoError(t, err)
	before := seal(t, crypt.New(file, clock.System{}))
	require.NoError(t, os.WriteFile(string(file), slices.Concat(bytes.ToUpper(first), bytes.Repeat([]byte("5a"), crypt.KeyBytes)), 0o600))
	after := seal(t, crypt.New(file, clock.System{}))
	requireOpens(t, crypt.New(file, clock.System{}), before)
	requireOpens(t, crypt.New(file, clock.System{}), after)

	require.NoError(t, os.WriteFile(string(file), first, 0o600))
	_, err = crypt.New(file, clock.System{}).Open(t.Context(), binding, after)
	require.ErrorIs(t, err, problem.KeyUnavailable)
}

func TestARevokedKeyStopsWorkingAtItsAgeLimit(t *testing.T) {
	file, now := newKeyFile(t), clock.NewFake(time.Unix(0, 0))
	cipher := crypt.New(file, now)
	sealed := seal(t, cipher)
	require.NoError(t, os.Rename(string(file), string(file)+".away"))
	now.Advance(crypt.MaxKeyAge - time.Second)
	requireOpens(t, cipher, seal(t, cipher))

	now.Advance(time.Second)
	_, err := cipher.Open(t.Context(), binding, sealed)
	require.ErrorIs(t, err, problem.KeyUnavailable)
	_, err = cipher.Seal(t.Context(), binding, nil)
	require.ErrorIs(t, err, problem.KeyUnavailable)

	require.NoError(t, os.Rename(string(file)+".away", string(file)))
	requireOpens(t, cipher, sealed)
}

type countingSource struct {
	crypt.KeyFile
	generated int
}

func (s *countingSource) Generate(ctx context.Context, binding string) (key, wrapped []byte, err error) {
	s.generated++
	return s.KeyFile.Generate(ctx, binding)
}

func TestADataKeyIsReplacedAtItsUseLimit(t *testing.T) {
	source := &countingSource{KeyFile: newKeyFile(t)}
	cipher := crypt.New(source, clock.NewFake(time.Unix(0, 0)))
	for range crypt.MaxKeyUses {
		seal(t, cipher)
	}
	require.Equal(t, 1, source.generated)
	seal(t, cipher)
	require.Equal(t, 2, source.generated)
}

func TestRacingCreatorsAgreeOnOnePrivateKey(t *testing.T) {
	file := crypt.KeyFile(filepath.Join(t.TempDir(), "keys"))
	sealed := make([][]byte, 8)
	var group errgroup.Group
	for i := range sealed {
		group.Go(func() (err error) {
			if err = file.Create(); err == nil {
				sealed[i], err = crypt.New(file, clock.System{}).Seal(t.Context(), binding, []byte(secret))
			}
			return err
		})
	}
	require.NoError(t, group.Wait())
	for _, value := range sealed {
		requireOpens(t, crypt.New(file, clock.System{}), value)
	}
	info, err := os.Stat(string(file))
	require.NoError(t, err)
	require.Zero(t, info.Mode().Perm()&0o077)
}

func TestAMalformedKeyFileIsNamedAndLeftAlone(t *testing.T) {
	file := newKeyFile(t)
	require.NoError(t, os.WriteFile(string(file), []byte("password"), 0o600))
	_, _, err := file.Generate(t.Context(), binding)
	require.ErrorContains(t, err, "key 1 in")
	_, err = crypt.New(file, clock.System{}).Seal(t.Context(), binding, nil)
	require.ErrorIs(t, err, problem.KeyUnavailable)
	require.NotContains(t, err.Error(), "password")
}
