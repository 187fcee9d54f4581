package demo

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/sluice/sluice/cmd/sluice/internal/sample"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

const day = 24 * time.Hour

// outages are the times, ago, when a queue's workers were down.
var outages = []struct {
	queue       string
	from, until time.Duration
}{
	{Orders, 4*day + 9*time.Hour, 4 * day},
	{Orders, 15 * time.Hour, 13*time.Hour + 30*time.Minute},
	{emails, 2*day + 8*time.Hour, 2 * day},
	{emails, time.Hour, 0},
}

func down(queue string, ago time.Duration) bool {
	for _, outage := range outages {
		if outage.queue == queue && ago <= outage.from && ago >= outage.until {
			return true
		}
	}
	return false
}

// Past trades through the given time up to now, so that the charts and alerts
// have a real past. pass must move the server's clock and run its schedules.
func (s *Shop) Past(ctx context.Context, length time.Duration, pass func(time.Duration) error) error {
	stocked := false
	for ago := length; ago > 0; {
		step := time.Hour
		if ago <= day {
			step = 2 * wire.ActivityStep
		}
		step = min(step, ago)
		daylight := 1 + math.Cos(2*math.Pi*ago.Hours()/24)
		err := s.trade(ctx, 4+int(5*daylight)+s.next%4)
		if ago <= 3*time.Hour && !stocked {
			stocked, err = true, errors.Join(err, s.stock(ctx))
		}
		if err = errors.Join(err, pass(step)); err != nil {
			return err
		}
		ago -= step
		for _, queue := range []string{Orders, emails, invoices, thumbnails} {
			if !down(queue, ago) {
				err = errors.Join(err, s.catchUp(ctx, queue))
			}
		}
		if err != nil {
			return err
		}
	}
	return s.saveView(ctx)
}

// stock leaves messages in the paused queue and the delayed one.
func (s *Shop) stock(ctx context.Context) error {
	_, exported := s.api.Queue(exports).Publish(ctx, s.orders(12, nil)...)
	_, reminded := s.api.Queue(reminders).Publish(ctx, s.orders(35, nil)...)
	return errors.Join(exported, reminded)
}

// catchUp works off part of a queue, as workers with a fixed speed would.
func (s *Shop) catchUp(ctx context.Context, name string) error {
	const perStep, rejectOneIn = 45, 97
	queue := s.api.Queue(name)
	leased, err := queue.Lease(ctx, wire.LeaseRequest{Max: perStep, Children: name == thumbnails})
	var done []string
	for _, message := range leased.Messages {
		if seq, _ := sample.Seq(message.Body); name != Orders || seq%rejectOneIn != 0 {
			done = append(done, message.Receipt)
			continue
		}
		reason := fmt.Sprint(charge(message, rejectOneIn))
		_, failure := queue.Ack(ctx, wire.AckRequest{Receipts: []string{message.Receipt}, Outcome: wire.OutcomeExpire, Reason: reason})
		err = errors.Join(err, failure)
	}
	if len(done) > 0 && err == nil {
		_, err = queue.Ack(ctx, wire.AckRequest{Receipts: done})
	}
	return err
}

func (s *Shop) saveView(ctx context.Context) error {
	view := wire.View{GroupBy: []string{"dead.detail", "body.tenant"}, Sum: []string{"body.total"}}
	if err := s.api.Queue(Orders+".dead").SaveView(ctx, "by-error", view); !client.Missing(err) {
		return err
	}
	return nil // The past was too short for a dead letter.
}
