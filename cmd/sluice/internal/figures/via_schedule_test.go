package figures_test

import (
	"context"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/monitor"
)

// viaSchedule is the work that no request starts.
type viaSchedule struct{ *scene }

func (v viaSchedule) maintain() {
	v.trace(v.ctx, func(ctx context.Context) { require.True(v.t, must(v.Engine.Maintain(ctx))(v.t).Complete) })
}

func (v viaSchedule) poll() (polled int) {
	v.trace(v.ctx, func(ctx context.Context) {
		polled = must(monitor.New(monitor.Options{Engine: v.Engine, Alerts: v.Alerts}).Run(ctx))(v.t).Polled
	})
	return polled
}
