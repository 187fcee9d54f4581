package auth_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/memory"
	"github.com/sluice/sluice/shared/table/tabletest"
	"github.com/sluice/sluice/shared/wire"
)

const adminKey = "the-admin-key-of-this-test"

func newKeys(t table.Table, now clock.Clock) *auth.Keys {
	return auth.NewKeys(auth.Options{Table: t, Clock: now, AdminKey: auth.Fixed(adminKey), RootSecret: auth.Fixed("root")})
}

func create(t *testing.T, keys *auth.Keys, project string) wire.NewKey {
	t.Helper()
	key, err := keys.Create(t.Context(), project, wire.KeyRequest{Name: "worker", Role: wire.RoleConsumer, Queues: "orders*"})
	require.NoError(t, err)
	return key
}

func TestAKeyIsCreatedListedEditedAndRevoked(t *testing.T) {
	tabletest.Each(t, func(t *testing.T, tbl table.Table) {
		ctx, keys := t.Context(), newKeys(tbl, clock.System{})
		first, second, foreign := create(t, keys, "a"), create(t, keys, "a"), create(t, keys, "b")
		caller, err := keys.Authenticate(ctx, first.Token)
		require.NoError(t, err)
		require.Equal(t, first.Key, caller.Key)

		page, err := keys.List(ctx, "a", "", 1)
		require.NoError(t, err)
		rest, err := keys.List(ctx, "a", page.Cursor, 1)
		require.NoError(t, err)
		require.ElementsMatch(t, []wire.Key{first.Key, second.Key}, append(page.Items, rest.Items...))
		require.Empty(t, rest.Cursor)

		_, err = keys.Edit(ctx, "a", first.ID, wire.KeyEdit{Role: wire.RoleViewer, Queues: new("")})
		require.NoError(t, err)
		caller, err = keys.Authenticate(ctx, first.Token)
		require.NoError(t, err)
		require.Equal(t, wire.RoleViewer, caller.Role)
		require.Empty(t, caller.Queues)

		_, err = keys.Revoke(ctx, "a", foreign.ID)
		require.ErrorIs(t, err, problem.NotFound)
		_, err = keys.Revoke(ctx, "a", first.ID)
		require.NoError(t, err)
		_, err = keys.Authenticate(ctx, first.Token)
		require.ErrorIs(t, err, problem.Unauthorized)

		require.NoError(t, keys.RevokeAll(ctx, "a"))
		_, err = keys.Authenticate(ctx, second.Token)
		require.ErrorIs(t, err, problem.Unauthorized)
		_, err = keys.Authenticate(ctx, foreign.Token)
		require.NoError(t, err)
	})
}

func TestWrongTokensAreRefused(t *testing.T) {
	keys := newKeys(memory.New(), clock.System{})
	key, other := create(t, keys, "a"), create(t, keys, "a")
	for _, token := range []string{"", key.ID, key.ID + ".", key.Secret, key.ID + "." + other.Secret, key.Token + "x", adminKey + "x", adminKey[1:], "SLKAAAAAAAAAAAAAAAAA."} {
		_, err := keys.Authenticate(t.Context(), token)
		require.ErrorIs(t, err, problem.Unauthorized, token)
	}
	caller, err := keys.Authenticate(t.Context(), adminKey)
	require.NoError(t, err)
	require.True(t, caller.DeploymentAdmin)
}

func TestTheTableHoldsNoUsableSecret(t *testing.T) {
	tbl := memory.New()
	keys := newKeys(tbl, clock.System{})
	key := create(t, keys, "a")
	rows, err := tbl.Scan(t.Context(), table.Cursor{}, 0)
	require.NoError(t, err)
	require.Len(t, rows.Rows, 1)
	for name, value := range rows.Rows[0].Item {
		stored := append([]byte(value.Text()), value.Bytes()...)
		require.False(t, bytes.Contains(stored, []byte(key.Secret)), name)
		_, err := keys.Authenticate(t.Context(), key.ID+"."+string(stored))
		require.ErrorIs(t, err, problem.Unauthorized, name)
	}

	_, secret, err := newKeys(tbl, clock.System{}).SigningSecret(t.Context(), key.ID)
	require.NoError(t, err)
	require.Equal(t, key.Secret, secret)
	_, _, err = auth.NewKeys(auth.Options{Table: tbl, Clock: clock.System{}, RootSecret: auth.Fixed("another")}).SigningSecret(t.Context(), key.ID)
	require.ErrorIs(t, err, problem.Unauthorized)
}

func TestAnOrdinaryTokenCostsOneReadPerLagAndNoSecret(t *testing.T) {
	tbl, now := memory.New(), clock.NewFake(time.Now())
	here := newKeys(tbl, now)
	key := create(t, here, "a")
	unavailable := func(context.Context) (string, error) { return "", errors.New("a secret was fetched") }
	there := auth.NewKeys(auth.Options{Table: tbl, Clock: now, AdminKey: unavailable, RootSecret: unavailable})
	ctx, meter := table.WithMeter(t.Context())
	_, err := there.Authenticate(ctx, key.Token)
	require.NoError(t, err)

	_, err = here.Revoke(t.Context(), "a", key.ID)
	require.NoError(t, err)
	now.Advance(auth.RevocationLag - time.Millisecond)
	_, err = there.Authenticate(ctx, key.Token)
	require.NoError(t, err)
	require.Equal(t, 1, meter.Usage().Calls)

	now.Advance(time.Millisecond)
	_, err = there.Authenticate(ctx, key.Token)
	require.ErrorIs(t, err, problem.Unauthorized)
}

func TestManyUnknownKeysCostFewReadsAndLockNobodyOut(t *testing.T) {
	tbl, now := memory.New(), clock.NewFake(time.Now())
	unseen := create(t, newKeys(tbl, now), "a")
	keys := newKeys(tbl, now)
	ctx, meter := table.WithMeter(t.Context())
	letters := strings.NewReplacer("0", "A", "1", "B", "8", "C", "9", "D")
	for i := range 10_000 {
		_, err := keys.Authenticate(ctx, "SLK"+letters.Replace(fmt.Sprintf("%017d", i))+".secret")
		require.ErrorIs(t, err, problem.Unauthorized)
	}
	require.InDelta(t, 51, meter.Usage().Calls, 1)

	for _, key := range []wire.NewKey{unseen, create(t, keys, "a")} {
		_, err := keys.Authenticate(ctx, key.Token)
		require.NoError(t, err)
		_, err = keys.Revoke(ctx, "a", key.ID)
		require.NoError(t, err)
		_, err = keys.Authenticate(ctx, key.Token)
		require.ErrorIs(t, err, problem.Unauthorized)
	}
}

func TestAPatternCoversOnlyNarrowerPatterns(t *testing.T) {
	caller := auth.Caller{Key: wire.Key{Queues: "orders.*"}}
	for name, covered := range map[string]bool{"orders.eu": true, "orders.*": true, "orders.eu*": true, "orders*": false, "*": false, "orders": false, "orders./x": false} {
		require.Equal(t, covered, caller.Covers(name), name)
	}
}
