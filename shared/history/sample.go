package history

import (
	"context"
	"iter"
	"time"

	"github.com/sluice/sluice/shared/compact"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

var levelsByRank = []wire.Level{wire.LevelOK, wire.LevelWarning, wire.LevelAlert}

// figures lists a sample's numbers in their stored order, which is that of figureNames.
func figures(s *wire.Sample) [len(figureNames)]*int64 {
	return [...]*int64{
		&s.Pending, &s.Waiting, &s.InFlight, &s.Delayed, &s.Dead,
		&s.OldestWaitingSeconds, &s.IdleSeconds, &s.ConnectionSeconds, &s.Published, &s.Consumed,
	}
}

var figureNames = [...]string{
	"pending", "waiting", "inFlight", "delayed", "dead",
	"oldestWaitingSeconds", "idleSeconds", "connectionSeconds", "published", "consumed",
}

// A stored sample is its time, twice its level's rank plus one if it failed, then its figures.
func encodeSamples(samples []wire.Sample) []byte {
	var out compact.Writer
	for _, sample := range samples {
		flags := int64(sample.Level.Rank()) * 2
		if sample.Failed {
			flags++
		}
		out.Time(sample.At)
		out.Int(flags)
		for _, figure := range figures(&sample) {
			out.Int(*figure)
		}
	}
	return out
}

// decodeSamples returns at least one.
func decodeSamples(item table.Item) ([]wire.Sample, error) {
	var samples []wire.Sample
	in := compact.NewReader(item[attrSamples].Bytes())
	for len(samples) == 0 || in.More() {
		at, flags := in.Time(), in.UpTo(2*len(levelsByRank)-1)
		sample := wire.Sample{At: at, Level: levelsByRank[flags/2], Failed: flags%2 == 1}
		for _, figure := range figures(&sample) {
			*figure = in.Int()
		}
		samples = append(samples, sample)
	}
	return samples, in.Close()
}

// samples yields those of each item in a span.
func (s *Store) samples(ctx context.Context, span table.Span) iter.Seq2[wire.Sample, error] {
	return func(yield func(wire.Sample, error) bool) {
		for row, err := range table.EachRow(ctx, s.table, span) {
			var stored []wire.Sample
			if err == nil {
				stored, err = decodeSamples(row.Item)
			}
			if err != nil {
				yield(wire.Sample{}, err)
				return
			}
			for _, sample := range stored {
				if !yield(sample, nil) {
					return
				}
			}
		}
	}
}

// peaks folds samples, oldest first, into one for each step: the highest of
// each figure, and failed only if nothing could be read in the whole step.
func peaks(samples []wire.Sample, step time.Duration) []wire.Sample {
	var points []wire.Sample
	for _, sample := range samples {
		sample.At = sample.At.Truncate(step)
		if len(points) == 0 || !points[len(points)-1].At.Equal(sample.At) {
			points = append(points, sample)
			continue
		}
		point := &points[len(points)-1]
		point.Level = levelsByRank[max(point.Level.Rank(), sample.Level.Rank())]
		point.Failed = point.Failed && sample.Failed
		others := figures(&sample)
		for i, figure := range figures(point) {
			*figure = max(*figure, *others[i])
		}
	}
	return points
}
