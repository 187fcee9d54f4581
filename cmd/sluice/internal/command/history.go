package command

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/guptarohit/asciigraph"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/shared/wire"
)

var figures = map[string]func(wire.Sample) int64{
	"pending":   func(s wire.Sample) int64 { return s.Pending },
	"waiting":   func(s wire.Sample) int64 { return s.Waiting },
	"in-flight": func(s wire.Sample) int64 { return s.InFlight },
	"delayed":   func(s wire.Sample) int64 { return s.Delayed },
	"dead":      func(s wire.Sample) int64 { return s.Dead },
	"age":       func(s wire.Sample) int64 { return s.OldestWaitingSeconds },
	"idle":      func(s wire.Sample) int64 { return s.IdleSeconds },
}

func historyCommand() *cobra.Command {
	names := slices.Sorted(maps.Keys(figures))
	cmd := &cobra.Command{
		Use: "history QUEUE", Short: "Chart a monitored queue's past, or export its samples",
		Example: "  sluice history orders --days 30 --figure age\n  sluice history orders --csv > orders.csv",
		Args:    takes(1, 1), ValidArgsFunction: firstArgumentName(),
	}
	days := cmd.Flags().Int("days", 7, "3, 7, 14 or 30")
	figure := cmd.Flags().String("figure", "pending", "what to chart: "+strings.Join(names, ", "))
	asCSV := cmd.Flags().Bool("csv", false, "print every sample as CSV, newest first")
	topicFlag(cmd)
	completeFlag(cmd, "days", "3", "7", "14", "30")
	completeFlag(cmd, "figure", names...)
	cmd.RunE = run(func(ctx context.Context, c call) error {
		if *asCSV {
			return c.destination().ExportSamples(ctx, *days, c.Out.Stdout)
		}
		if figures[*figure] == nil {
			return fmt.Errorf("--figure must be one of %s", strings.Join(names, ", "))
		}
		history, err := c.destination().History(ctx, *days)
		if err != nil {
			return err
		}
		if c.Out.JSON || len(history.Items) == 0 {
			return c.Out.Result(history, "No history yet. Keep it with: sluice %s edit %s --track-history", kindOf(cmd), c.args[0])
		}
		width, _ := c.Out.Size()
		_, err = io.WriteString(c.Out.Stdout, chart(history.Items, *figure, cmp.Or(width, 80)))
		return err
	})
	return cmd
}

func chart(samples []wire.Sample, figure string, terminalWidth int) string {
	const axisWidth, height = 14, 12
	from, to := samples[0].At, samples[len(samples)-1].At
	width := max(terminalWidth-axisWidth, 1)
	var columns []float64
	for _, value := range peaks(samples, figures[figure], min(width, len(samples))) {
		columns = append(columns, slices.Repeat([]float64{value}, max(width/len(samples), 1))...)
	}
	peak := slices.MaxFunc(samples, func(a, b wire.Sample) int { return cmp.Compare(figures[figure](a), figures[figure](b)) })
	const layout = "2 Jan 15:04"
	top := float64(max(figures[figure](peak), 1))
	plot := asciigraph.Plot(columns, asciigraph.Height(int(min(height, top))), asciigraph.LowerBound(0), asciigraph.UpperBound(top), asciigraph.Precision(0))
	return fmt.Sprintf("%s\n%s from %s to %s; peak %d at %s\n", plot, output.Safe(figure),
		from.Local().Format(layout), to.Local().Format(layout), figures[figure](peak), peak.At.Local().Format(layout))
}

// peaks lays samples out by time, keeping the highest of each column, as
// averaging would hide a spike. A column with no reading is a gap.
func peaks(samples []wire.Sample, figure func(wire.Sample) int64, width int) []float64 {
	from := samples[0].At
	span := max(samples[len(samples)-1].At.Sub(from), time.Second)
	columns := slices.Repeat([]float64{math.NaN()}, width)
	for _, sample := range samples {
		column := int(math.Round(float64(width-1) * sample.At.Sub(from).Seconds() / span.Seconds()))
		if value := float64(figure(sample)); !sample.Failed && (math.IsNaN(columns[column]) || value > columns[column]) {
			columns[column] = value
		}
	}
	return columns
}
