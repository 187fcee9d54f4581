package tabletest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/shared/table"
)

var (
	subject = table.Item{"n": table.Int(10), "s": table.String("m"), "b": table.Bytes([]byte{0, 200}), "set": table.IntSet(1, 20)}

	trueOfSubject = []table.Condition{
		table.Exists("n"), table.Absent("x"), table.Equal("x", table.Value{}),
		table.Equal("n", table.Int(10)), table.Equal("s", table.String("m")), table.Equal("b", table.Bytes([]byte{0, 200})),
		table.AtMost("n", table.Int(10)), table.AtLeast("n", table.Int(9)), table.AtMost("s", table.String("ma")),
		table.Lacks("set", 2), table.Lacks("x", 1), table.Size("set", 2), table.Size("x", 0),
		table.Any(table.Exists("x"), table.Any(table.Any(table.Exists("y"), table.Exists("n")))),
	}
	falseOfSubject = []table.Condition{
		table.Exists("x"), table.Absent("n"), table.NoItem(),
		table.Equal("n", table.Int(1)), table.Equal("n", table.String("10")), table.Equal("b", table.Bytes([]byte{0, 201})),
		table.AtMost("n", table.Int(9)), table.AtLeast("n", table.Int(11)), table.AtLeast("s", table.String("ma")),
		table.AtMost("x", table.Int(9)), table.AtLeast("x", table.Int(0)),
		table.Lacks("set", 20), table.Size("set", 1), table.Size("set", 0), table.Size("x", 1),
		table.Any(table.Exists("x"), table.Absent("n")),
	}
)

func requireRefusal(t *testing.T, err error) table.Item {
	t.Helper()
	current, refused := table.Refused(err)
	require.True(t, refused, "want a refusal, got %v", err)
	return current
}

func conditionsDecideWrites(t *testing.T, tbl table.Table) {
	ctx := t.Context()
	put(t, tbl, someKey, subject)
	change := []table.Action{table.Set("n", table.Int(0))}
	for _, condition := range falseOfSubject {
		conditions := append(slices.Clone(trueOfSubject), condition)
		_, err := tbl.Update(ctx, someKey, table.Update{Actions: change, Conditions: conditions})
		requireItem(t, subject, requireRefusal(t, err))
		requireItem(t, subject, requireRefusal(t, tbl.Put(ctx, someKey, nil, conditions...)))
		requireItem(t, subject, requireRefusal(t, tbl.Delete(ctx, someKey, conditions...)))
	}
	old, err := tbl.Update(ctx, someKey, table.Update{Conditions: trueOfSubject})
	require.NoError(t, err)
	requireItem(t, subject, old)
	require.NoError(t, tbl.Put(ctx, someKey, subject, trueOfSubject...))
	require.NoError(t, tbl.Delete(ctx, someKey, trueOfSubject...))
	require.Nil(t, get(t, tbl, someKey))
}

func missingItemIsEmpty(t *testing.T, tbl table.Table) {
	ctx := t.Context()
	require.Nil(t, requireRefusal(t, apply(ctx, tbl, someKey, table.Set("n", table.Int(1)))))
	require.Nil(t, requireRefusal(t, tbl.Delete(ctx, someKey, table.Exists("n"))))
	require.Nil(t, requireRefusal(t, tbl.Put(ctx, someKey, nil, table.Equal("n", table.Int(0)))))
	require.Nil(t, get(t, tbl, someKey))
	require.NoError(t, tbl.Delete(ctx, someKey))
	require.NoError(t, tbl.Delete(ctx, someKey, table.Absent("n")))
	require.NoError(t, tbl.Put(ctx, someKey, nil, table.NoItem()))
}

func actionsReadTheOldItem(t *testing.T, tbl table.Table) {
	put(t, tbl, someKey, subject)
	old, err := tbl.Update(t.Context(), someKey, table.Update{Actions: []table.Action{
		table.Sum("n", "n", -15), table.Sum("start", "n", 0),
		table.Add("set", table.IntSet(20, 3)), table.Add("fresh", table.IntSet(7)), table.Add("count", table.Int(4)),
		table.Set("s", table.Int(1)), table.Remove("b"), table.Remove("missing"),
	}})
	require.NoError(t, err)
	requireItem(t, subject, old)
	requireItem(t, table.Item{
		"n": table.Int(-5), "start": table.Int(10), "s": table.Int(1),
		"set": table.IntSet(1, 3, 20), "fresh": table.IntSet(7), "count": table.Int(4),
	}, get(t, tbl, someKey))
}

func wideUpdateFits(t *testing.T, tbl table.Table) {
	put(t, tbl, someKey, nil)
	var update table.Update
	want := table.Item{}
	for i := range 100 {
		name := fmt.Sprint("a long attribute name ", i)
		update.Do(table.Set(name, table.Int(1)))
		update.If(table.Absent(name))
		want[name] = table.Int(1)
	}
	_, err := tbl.Update(t.Context(), someKey, update)
	require.NoError(t, err)
	requireItem(t, want, get(t, tbl, someKey))
}

func racingClaimsAreDistinct(t *testing.T, tbl table.Table) {
	const stock, claimants = 40, 60
	put(t, tbl, someKey, table.Item{"left": table.Int(stock)})
	claim := table.Update{
		Actions:    []table.Action{table.Sum("left", "left", -1)},
		Conditions: []table.Condition{table.AtLeast("left", table.Int(1))},
	}
	var group errgroup.Group
	got, want := make([]int64, claimants), make([]int64, claimants)
	for i := range int64(claimants) {
		want[i] = max(0, stock-i)
		group.Go(func() error {
			old, err := tbl.Update(t.Context(), someKey, claim)
			got[i] = old["left"].Int()
			return table.IgnoreRefusal(err)
		})
	}
	require.NoError(t, group.Wait())
	require.ElementsMatch(t, want, got)
}
