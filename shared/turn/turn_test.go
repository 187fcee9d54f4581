package turn_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/tabletest"
	"github.com/sluice/sluice/shared/turn"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func TestDutyStaysWithARegionUntilItFallsSilent(t *testing.T) {
	tabletest.Each(t, func(t *testing.T, tbl table.Table) {
		onDuty := func(job, region string, after time.Duration) bool {
			on, err := turn.OnDuty(t.Context(), tbl, job, region, start.Add(after))
			require.NoError(t, err)
			return on
		}
		require.True(t, onDuty("monitor", "east", 0))
		require.True(t, onDuty("retention", "west", 0))
		require.True(t, onDuty("monitor", "east", time.Minute))
		require.False(t, onDuty("monitor", "west", time.Minute+turn.DutyLength-time.Millisecond))
		require.True(t, onDuty("monitor", "west", time.Minute+turn.DutyLength))
		require.False(t, onDuty("monitor", "east", time.Minute+turn.DutyLength))
	})
}

func TestSlotsAreLimitedRenewedAndPassedOn(t *testing.T) {
	tabletest.Each(t, func(t *testing.T, tbl table.Table) {
		now := clock.NewFake(start)
		join := func() *turn.Slots { return turn.NewSlots(tbl, now, "polls", 2) }
		requireHold := func(slots *turn.Slots, want bool, writeUnits float64) {
			t.Helper()
			ctx, meter := table.WithMeter(t.Context())
			held, err := slots.Hold(ctx, 20*time.Second)
			require.NoError(t, err)
			require.Equal(t, want, held)
			require.Equal(t, writeUnits, meter.Usage().WriteUnits)
		}
		busy, gone, late := join(), join(), join()
		requireHold(busy, true, 1)
		requireHold(gone, true, 1)
		requireHold(late, false, 0)

		now.Advance(turn.SlotLength - 20*time.Second)
		requireHold(busy, true, 0)
		now.Advance(time.Second)
		requireHold(busy, true, 1)
		requireHold(late, false, 0)

		now.Advance(20 * time.Second)
		requireHold(late, true, 1)
		requireHold(gone, false, 1)
	})
}
