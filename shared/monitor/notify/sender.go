package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/shared/document"
	"github.com/sluice/sluice/shared/monitor/alert"
	"github.com/sluice/sluice/shared/wire"
)

const (
	sendTime = 5 * time.Second
	// claimTime is how long a sender that crashed holds an alert back.
	claimTime  = time.Minute
	firstRetry = 5 * time.Second
	maxRetry   = time.Hour
	giveUp     = 24 * time.Hour

	maxAlertsPerRun = 5000
	concurrentSends = 32
)

// Topics publishes to SNS.
type Topics interface {
	Publish(ctx context.Context, arn string, alert wire.Alert, body []byte) error
}

// Options configure a Sender.
type Options struct {
	Alerts  *alert.Log
	Rules   Rules
	Network Network
	// Topics is nil where there is no AWS to send to.
	Topics Topics
	// AlarmTopic is told of the deployment's alarms by CloudWatch, so rules do not tell it again.
	AlarmTopic string
}

// Sender delivers each alert at least once to each rule that it matches.
type Sender struct {
	Options
	client *http.Client
}

// NewSender dials nothing until an alert is due.
func NewSender(options Options) *Sender {
	return &Sender{Options: options, client: options.Network.client(options.Rules.PublicOnly)}
}

// SendDue sends the fresh alerts and all that are due. A target's failure is
// recorded on the alert and tried again later; it is not an error.
func (s *Sender) SendDue(ctx context.Context, fresh []alert.Ref) error {
	due, err := s.Alerts.Due(ctx, maxAlertsPerRun)
	return errors.Join(err, s.Send(ctx, append(due, fresh...)...))
}

// Send sends these alerts if they are due. What ctx leaves no time for stays due.
func (s *Sender) Send(ctx context.Context, refs ...alert.Ref) error {
	slices.SortFunc(refs, func(a, b alert.Ref) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Project, b.Project)) })
	b := &batch{Sender: s, rules: map[string][]rule{}}
	var err error
	// Reading a few at a time lets sending start however many are waiting.
	for some := range slices.Chunk(slices.Compact(refs), 4*concurrentSends) {
		if err = cmp.Or(err, b.sendAll(ctx, some)); ctx.Err() != nil {
			return nil
		}
	}
	return err
}

// batch is one call of Send.
type batch struct {
	*Sender
	rules map[string][]rule
	// silent holds the targets that timed out, which would otherwise use up the time of the rest.
	silent sync.Map
}

// sendAll keeps the alerts of one destination in order.
func (b *batch) sendAll(ctx context.Context, refs []alert.Ref) error {
	opened, err := b.open(ctx, refs)
	byDestination := map[[2]string][]*alert.Unsent{}
	for _, unsent := range opened {
		if _, loaded := b.rules[unsent.Project]; !loaded {
			rules, err := b.Rules.all(ctx, unsent.Project)
			if err != nil {
				return err
			}
			b.rules[unsent.Project] = rules
		}
		destination := [2]string{unsent.Project, unsent.Queue}
		byDestination[destination] = append(byDestination[destination], unsent)
	}
	var sends errgroup.Group
	sends.SetLimit(concurrentSends)
	for _, inOrder := range byDestination {
		sends.Go(func() (err error) {
			for _, unsent := range inOrder {
				err = cmp.Or(err, document.IgnoreChanged(b.send(ctx, unsent)))
			}
			return err
		})
	}
	return errors.Join(err, sends.Wait())
}

func (b *batch) open(ctx context.Context, refs []alert.Ref) ([]*alert.Unsent, error) {
	opened := make([]*alert.Unsent, len(refs))
	var reads errgroup.Group
	reads.SetLimit(concurrentSends)
	for i, ref := range refs {
		reads.Go(func() error {
			unsent, due, err := b.Alerts.Open(ctx, ref)
			if due && err == nil {
				opened[i] = unsent
			}
			return err
		})
	}
	err := reads.Wait()
	return slices.DeleteFunc(opened, func(unsent *alert.Unsent) bool { return unsent == nil }), err
}

func (b *batch) send(ctx context.Context, unsent *alert.Unsent) error {
	if len(unsent.Notifications) == 0 {
		if unsent.Notifications = b.plan(unsent.Alert); len(unsent.Notifications) == 0 {
			return unsent.Save(ctx, time.Time{})
		}
	}
	// Of two runs that find the same alert, only the one that saves this sends it.
	if err := unsent.Save(ctx, b.Alerts.Clock.Now().Add(claimTime)); err != nil {
		return err
	}
	content := unsent.Alert
	content.Notifications = nil
	var attempts sync.WaitGroup
	for i := range unsent.Notifications {
		if n := &unsent.Notifications[i]; n.State == wire.SendPending || !n.RetryAt.IsZero() {
			attempts.Go(func() { b.attempt(ctx, content, n) })
		}
	}
	attempts.Wait()
	var dueAt time.Time
	for _, n := range unsent.Notifications {
		dueAt = cmp.Or(dueAt, n.RetryAt)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendTime)
	defer cancel()
	return unsent.Save(ctx, dueAt)
}

func (b *batch) plan(a wire.Alert) []wire.Notification {
	var planned []wire.Notification
	for _, r := range b.rules[a.Project] {
		toldAlready := a.Cause == wire.CauseAlarm && b.AlarmTopic != "" && r.Rule.SNSTopic == b.AlarmTopic
		if r.matches(a) && !toldAlready {
			planned = append(planned, wire.Notification{Rule: r.Rule.Name, State: wire.SendPending})
		}
	}
	return planned
}

func (b *batch) attempt(ctx context.Context, a wire.Alert, n *wire.Notification) {
	rules := b.rules[a.Project]
	place := slices.IndexFunc(rules, func(r rule) bool { return r.Rule.Name == n.Rule })
	if place < 0 {
		n.State, n.Error, n.RetryAt = wire.SendFailed, "the rule was deleted", time.Time{}
		return
	}
	*n = wire.Notification{Rule: n.Rule, State: wire.SendDone, Attempts: n.Attempts + 1}
	err := b.deliver(ctx, rules[place], a)
	if err == nil {
		return
	}
	n.State, n.Error = wire.SendFailed, fmt.Sprintf("%.300s", err)
	if now := b.Alerts.Clock.Now(); now.Sub(a.At) < giveUp {
		n.RetryAt = now.Add(min(firstRetry<<min(n.Attempts-1, 16), maxRetry))
	}
	b.Alerts.Logger.WarnContext(ctx, "notification failed", "project", a.Project, "rule", n.Rule, "alertId", a.ID, "attempts", n.Attempts, "error", err)
}

func (b *batch) deliver(ctx context.Context, r rule, a wire.Alert) error {
	target := r.Rule.Webhook + r.Rule.SNSTopic
	if _, silent := b.silent.Load(target); !silent {
		ctx, cancel := context.WithTimeout(ctx, sendTime)
		defer cancel()
		if err := b.transmit(ctx, r, a); err == nil || ctx.Err() == nil {
			return err
		}
		b.silent.Store(target, true)
	}
	return errors.New("the target did not answer in time")
}

func (b *batch) transmit(ctx context.Context, r rule, a wire.Alert) error {
	body, err := wire.Marshal(a)
	switch {
	case err != nil:
		return err
	case r.Rule.SNSTopic != "" && b.Topics == nil:
		return errors.New("this server has no AWS configuration to reach SNS with; use a webhook")
	case r.Rule.SNSTopic != "":
		return b.Topics.Publish(ctx, r.Rule.SNSTopic, a, body)
	}
	secret, err := b.Rules.secret(ctx, r)
	if err != nil {
		b.Alerts.Logger.ErrorContext(ctx, "cannot sign a webhook", "error", err)
		return errors.New("the signing secret could not be read; the log has the cause")
	}
	// The rule may have been saved by a server that allows more than this one.
	if err := checkWebhook(r.Rule.Webhook, b.Rules.PublicOnly); err != nil {
		return err
	}
	return post(ctx, b.client, r.Rule.Webhook, secret, a.ID, b.Alerts.Clock.Now(), body)
}
