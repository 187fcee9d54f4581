package tabletest

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/table"
)

// Conformance checks an implementation against the contract of table.Table.
// Each case gets a table of its own from fresh.
func Conformance(t *testing.T, fresh func(testing.TB) table.Table) {
	t.Helper()
	cases := []struct {
		name string
		run  func(*testing.T, table.Table)
	}{
		{"every kind of value comes back", valuesComeBack},
		{"a batch answers each key in order", batchAnswersEachKey},
		{"malformed calls change nothing", malformedCallsChangeNothing},
		{"items stop at 400 KB", itemsStopAtTheLimit},
		{"a newer format is refused and untouched", newerFormatIsUntouched},
		{"a cancelled call changes nothing", cancelledCallChangesNothing},
		{"conditions decide every kind of write", conditionsDecideWrites},
		{"conditions see a missing item as empty", missingItemIsEmpty},
		{"actions all read the old item", actionsReadTheOldItem},
		{"a wide update fits", wideUpdateFits},
		{"racing claims each get their own offset", racingClaimsAreDistinct},
		{"spans select the same in table and index", spansSelect},
		{"index entries follow their items", indexFollowsItems},
		{"index entries with one sort key are paged", indexTiesArePaged},
		{"replies stop near 1 MB", repliesStopAtTheLimit},
		{"a scan finds every row once", scanFindsEveryRow},
		{"calls are billed by DynamoDB's rules", callsAreBilled},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { c.run(t, fresh(t)) })
	}
}

var (
	someKey  = table.Key{PK: "p", SK: "s"}
	otherKey = table.Key{PK: "p", SK: "other"}
)

func put(t *testing.T, tbl table.Table, key table.Key, item table.Item) {
	t.Helper()
	require.NoError(t, tbl.Put(t.Context(), key, item))
}

func get(t *testing.T, tbl table.Table, key table.Key) table.Item {
	t.Helper()
	item, err := tbl.Get(t.Context(), key, table.Strong)
	require.NoError(t, err)
	return item
}

func apply(ctx context.Context, tbl table.Table, key table.Key, actions ...table.Action) error {
	_, err := tbl.Update(ctx, key, table.Update{Actions: actions})
	return err
}

// requireItem compares an item as stored with the attributes that were put.
func requireItem(t *testing.T, want, got table.Item) {
	t.Helper()
	require.Len(t, got, len(want)+1)
	require.Equal(t, table.Int(table.Format), got[table.AttrFormat])
	for name, value := range want {
		require.True(t, value.Equal(got[name]), "%s is %v, not %v", name, got[name], value)
	}
}

// sized returns an item that is stored at key in exactly so many bytes.
func sized(key table.Key, bytes int) table.Item {
	empty := table.Item{"b": table.Bytes(nil), table.AttrFormat: table.Int(table.Format)}
	return table.Item{"b": table.Bytes(make([]byte, bytes-table.ItemBytes(key, empty)))}
}

func valuesComeBack(t *testing.T, tbl table.Table) {
	key := table.Key{PK: "päge\x00#1", SK: "\x00\x01 ✓"}
	item := table.Item{
		"min": table.Int(math.MinInt64), "max": table.Int(math.MaxInt64), "zero": table.Int(0),
		"status": table.String("né \"#x\" :y"), "empty": table.String(""),
		"a.b c": table.Bytes([]byte{0, 255, 128}), "none": table.Bytes(nil), "set": table.IntSet(10, -3, 9, math.MaxInt64),
	}
	require.Nil(t, get(t, tbl, key))
	require.NoError(t, tbl.Put(table.Staged(t.Context()), key, item))
	requireItem(t, item, get(t, tbl, key))
	require.NotContains(t, item, table.AttrFormat, "Put must not change its argument")

	put(t, tbl, key, nil)
	requireItem(t, nil, get(t, tbl, key))
	require.NoError(t, tbl.Delete(t.Context(), key))
	require.Nil(t, get(t, tbl, key))
}

func batchAnswersEachKey(t *testing.T, tbl table.Table) {
	keyOf := func(n int) table.Key { return table.Key{PK: fmt.Sprint("p", n), SK: "s"} }
	for n := 0; n < 230; n += 10 {
		put(t, tbl, keyOf(n), table.Item{"n": table.Int(int64(n))})
	}
	var keys []table.Key
	for i := range 500 {
		keys = append(keys, keyOf(i/2%230))
	}
	items, err := tbl.BatchGet(t.Context(), keys, table.Strong)
	require.NoError(t, err)
	require.Len(t, items, len(keys))
	for i, item := range items {
		if n := i / 2 % 230; n%10 == 0 {
			requireItem(t, table.Item{"n": table.Int(int64(n))}, item)
		} else {
			require.Nil(t, item)
		}
	}
	items, err = tbl.BatchGet(t.Context(), nil, table.Strong)
	require.NoError(t, err)
	require.Empty(t, items)
}

func malformedCallsChangeNothing(t *testing.T, tbl table.Table) {
	ctx, item := t.Context(), table.Item{"text": table.String("x")}
	put(t, tbl, someKey, item)
	put(t, tbl, table.Key{PK: strings.Repeat("p", 2048), SK: strings.Repeat("s", 1024)}, nil)
	_, emptyGet := tbl.Get(ctx, table.Key{PK: "p"}, table.Strong)
	_, emptyInBatch := tbl.BatchGet(ctx, []table.Key{someKey, {SK: "s"}}, table.Strong)
	_, reversed := tbl.Query(ctx, table.Span{Partition: "p", From: "b", To: "a"})
	_, noPartition := tbl.QueryIndex(ctx, table.Span{})
	for name, err := range map[string]error{
		"empty key": emptyGet, "empty key in a batch": emptyInBatch, "reversed span": reversed, "no partition": noPartition,
		"long partition key":     tbl.Put(ctx, table.Key{PK: strings.Repeat("p", 2049), SK: "s"}, nil),
		"long sort key":          tbl.Delete(ctx, table.Key{PK: "p", SK: strings.Repeat("s", 1025)}),
		"empty set":              tbl.Put(ctx, someKey, table.Item{"set": table.IntSet()}),
		"zero value":             tbl.Put(ctx, someKey, table.Item{"x": {}}),
		"not UTF-8":              tbl.Put(ctx, someKey, table.Item{"x": table.String("\xff")}),
		"empty choice":           tbl.Delete(ctx, someKey, table.Any()),
		"empty index key":        apply(ctx, tbl, someKey, table.Set(table.AttrIndexPK, table.String(""))),
		"number as index key":    apply(ctx, tbl, someKey, table.Set(table.AttrIndexSK, table.Int(1))),
		"action on the key":      apply(ctx, tbl, someKey, table.Set(table.AttrSK, table.String("x"))),
		"two actions on a name":  apply(ctx, tbl, someKey, table.Set("n", table.Int(1)), table.Remove("n")),
		"sum of a missing":       apply(ctx, tbl, someKey, table.Sum("n", "missing", 1)),
		"number added to a text": apply(ctx, tbl, someKey, table.Add("text", table.Int(1))),
	} {
		require.ErrorIs(t, err, table.ErrInvalid, name)
	}
	requireItem(t, item, get(t, tbl, someKey))
}

func itemsStopAtTheLimit(t *testing.T, tbl table.Table) {
	largest := sized(someKey, table.MaxItemBytes)
	put(t, tbl, someKey, largest)
	require.ErrorIs(t, tbl.Put(t.Context(), someKey, sized(someKey, table.MaxItemBytes+1)), table.ErrTooLarge)
	require.ErrorIs(t, apply(t.Context(), tbl, someKey, table.Set("more", table.Int(1))), table.ErrTooLarge)
	requireItem(t, largest, get(t, tbl, someKey))
}

func newerFormatIsUntouched(t *testing.T, tbl table.Table) {
	ctx := t.Context()
	put(t, tbl, someKey, nil)
	require.NoError(t, apply(ctx, tbl, someKey, table.Set(table.AttrFormat, table.Int(table.Format+1))))
	require.ErrorIs(t, tbl.Put(ctx, someKey, nil), table.ErrNewerFormat)
	require.ErrorIs(t, apply(ctx, tbl, someKey, table.Set(table.AttrFormat, table.Int(table.Format))), table.ErrNewerFormat)
	require.ErrorIs(t, tbl.Delete(ctx, someKey), table.ErrNewerFormat)

	_, err := tbl.Get(ctx, someKey, table.Strong)
	require.ErrorIs(t, err, table.ErrNewerFormat)
	_, err = tbl.BatchGet(ctx, []table.Key{someKey}, table.Strong)
	require.ErrorIs(t, err, table.ErrNewerFormat)
	_, err = tbl.Query(ctx, table.Span{Partition: someKey.PK})
	require.ErrorIs(t, err, table.ErrNewerFormat)
	_, err = tbl.Scan(ctx, table.Cursor{}, 0)
	require.ErrorIs(t, err, table.ErrNewerFormat)
}

func cancelledCallChangesNothing(t *testing.T, tbl table.Table) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, tbl.Put(ctx, someKey, nil), context.Canceled)
	_, err := tbl.Get(ctx, someKey, table.Strong)
	require.ErrorIs(t, err, context.Canceled)
	require.Nil(t, get(t, tbl, someKey))
}
