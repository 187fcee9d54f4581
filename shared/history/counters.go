package history

import (
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/compact"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

const attrCounters = "c"

// Reading is a destination's running totals at a time.
type Reading struct {
	At                  time.Time
	Published, Consumed int64
}

// Counters turn readings into rates and the past 24 hours. They change only
// when the totals do, so a destination at rest is never written to.
type Counters struct {
	older, newer Reading
	// consumed has one count for each step up to that of newer.At.
	consumed []int64
}

// CountersKey is where a destination's counters are stored.
func CountersKey(annex string) table.Key { return table.Key{PK: annex, SK: "history#counters"} }

// DecodeCounters takes a missing or unreadable item as zero totals when the
// destination was created; the next reading replaces it.
func DecodeCounters(item table.Item, createdAt time.Time) Counters {
	in := compact.NewReader(item[attrCounters].Bytes())
	c := Counters{older: Reading{in.Time(), in.Int(), in.Int()}, newer: Reading{in.Time(), in.Int(), in.Int()}}
	for in.More() && len(c.consumed) < wire.ActivitySteps {
		c.consumed = append(c.consumed, in.Int())
	}
	if in.Close() != nil {
		return Counters{older: Reading{At: createdAt}, newer: Reading{At: createdAt}}
	}
	return c
}

// Item encodes the counters.
func (c Counters) Item() table.Item {
	var out compact.Writer
	for _, reading := range []Reading{c.older, c.newer} {
		out.Time(reading.At)
		out.Int(reading.Published)
		out.Int(reading.Consumed)
	}
	if first := slices.IndexFunc(c.consumed, func(n int64) bool { return n != 0 }); first >= 0 {
		for _, count := range c.consumed[first:] {
			out.Int(count)
		}
	}
	return table.Item{attrCounters: table.Bytes(out)}
}

// Changed reports whether a reading is worth storing.
func (c Counters) Changed(now Reading) bool {
	return now.Published > c.newer.Published || now.Consumed > c.newer.Consumed
}

// With adds a reading. checked is a time at which the stored totals are known
// to have held still; what was consumed is spread evenly from then to now.
func (c Counters) With(now Reading, checked time.Time) Counters {
	before := c.latest(checked)
	now.Published, now.Consumed = max(now.Published, before.Published), max(now.Consumed, before.Consumed)
	now.At = later(now.At, before.At)

	next := Counters{older: before, newer: now, consumed: make([]int64, wire.ActivitySteps)}
	first := firstStep(now.At)
	for i, count := range c.consumed {
		if place := stepsBetween(first, c.newer.At) - (len(c.consumed) - 1 - i); place >= 0 {
			next.consumed[place] = count
		}
	}
	for i := max(stepsBetween(first, before.At), 0); i < wire.ActivitySteps; i++ {
		start := first.Add(time.Duration(i) * wire.ActivityStep)
		next.consumed[i] += consumedBy(start.Add(wire.ActivityStep), before, now) - consumedBy(start, before, now)
	}
	return next
}

func (c Counters) latest(checked time.Time) Reading {
	return Reading{later(c.newer.At, checked), c.newer.Published, c.newer.Consumed}
}

// consumedBy is how much of the rise between two readings falls before a time.
func consumedBy(at time.Time, before, now Reading) int64 {
	rise := now.Consumed - before.Consumed
	switch {
	case !at.After(before.At):
		return 0
	case !at.Before(now.At):
		return rise
	}
	return int64(float64(rise) * float64(at.Sub(before.At)) / float64(now.At.Sub(before.At)))
}

// Activity is the 24 hours up to the latest reading.
func (c Counters) Activity() wire.Activity {
	activity := wire.Activity{
		From:        firstStep(c.newer.At),
		StepSeconds: int(wire.ActivityStep.Seconds()),
		Consumed:    append(make([]int64, wire.ActivitySteps-len(c.consumed), wire.ActivitySteps), c.consumed...),
	}
	for _, count := range c.consumed {
		activity.Total += count
	}
	return activity
}

// Rates are messages a second, averaged over at least the window where the
// readings reach back so far. checked is as for With.
func (c Counters) Rates(now Reading, checked time.Time, window time.Duration) (publish, consume float64) {
	from := c.latest(checked)
	if start := now.At.Add(-window); c.newer.At.After(start) {
		from = c.older
	} else if from.At.After(start) {
		from.At = start
	}
	seconds := max(now.At.Sub(from.At).Seconds(), 1)
	rate := func(rise int64) float64 { return math.Round(float64(max(rise, 0))/seconds*1e4) / 1e4 }
	return rate(now.Published - from.Published), rate(now.Consumed - from.Consumed)
}

func firstStep(now time.Time) time.Time {
	return now.Truncate(wire.ActivityStep).Add(-(wire.ActivitySteps - 1) * wire.ActivityStep)
}

func stepsBetween(first, at time.Time) int {
	return int(at.Truncate(wire.ActivityStep).Sub(first) / wire.ActivityStep)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
