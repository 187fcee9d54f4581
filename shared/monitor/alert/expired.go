package alert

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/shared/document"
	"github.com/sluice/sluice/shared/queue"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

const (
	gatePartition = "alerts#gates"
	// A poisoned batch can expire thousands of messages one by one.
	gateInterval = time.Minute
	// gateLife outlasts the repeat of a crashed move.
	gateLife = 10 * time.Minute
)

// gate remembers the latest alert for one queue and reason.
type gate struct {
	Move string    `json:"move"`
	At   time.Time `json:"at"`
}

// Expired is queue.Options.OnExpired. It raises at most one alert a minute for
// each queue and reason, and only one for a move that is repeated.
func (l *Log) Expired(ctx context.Context, expired queue.Expired) error {
	subject := fmt.Sprint(expired.Queue.Project, "/", expired.Queue.Name, "/", expired.Reason)
	latest, err := document.Load[gate](ctx, l.Table, table.Key{PK: gatePartition, SK: digest(subject)})
	if err != nil {
		return err
	}
	if now, move := l.Clock.Now(), digest(expired.ID); latest.Value.Move != move {
		if now.Sub(latest.Value.At) < gateInterval {
			return nil
		}
		latest.Value = gate{Move: move, At: now}
		if err := latest.Save(ctx, l.Table, nil); errors.Is(err, document.ErrChanged) {
			return l.Expired(ctx, expired)
		} else if err != nil {
			return err
		}
	}
	alert := About(expired.Queue)
	alert.ID, alert.At = NewID(latest.Value.At, subject), latest.Value.At
	alert.Level, alert.Cause = wire.LevelAlert, wire.CauseExpired
	alert.Text = fmt.Sprintf("%s expired with reason %s. Any more within a minute raise no further alert.",
		english.Plural(expired.Count, "message", ""), expired.Reason)
	return l.Record(ctx, alert)
}

func (l *Log) expireGates(ctx context.Context) error {
	for row, err := range table.EachRow(ctx, l.Table, table.Span{Partition: gatePartition}) {
		if err != nil {
			return fmt.Errorf("expire alerts: %w", err)
		}
		// One that cannot be decoded has no time, so it goes too.
		if stored, _ := document.Decode[gate](row.Key, row.Item); l.Clock.Now().Sub(stored.Value.At) >= gateLife {
			if err := stored.Delete(ctx, l.Table); err != nil {
				return fmt.Errorf("expire alerts: %w", err)
			}
		}
	}
	return nil
}
