// Package demo plays a small shop against a server, through the HTTP API.
package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/sluice/sluice/cmd/sluice/internal/manifest"
	"github.com/sluice/sluice/cmd/sluice/internal/sample"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

//go:embed shop.yaml
var shopManifest string

// The queues and the topic that the shop's code names.
const (
	Orders     = "orders"
	emails     = "emails"
	invoices   = "invoices"
	thumbnails = "thumbnails"
	exports    = "exports"
	reminders  = "reminders"
	paid       = "orders.paid"

	orderBytes = 360
)

// Shop publishes orders and handles them.
type Shop struct {
	api  *client.Client
	next int
}

// Open declares the shop's queues, keys and rules. Its alerts are sent to webhook.
func Open(ctx context.Context, api *client.Client, webhook string) (*Shop, error) {
	declared, err := manifest.Parse(strings.NewReader(shopManifest))
	if err != nil {
		return nil, err
	}
	changes, _, err := declared.Plan(ctx, api)
	for i := 0; err == nil && i < len(changes); i++ {
		err = changes[i].Apply(ctx, api, false)
	}
	check := func(_ any, failure error) { err = errors.Join(err, failure) }
	check(api.CreateKey(ctx, wire.KeyRequest{Name: "storefront", Role: wire.RolePublisher, Queues: "orders*"}))
	check(api.CreateKey(ctx, wire.KeyRequest{Name: "mailer", Role: wire.RoleConsumer, Queues: emails}))
	check(api.CreateKey(ctx, wire.KeyRequest{Name: "support", Role: wire.RoleViewer}))
	check(api.PutNotificationRule(ctx, "on-call", client.Patch{"webhook": webhook, "levels": []string{"alert", "ok"}}))
	partner := api.InProject("warehouse")
	check(partner.PutProject(ctx, nil))
	check(partner.Queue("restock").Put(ctx, client.Patch{"shared": true, "team": "warehouse"}))
	return &Shop{api: api, next: 1000}, err
}

// orders makes the next n, each shaped if shape is given.
func (s *Shop) orders(n int, shape func(seq int, message *wire.Outgoing)) []wire.Outgoing {
	messages := make([]wire.Outgoing, n)
	for i := range messages {
		s.next++
		messages[i] = wire.Outgoing{Body: sample.Order(s.next, orderBytes), Attributes: map[string]string{"source": "storefront"}}
		if shape != nil {
			shape(s.next, &messages[i])
		}
	}
	return messages
}

// trade publishes about n messages to each of the shop's busy destinations.
func (s *Shop) trade(ctx context.Context, n int) error {
	byCustomer := func(seq int, m *wire.Outgoing) { m.Key = fmt.Sprintf("customer-%d", seq%2) }
	_, ordered := s.api.Queue(Orders).Publish(ctx, s.orders(n, nil)...)
	_, announced := s.api.Topic(paid).Publish(ctx, s.orders(n, byCustomer)...)
	_, spread := s.api.Queue(thumbnails).PublishBatch(ctx, wire.PublishRequest{Messages: s.orders(n, nil), Spread: true}, "")
	return errors.Join(ordered, announced, spread)
}

var rejections = []string{"card declined", "card declined", "address not found", "item out of stock"}

// charge is the work on an order. A few can never succeed, and some do at the second try.
func charge(message wire.Message, rejectOneIn int) error {
	seq, ours := sample.Seq(message.Body)
	switch {
	case ours && seq%rejectOneIn == 0:
		return client.Reject(errors.New(rejections[seq/rejectOneIn%len(rejections)]))
	case ours && seq%4 == 0 && message.Deliveries == 1:
		return errors.New("the payment service timed out")
	}
	return nil
}
