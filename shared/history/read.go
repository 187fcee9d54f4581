package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

const (
	defaultDays   = 7
	maxSampleDays = 3650
	maxPoints     = 1000
)

// stepByDays keeps each period within maxPoints.
var stepByDays = map[int]time.Duration{3: rollupStep, 7: 15 * time.Minute, 14: 30 * time.Minute, 30: time.Hour}

// Read returns the past 3, 7 (for 0), 14 or 30 days: the polls themselves while
// there are at most 1,000, and their peaks beyond that.
func (s *Store) Read(ctx context.Context, annex string, days int) (wire.History, error) {
	days = cmp.Or(days, defaultDays)
	step, offered := stepByDays[days]
	if !offered {
		return wire.History{}, problem.Invalid("days", "must be 3, 7, 14 or 30")
	}
	from := s.start(days)
	points, rolledPolls, err := s.readRollups(ctx, annex, from)
	if err != nil {
		return wire.History{}, fmt.Errorf("read history: %w", err)
	}
	rest := from
	if rolledPolls > maxPoints {
		rest = points[len(points)-1].At.Truncate(rollupSpan).Add(rollupSpan)
		points = slices.DeleteFunc(points, func(point wire.Sample) bool { return !point.At.Add(rollupStep).After(from) })
	} else {
		points = []wire.Sample{}
	}
	for sample, err := range s.samples(ctx, polls.since(annex, rest)) {
		if err != nil {
			return wire.History{}, fmt.Errorf("read history: %w", err)
		}
		points = append(points, sample)
	}
	if rolledPolls <= maxPoints && len(points) <= maxPoints {
		return wire.History{Items: points, Days: days}, nil
	}
	return wire.History{Items: peaks(points, step), Days: days, StepSeconds: int(step.Seconds())}, nil
}

// start leaves out what retention has yet to delete.
func (s *Store) start(days int) time.Time {
	return s.clock.Now().Add(-min(time.Duration(days)*day, s.retention))
}

func (s *Store) readRollups(ctx context.Context, annex string, from time.Time) (points []wire.Sample, rolledPolls int64, err error) {
	for row, err := range table.EachRow(ctx, s.table, rollups.since(annex, from.Truncate(rollupSpan))) {
		if err != nil {
			return nil, 0, err
		}
		hour, err := decodeSamples(row.Item)
		if err != nil {
			return nil, 0, err
		}
		points, rolledPolls = append(points, hour...), rolledPolls+row.Item[attrPolls].Int()
	}
	return points, rolledPolls, nil
}

// Samples returns up to limit polls of the past days (7 for 0), newest first.
func (s *Store) Samples(ctx context.Context, annex string, days, limit int, cursor string) (wire.List[wire.Sample], error) {
	page := wire.List[wire.Sample]{Items: []wire.Sample{}}
	if days < 0 || days > maxSampleDays {
		return page, problem.Invalid("days", "must be 1 to %d", maxSampleDays)
	}
	span := polls.since(annex, s.start(cmp.Or(days, defaultDays)))
	span.Descending = true
	if cursor != "" {
		if at, ok := table.ParseTimeKey(cursor); !ok || table.TimeKey(at) != cursor {
			return page, problem.New(problem.InvalidCursor, "cursor is not one that this listing gave; start again without it").At("cursor")
		}
		span.After = table.Cursor{Key: table.Key{PK: annex, SK: string(polls) + cursor}}
	}
	for {
		// A reply can end at the table's cap, and the next must ask only for what is lacking.
		span.Limit = limit + 1 - len(page.Items)
		reply, err := s.table.Query(ctx, span)
		if err != nil {
			return page, fmt.Errorf("read samples: %w", err)
		}
		for _, row := range reply.Rows {
			stored, err := decodeSamples(row.Item)
			if err != nil {
				return page, fmt.Errorf("read samples: %w", err)
			}
			page.Items = append(page.Items, stored...)
		}
		if len(page.Items) > limit {
			return wire.List[wire.Sample]{Items: page.Items[:limit], Cursor: table.TimeKey(page.Items[limit-1].At)}, nil
		}
		if span.After = reply.Next; reply.Next.IsZero() {
			return page, nil
		}
	}
}

// CSV writes samples as rows. They hold only times, numbers and fixed words, so
// nothing needs quoting. The counts of a failed poll are left empty.
func CSV(samples []wire.Sample, header bool) []byte {
	var out []byte
	if header {
		out = fmt.Appendf(out, "at,level,failed,%s\n", strings.Join(figureNames[:], ","))
	}
	for _, sample := range samples {
		out = fmt.Appendf(out, "%s,%s,%t", sample.At.Format(time.RFC3339Nano), sample.Level, sample.Failed)
		for _, figure := range figures(&sample) {
			if out = append(out, ','); !sample.Failed || figure == &sample.ConnectionSeconds {
				out = strconv.AppendInt(out, *figure, 10)
			}
		}
		out = append(out, '\n')
	}
	return out
}
