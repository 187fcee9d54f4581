package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

// metric is a figure that the history chart can show.
type metric struct {
	Name, Label string
	seconds     bool
	value       func(wire.Sample) int64
	threshold   func(wire.Monitor) *wire.Threshold
}

var metrics = []metric{
	{"backlog", "Backlog", false, func(s wire.Sample) int64 { return s.Pending }, func(m wire.Monitor) *wire.Threshold { return m.Backlog }},
	{"age", "Oldest age", true, func(s wire.Sample) int64 { return s.OldestWaitingSeconds }, func(m wire.Monitor) *wire.Threshold { return m.AgeSeconds }},
	{"idle", "Idle", true, func(s wire.Sample) int64 { return s.IdleSeconds }, func(m wire.Monitor) *wire.Threshold { return m.IdleSeconds }},
	{"connection", "Unreadable", true, func(s wire.Sample) int64 { return s.ConnectionSeconds },
		func(m wire.Monitor) *wire.Threshold { return m.ConnectionSeconds }},
	{"dead", "Dead letters", false, func(s wire.Sample) int64 { return s.Dead }, func(wire.Monitor) *wire.Threshold { return nil }},
}

type chart struct {
	Metrics []metric
	Metric  metric
	Days    string
	// Plot is a plot as JSON, for the script; empty if there are no samples.
	Plot string
}

// plot has times in Unix seconds, and a null value for each gap.
type plot struct {
	Label   string   `json:"label"`
	Seconds bool     `json:"seconds"`
	Times   []int64  `json:"times"`
	Values  []*int64 `json:"values"`
	wire.Threshold
}

func (v *visit) chart(d client.Destination) (chart, error) {
	chosen := max(slices.IndexFunc(metrics, func(m metric) bool { return m.Name == v.Param("metric") }), 0)
	c := chart{Metrics: metrics, Metric: metrics[chosen], Days: cmp.Or(v.Param("days"), "7")}
	days, err := v.days()
	if err != nil {
		return c, err
	}
	past, err := d.History(v.ctx, days)
	if err != nil || len(past.Items) == 0 {
		return c, err
	}
	encoded, err := wire.Marshal(c.Metric.plot(past, *cmp.Or(v.Subject.Monitor, &wire.Monitor{})))
	c.Plot = string(encoded)
	return c, err
}

func (m metric) plot(past wire.History, settings wire.Monitor) plot {
	p := plot{Label: m.Label, Seconds: m.seconds, Threshold: *cmp.Or(m.threshold(settings), &wire.Threshold{})}
	spacing := func(i int) time.Duration {
		if i < 1 || i >= len(past.Items) {
			return 0
		}
		return past.Items[i].At.Sub(past.Items[i-1].At)
	}
	for i, sample := range past.Items {
		// The interval may have been edited since, so a gap is judged by the samples around it.
		if spacing(i) > 3*max(spacing(i-1), spacing(i+1), wire.ActivityStep, time.Duration(settings.IntervalSeconds)*time.Second) {
			p.Times, p.Values = append(p.Times, sample.At.Unix()-1), append(p.Values, nil)
		}
		value := new(m.value(sample))
		if sample.Failed && m.Name != "connection" {
			value = nil
		}
		p.Times, p.Values = append(p.Times, sample.At.Unix()), append(p.Values, value)
	}
	return p
}

// bars draws an activity as an SVG path in a box 288 wide and 100 high, with so many steps to a bar.
func bars(steps int, activity wire.Activity) string {
	var sums []int64
	for some := range slices.Chunk(activity.Consumed, steps) {
		var sum int64
		for _, count := range some {
			sum += count
		}
		sums = append(sums, sum)
	}
	var path strings.Builder
	highest, width := slices.Max(append(sums, 1)), 0.72*float64(steps)
	for i, sum := range sums {
		if sum > 0 {
			fmt.Fprintf(&path, "M%d 100v-%dh%.1fV100z", i*steps, max(100*sum/highest, 5), width)
		}
	}
	return path.String()
}
