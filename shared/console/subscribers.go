package console

import (
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

// listPage is a list with a form that adds to it.
type listPage[T any] struct {
	Items []T
	Form  *form
	// Secret is shown once, after the form has made it.
	Secret *secret
}

type secret struct {
	Title, Help string
	Values      []secretValue
}

type secretValue struct{ Label, Value string }

func subscribeForm() *form {
	return newForm("Subscribe", section{Title: "Subscribe a queue", Fields: []*field{
		{Name: "queue", Label: "Queue", Required: true, Help: "It must exist already."},
		{Name: "filter", Label: "Filter", Placeholder: `body.region == "eu"`, Help: "Without one, it gets every message."},
	}})
}

func (v *visit) subscribers() error { return v.showSubscribers(subscribeForm()) }

func (v *visit) showSubscribers(f *form) error {
	if _, err := v.destination(); err != nil {
		return err
	}
	items, err := client.Collect(v.api.Topic(v.Param("topic")).Subscriptions(v.ctx))
	if err != nil {
		return err
	}
	return v.render("subscribers", v.Subject.Name, listPage[wire.Subscription]{Items: items, Form: f})
}

// Subscriber is the queue of a subscription.
func (*visit) Subscriber(s wire.Subscription) wire.Destination {
	return wire.Destination{Project: s.Project, Kind: wire.Queue, Name: s.Queue}
}

func (v *visit) subscribe() error {
	f := subscribeForm()
	f.read(v.r)
	if _, err := v.api.Topic(v.Param("topic")).Subscribe(v.ctx, f.text("queue"), f.text("filter")); err != nil {
		v.refuse(f, err)
		return v.showSubscribers(f)
	}
	return v.done(v.Here(), "Subscribed %s.", f.text("queue"))
}

func (v *visit) confirmUnsubscribe() error {
	if _, err := v.destination(); err != nil {
		return err
	}
	return v.confirm("Unsubscribe "+v.Param("subscriber")+"?", confirmation{
		Text: "It keeps the messages that it has, and gets no more from " + v.Param("from") + ".", Button: "Unsubscribe",
		Back: v.About(*v.Subject, "subscribers"),
	})
}

func (v *visit) unsubscribe() error {
	if _, err := v.destination(); err != nil {
		return err
	}
	if err := v.api.Topic(v.Param("from")).ForQueuesOf(v.Param("of")).Unsubscribe(v.ctx, v.Param("subscriber")); err != nil {
		return err
	}
	return v.done(v.About(*v.Subject, "subscribers"), "Unsubscribed %s.", v.Param("subscriber"))
}
