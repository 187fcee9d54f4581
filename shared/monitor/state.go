package monitor

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/monitor/alert"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

// maxOutbox keeps a state small while the list of alerts cannot be written.
const maxOutbox = 50

// state is a monitor's verdict. It holds no time or figure that changes while
// all is well, so a healthy destination's state is not written.
type state struct {
	// Settings is the fingerprint of the monitor that was judged.
	Settings     string               `json:"settings"`
	Level        wire.Level           `json:"level"`
	Cause        wire.Cause           `json:"cause,omitempty"`
	Text         string               `json:"text"`
	Checks       map[wire.Cause]check `json:"checks,omitempty"`
	FailingSince time.Time            `json:"failingSince,omitzero"`
	Outbox       []wire.Alert         `json:"outbox,omitempty"`
}

func fingerprint(settings *wire.Monitor) string {
	encoded, _ := wire.Marshal(settings) // Numbers and booleans always encode.
	return fmt.Sprintf("%.6x", sha256.Sum256(encoded))
}

// judge takes in a poll. It returns it as a sample, and whether the state changed.
func (s *state) judge(record catalog.Record, now time.Time, status wire.Status, failure error) (wire.Sample, bool) {
	before := *s
	s.Settings, s.Checks = fingerprint(record.Monitor), map[wire.Cause]check{}
	sample := s.sample(now, status, failure)
	level, cause, text, recovery := wire.LevelOK, before.Cause, "No threshold is reached.", "Its threshold was removed."
	if failure != nil {
		text = fmt.Sprintf("The %s cannot be read: %s.", record.Kind, explain(failure))
	}
	for _, gauge := range gauges(record, sample, failure) {
		c := before.Checks[gauge.cause]
		if gauge.known {
			c = c.next(gauge, now, settleTime(interval(record)), before.Settings != s.Settings)
		}
		if c != (check{}) {
			s.Checks[gauge.cause] = c
		}
		if c.Level.Rank() > level.Rank() {
			level, cause, text = c.Level, gauge.cause, c.Text
		}
		if gauge.cause == before.Cause {
			recovery = gauge.sentence(wire.LevelWarning)
		}
	}
	switch {
	case level == orOK(before.Level):
	case level == wire.LevelOK:
		s.change(record, now, level, cause, "Recovered. "+recovery)
	default:
		s.change(record, now, level, cause, text)
	}
	s.Level, s.Cause, s.Text, sample.Level = level, cause, text, level
	return sample, s.Settings != before.Settings || s.Level != before.Level || s.Text != before.Text ||
		!s.FailingSince.Equal(before.FailingSince) || !maps.Equal(s.Checks, before.Checks)
}

func (s *state) sample(now time.Time, status wire.Status, failure error) wire.Sample {
	if failure != nil {
		s.FailingSince = cmp.Or(s.FailingSince, now)
		return wire.Sample{At: now, Failed: true, ConnectionSeconds: int64(now.Sub(s.FailingSince).Seconds())}
	}
	s.FailingSince = time.Time{}
	sample := wire.Sample{
		At: now, Pending: status.Pending, Waiting: status.Waiting, InFlight: status.InFlight, Delayed: status.Delayed, Dead: status.Dead,
		OldestWaitingSeconds: int64(status.OldestWaitingSeconds), Published: status.Published, Consumed: status.Consumed,
	}
	// A queue is idle only since the later of its last lease and the arrival of something to lease.
	sample.IdleSeconds = max(min(sample.OldestWaitingSeconds, int64(now.Sub(status.LastLeasedAt).Seconds())), 0)
	return sample
}

func (s *state) change(record catalog.Record, now time.Time, level wire.Level, cause wire.Cause, text string) {
	raised := alert.About(record.Destination)
	raised.ID, raised.At = alert.NewID(now, fmt.Sprint(record.Annex, s.Settings, s.Level, level)), now
	raised.Level, raised.Previous, raised.Cause, raised.Text = level, orOK(s.Level), cause, text
	s.Level, s.Outbox = level, append(s.Outbox[max(len(s.Outbox)-maxOutbox+1, 0):], raised)
}

// explain says why a read failed without showing internals to every key.
func explain(failure error) string {
	if refusal, ok := problem.As(failure); ok {
		return refusal.Detail
	}
	if errors.Is(failure, table.ErrThrottled) {
		return "the table is throttled"
	}
	return "the log has the cause"
}
