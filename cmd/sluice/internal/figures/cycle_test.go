package figures_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/cmd/sluice/internal/bench"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/table/tabletest"
)

// BenchmarkEmbeddedCycle is `sluice bench` in a form that can be profiled.
func BenchmarkEmbeddedCycle(b *testing.B) {
	for _, load := range []bench.Options{{Batch: 1, Messages: 20_000}, {Batch: 100, Messages: 200_000}} {
		load.Feature, load.Size, load.Clients = "plain", 1000, 16
		b.Run(fmt.Sprint("batches of ", load.Batch), func(b *testing.B) {
			_, config := clientOf(b, tabletest.Bolt(b))
			for b.Loop() {
				result, err := bench.Run(b.Context(), bench.Target{Servers: []client.Config{config}}, load)
				require.NoError(b, err)
				b.ReportMetric(result.MessagesPerSecond, "messages/s")
			}
		})
	}
}
