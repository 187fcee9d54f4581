package console

import (
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

func publishForm() *form {
	return newForm("Publish", section{Title: "Publish a test message", Help: "It is a real message: consumers will get it.", Fields: []*field{
		{Name: "body", Label: "Body", Kind: area, Wide: true, Required: true, Value: `{"hello": "world"}`, Help: "Any JSON value. Put plain text in double quotes."},
		{Name: "attributes", Label: "Attributes", Kind: object, Wide: true, Placeholder: `{"region": "eu"}`},
		{Name: "key", Label: "Key", Help: "Orders messages on an ordered queue."},
		{Name: "dedupId", Label: "Deduplication id"},
		{Name: "priority", Label: "Priority", Kind: number, Help: "0 to 255, highest first."},
		{Name: "delaySeconds", Label: "Delay (seconds)", Kind: number},
	}})
}

func (v *visit) publishPage() error {
	d, err := v.destination()
	if err != nil {
		return err
	}
	return v.render("form", d.Name(), publishForm())
}

func (v *visit) publish() error {
	d, err := v.destination()
	if err != nil {
		return err
	}
	f := publishForm()
	f.read(v.r)
	var result wire.PublishResult
	message, err := outgoing(f)
	if err == nil {
		result, err = d.Publish(v.ctx, message)
	}
	switch {
	case err != nil:
		v.refuse(f, err)
		return v.render("form", d.Name(), f)
	case result.Duplicates > 0:
		return v.done(v.Here(), "Not delivered: its deduplication id was used by message %s.", result.IDs[0])
	case result.Subscribers != nil:
		return v.done(v.Here(), "Published to %s.", english.Plural(*result.Subscribers, "subscriber", ""))
	}
	return v.done(v.Here(), "Published message %s.", result.IDs[0])
}

func outgoing(f *form) (message wire.Outgoing, err error) {
	body := wire.JSON(strings.TrimSpace(f.text("body")))
	if !body.IsValid(wire.Lenient) {
		return message, problem.Invalid("body", "must be JSON; put plain text in double quotes")
	}
	rest, err := f.patch()
	if err != nil {
		return message, err
	}
	encoded, err := wire.Marshal(rest)
	if err == nil {
		err = wire.UnmarshalRequest(encoded, &message)
	}
	message.Body = body
	return message, err
}
