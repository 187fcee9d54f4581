package tabletest

import (
	"fmt"
	"iter"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/table"
)

func indexed(partition, sortKey string) table.Item {
	return table.Item{table.AttrIndexPK: table.String(partition), table.AttrIndexSK: table.String(sortKey)}
}

func collect[T, U any](t *testing.T, all iter.Seq2[T, error], part func(T) U) []U {
	t.Helper()
	var parts []U
	for element, err := range all {
		require.NoError(t, err)
		parts = append(parts, part(element))
	}
	return parts
}

func entries(t *testing.T, tbl table.Table, span table.Span) []table.Cursor {
	t.Helper()
	return collect(t, table.EachEntry(t.Context(), tbl, span), func(c table.Cursor) table.Cursor { return c })
}

func spansSelect(t *testing.T, tbl table.Table) {
	all := []string{"a", "b", "b\x00", "ba", "c", "é"}
	for _, partition := range []string{"o", "p", "pa"} {
		for _, sortKey := range all {
			put(t, tbl, table.Key{PK: partition, SK: sortKey}, indexed(partition, sortKey))
		}
	}
	after := func(sk string) table.Cursor { return table.Cursor{Key: table.Key{PK: "p", SK: sk}, IndexSK: sk} }
	for _, c := range []struct {
		span table.Span
		want []string
	}{
		{table.Span{}, all},
		{table.Span{From: "ba"}, all[3:]},
		{table.Span{To: "b"}, all[:2]},
		{table.Span{From: "b", To: "b"}, all[1:2]},
		{table.Span{From: "d", To: "e"}, nil},
		{table.Prefix("p", "b"), all[1:4]},
		{table.Span{From: "ba", Descending: true}, []string{"é", "c", "ba"}},
		{table.Span{After: after("bb")}, all[4:]},
		{table.Span{From: "ba", To: "c", After: after("a")}, all[3:5]},
		{table.Span{From: "ba", To: "c", After: after("c")}, nil},
		{table.Span{From: "ba", To: "c", After: after("é")}, nil},
		{table.Span{From: "ba", To: "c", After: after("é"), Descending: true}, []string{"c", "ba"}},
		{table.Span{From: "ba", To: "c", After: after("c"), Descending: true}, []string{"ba"}},
		{table.Span{From: "ba", To: "c", After: after("a"), Descending: true}, nil},
	} {
		c.span.Partition = "p"
		for _, c.span.Limit = range []int{0, 2} {
			rows := collect(t, table.EachRow(t.Context(), tbl, c.span), func(r table.Row) string { return r.Key.SK })
			require.Equal(t, c.want, rows, "rows of %+v", c.span)
			found := collect(t, table.EachEntry(t.Context(), tbl, c.span), func(c table.Cursor) string { return c.IndexSK })
			require.Equal(t, c.want, found, "entries of %+v", c.span)
		}
	}
	reply, err := tbl.Query(t.Context(), table.Span{Partition: "p", Limit: 2})
	require.NoError(t, err)
	require.Len(t, reply.Rows, 2)
	requireItem(t, indexed("p", "b"), reply.Rows[1].Item)
}

func indexFollowsItems(t *testing.T, tbl table.Table) {
	ctx, due := t.Context(), table.Span{Partition: "due"}
	put(t, tbl, otherKey, table.Item{table.AttrIndexPK: table.String("due")})
	put(t, tbl, someKey, indexed("due", "5"))
	require.Equal(t, []table.Cursor{{Key: someKey, IndexSK: "5"}}, entries(t, tbl, due))

	require.NoError(t, apply(ctx, tbl, otherKey, table.Set(table.AttrIndexSK, table.String("3"))))
	require.NoError(t, apply(ctx, tbl, someKey, table.Set(table.AttrIndexSK, table.String("1"))))
	require.Equal(t, []table.Cursor{{Key: someKey, IndexSK: "1"}, {Key: otherKey, IndexSK: "3"}}, entries(t, tbl, due))

	require.NoError(t, apply(ctx, tbl, someKey, table.Remove(table.AttrIndexSK)))
	require.NoError(t, tbl.Delete(ctx, otherKey))
	require.Empty(t, entries(t, tbl, due))
}

func indexTiesArePaged(t *testing.T, tbl table.Table) {
	var want []table.Cursor
	for i := range 7 {
		key := table.Key{PK: fmt.Sprint("p", i), SK: "s"}
		put(t, tbl, key, indexed("due", "same"))
		want = append(want, table.Cursor{Key: key, IndexSK: "same"})
	}
	require.ElementsMatch(t, want, entries(t, tbl, table.Span{Partition: "due", To: "same", Limit: 2}))
}

func repliesStopAtTheLimit(t *testing.T, tbl table.Table) {
	const count = 6
	var keys []table.Key
	for i := range count {
		key := table.Key{PK: "p", SK: fmt.Sprint(i)}
		put(t, tbl, key, sized(key, 300_000))
		keys = append(keys, key)
	}
	span := table.Span{Partition: "p"}
	reply, err := tbl.Query(t.Context(), span)
	require.NoError(t, err)
	require.LessOrEqual(t, len(reply.Rows), 4)
	require.Equal(t, keys, collect(t, table.EachRow(t.Context(), tbl, span), func(r table.Row) table.Key { return r.Key }))

	items, err := tbl.BatchGet(t.Context(), keys, table.Strong)
	require.NoError(t, err)
	for i, item := range items {
		require.Equal(t, 300_000, table.ItemBytes(keys[i], item))
	}
}

func scanFindsEveryRow(t *testing.T, tbl table.Table) {
	var want, got []table.Key
	for i := range 10 {
		key := table.Key{PK: fmt.Sprint("p", i%4), SK: fmt.Sprint(i)}
		put(t, tbl, key, indexed("due", "1"))
		want = append(want, key)
	}
	for cursor, first := (table.Cursor{}), true; first || !cursor.IsZero(); first = false {
		reply, err := tbl.Scan(t.Context(), cursor, 3)
		require.NoError(t, err)
		require.LessOrEqual(t, len(reply.Rows), 3)
		for _, row := range reply.Rows {
			got = append(got, row.Key)
		}
		cursor = reply.Next
	}
	require.ElementsMatch(t, want, got)
}
