package tabletest

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/table"
)

func callsAreBilled(t *testing.T, tbl table.Table) {
	var meter *table.Meter
	metered := func() (ctx context.Context) {
		ctx, meter = table.WithMeter(t.Context())
		return ctx
	}
	wrote := func(err error, units, indexUnits float64) {
		t.Helper()
		require.NoError(t, err)
		require.Equal(t, table.Usage{Calls: 1, WriteUnits: units, IndexWriteUnits: indexUnits}, meter.Usage())
	}
	read := func(units float64, err error) {
		t.Helper()
		require.NoError(t, err)
		require.Equal(t, table.Usage{Calls: 1, ReadUnits: units}, meter.Usage())
	}

	wrote(tbl.Put(metered(), someKey, sized(someKey, 1024)), 1, 0)
	wrote(tbl.Put(metered(), someKey, sized(someKey, 4097)), 5, 0)
	requireRefusal(t, tbl.Put(metered(), someKey, nil, table.NoItem()))
	require.InDelta(t, 5, meter.Usage().WriteUnits, 0)

	wrote(tbl.Put(metered(), otherKey, indexed("due", "1")), 1, 1)
	wrote(apply(metered(), tbl, otherKey, table.Set("n", table.Int(1))), 1, 0)
	wrote(apply(metered(), tbl, otherKey, table.Set(table.AttrIndexSK, table.String("2"))), 1, 2)

	read(2, errorOf(tbl.Get(metered(), someKey, table.Strong)))
	read(0.5, errorOf(tbl.Get(metered(), table.Key{PK: "no", SK: "ne"}, table.Eventual)))
	read(3, errorOf(tbl.BatchGet(metered(), []table.Key{someKey, otherKey, someKey}, table.Strong)))
	read(2, errorOf(tbl.Query(metered(), table.Span{Partition: "p"})))
	read(0.5, errorOf(tbl.QueryIndex(metered(), table.Span{Partition: "due"})))
	read(1, errorOf(tbl.Scan(metered(), table.Cursor{}, 0)))

	wrote(tbl.Delete(metered(), otherKey), 1, 1)
	wrote(tbl.Delete(metered(), someKey), 5, 0)
	wrote(tbl.Delete(metered(), someKey), 1, 0)
}

func errorOf[T any](_ T, err error) error { return err }
