// Package history keeps what monitors saw: each poll, hourly roll-ups of the
// polls' peaks, and the counters behind rates and the last 24 hours.
//
// Everything lives in a destination's annex partition, and goes with it.
package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

// How long history and alerts are kept unless configured.
const (
	DefaultRetentionDays = 35
	DefaultRetention     = DefaultRetentionDays * day
)

const (
	day = 24 * time.Hour

	// A roll-up holds the peak of each rollupStep of one rollupSpan.
	rollupSpan = time.Hour
	rollupStep = 5 * time.Minute

	attrSamples = "s"
	attrPolls   = "n"
)

// series is the prefix of sort keys that go on with a time.
type series string

const (
	polls   series = "history#poll#"
	rollups series = "history#rollup#"
)

func (s series) key(at time.Time) string { return string(s) + table.TimeKey(at) }

// since selects the series from a time on, or all of it for the zero time.
func (s series) since(annex string, from time.Time) table.Span {
	span := table.Prefix(annex, string(s))
	span.From = s.key(from)
	return span
}

// before selects the series up to a time, leaving that out.
func (s series) before(annex string, end time.Time) table.Span {
	return table.Span{Partition: annex, From: string(s), To: s.key(end.Add(-time.Millisecond))}
}

// Store reads and writes samples.
type Store struct {
	table     table.Table
	clock     clock.Clock
	retention time.Duration
}

// NewStore keeps samples for the retention, or DefaultRetention if that is 0.
func NewStore(t table.Table, c clock.Clock, retention time.Duration) *Store {
	return &Store{table: t, clock: c, retention: cmp.Or(retention, DefaultRetention)}
}

// Cutoff is the time of the oldest sample that is kept now.
func (s *Store) Cutoff() time.Time { return s.clock.Now().Add(-s.retention) }

// Record keeps a poll. previous is no later than the poll before it: once the
// hour has turned since then, the finished hours are rolled up.
func (s *Store) Record(ctx context.Context, annex string, sample wire.Sample, previous time.Time) error {
	item := table.Item{attrSamples: table.Bytes(encodeSamples([]wire.Sample{sample}))}
	if err := s.table.Put(ctx, table.Key{PK: annex, SK: polls.key(sample.At)}, item); err != nil {
		return fmt.Errorf("record a sample: %w", err)
	}
	if hour := sample.At.Truncate(rollupSpan); previous.Before(hour) {
		if err := s.rollUp(ctx, annex, hour); err != nil {
			return fmt.Errorf("roll up samples: %w", err)
		}
	}
	return nil
}

// rollUp continues from the newest roll-up, in order, so a missed or crashed
// one is made up for and the roll-ups never have a gap.
func (s *Store) rollUp(ctx context.Context, annex string, end time.Time) error {
	start, err := s.rolledThrough(ctx, annex)
	if err != nil || !start.Before(end) {
		return err
	}
	span := polls.before(annex, end)
	span.From = polls.key(start)
	var hour []wire.Sample
	for sample, err := range s.samples(ctx, span) {
		if err != nil {
			return err
		}
		if len(hour) > 0 && !sample.At.Truncate(rollupSpan).Equal(hour[0].At.Truncate(rollupSpan)) {
			if err := s.putRollup(ctx, annex, hour); err != nil {
				return err
			}
			hour = hour[:0]
		}
		hour = append(hour, sample)
	}
	return s.putRollup(ctx, annex, hour)
}

func (s *Store) rolledThrough(ctx context.Context, annex string) (time.Time, error) {
	span := rollups.since(annex, time.Time{})
	span.Descending, span.Limit = true, 1
	for newest, err := range s.samples(ctx, span) {
		return newest.At.Truncate(rollupSpan).Add(rollupSpan), err
	}
	return time.Time{}, nil
}

func (s *Store) putRollup(ctx context.Context, annex string, hour []wire.Sample) error {
	if len(hour) == 0 {
		return nil
	}
	return s.table.Put(ctx, table.Key{PK: annex, SK: rollups.key(hour[0].At.Truncate(rollupSpan))}, table.Item{
		attrSamples: table.Bytes(encodeSamples(peaks(hour, rollupStep))),
		attrPolls:   table.Int(int64(len(hour))),
	})
}

// Expire deletes what is older than the retention. It can be stopped and run again.
func (s *Store) Expire(ctx context.Context, annex string) error {
	cutoff := s.Cutoff()
	return errors.Join(
		Erase(ctx, s.table, polls.before(annex, cutoff)),
		Erase(ctx, s.table, rollups.before(annex, cutoff.Truncate(rollupSpan))),
	)
}
