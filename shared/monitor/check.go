package monitor

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/wire"
)

// A level falls at once when the figure is under clearShare of its threshold.
// Nearer than that, or if it has just fallen and risen again, the figure must
// stay under for settleTime.
const clearShare = 0.9

func settleTime(interval time.Duration) time.Duration { return max(10*time.Minute, 5*interval) }

// gauge is one figure with its threshold.
type gauge struct {
	cause     wire.Cause
	threshold *wire.Threshold
	value     int64
	// known is false for a figure that a failed poll could not read.
	known bool
	// figure words the value, and unit follows the threshold.
	figure, unit string
}

// gauges lists those that have a threshold. Of two at one level, the first gives the sentence.
func gauges(record catalog.Record, sample wire.Sample, failure error) []gauge {
	connection := fmt.Sprintf("The %s can be read again", record.Kind)
	if failure != nil {
		connection = fmt.Sprintf("The %s has been unreadable for %s (%s)", record.Kind, seconds(sample.ConnectionSeconds), explain(failure))
	}
	settings, known := record.Monitor, failure == nil
	return slices.DeleteFunc([]gauge{
		{wire.CauseConnection, settings.ConnectionSeconds, sample.ConnectionSeconds, true, connection, " s"},
		{wire.CauseBacklog, settings.Backlog, sample.Pending, known,
			"The backlog is " + english.Plural(int(sample.Pending), "message", ""), ""},
		{wire.CauseAge, settings.AgeSeconds, sample.OldestWaitingSeconds, known,
			"The age of the oldest waiting message is " + seconds(sample.OldestWaitingSeconds), " s"},
		{wire.CauseIdle, settings.IdleSeconds, sample.IdleSeconds, known,
			"Messages have waited " + seconds(sample.IdleSeconds) + " with consumers idle", " s"},
	}, func(g gauge) bool { return g.threshold == nil || *g.threshold == wire.Threshold{} })
}

// seconds keeps the unit of the settings, and helps with a long time.
func seconds(count int64) string {
	if count < 3600 {
		return fmt.Sprintf("%d s", count)
	}
	return fmt.Sprintf("%d s (%.1f h)", count, float64(count)/3600)
}

func (g gauge) level() wire.Level {
	switch {
	case g.threshold.Alert > 0 && g.value >= g.threshold.Alert:
		return wire.LevelAlert
	case g.threshold.Warn > 0 && g.value >= g.threshold.Warn:
		return wire.LevelWarning
	}
	return wire.LevelOK
}

// bound is the threshold of a level, or the other one if it has none.
func (g gauge) bound(level wire.Level) (wire.Level, int64) {
	if level == wire.LevelAlert && g.threshold.Alert > 0 || g.threshold.Warn == 0 {
		return wire.LevelAlert, g.threshold.Alert
	}
	return wire.LevelWarning, g.threshold.Warn
}

func (g gauge) sentence(level wire.Level) string {
	if !g.known {
		return "Its thresholds were changed."
	}
	level, bound := g.bound(level)
	return fmt.Sprintf("%s; the %s threshold is %d%s.", g.figure, level, bound, g.unit)
}

// check is the level of one gauge, with what keeps it from flooding. Times are
// Unix milliseconds, so that checks can be compared with ==.
type check struct {
	Level     wire.Level `json:"level,omitempty"`
	Text      string     `json:"text,omitempty"`
	CalmSince int64      `json:"calmSince,omitzero"`
	LoweredAt int64      `json:"loweredAt,omitzero"`
	Flapping  bool       `json:"flapping,omitzero"`
}

// next follows the figure at once if the monitor was edited.
func (c check) next(g gauge, at time.Time, settle time.Duration, edited bool) check {
	now, target := at.UnixMilli(), g.level()
	switch {
	case edited:
		c = check{Level: target}
	case target.Rank() > c.Level.Rank():
		c = check{Level: target, LoweredAt: c.LoweredAt, Flapping: c.LoweredAt != 0 && now-c.LoweredAt < settle.Milliseconds()}
	case target.Rank() == c.Level.Rank():
		c.CalmSince = 0
	default:
		_, bound := g.bound(c.Level)
		c.CalmSince = cmp.Or(c.CalmSince, now)
		if !c.Flapping && float64(g.value) < clearShare*float64(bound) || now-c.CalmSince >= settle.Milliseconds() {
			c = check{Level: target, LoweredAt: now}
		}
	}
	if c.Level.Rank() == 0 {
		return check{LoweredAt: c.LoweredAt}
	}
	if c.Text = g.sentence(c.Level); c.CalmSince != 0 {
		c.Text += fmt.Sprintf(" The %s stands until the figure has stayed under it for %.0f minutes.", c.Level, settle.Minutes())
	}
	return c
}
