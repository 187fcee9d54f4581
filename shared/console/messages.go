package console

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

// maxShown keeps a page of messages within Lambda's reply limit once escaped.
const maxShown = 16 << 10

type browsePage struct {
	wire.List[wire.Message]
	Error string
}

func (v *visit) browse() error {
	q, err := v.queue()
	if err != nil {
		return err
	}
	var page browsePage
	page.List, err = client.Page[wire.Message](v.ctx, v.api, v.params("25", "filter"), "queues", q.Name(), "messages")
	if page.Error, err = v.expressionError(err); err != nil {
		return err
	}
	return v.render("messages", q.Name(), page)
}

// expressionError picks out the refusal that belongs beside an expression's field.
func (v *visit) expressionError(err error) (string, error) {
	if refusal, ok := problem.As(err); ok && refusal.Code == problem.InvalidExpression {
		return sentence(strings.TrimPrefix(v.explain(err).Detail, refusal.Field+" is ")), nil
	}
	return "", err
}

// Content is the start of a message's body, or of its data as base64. Indenting keeps numbers and escapes as they are.
func (*visit) Content(message wire.Message, indented bool) string {
	if message.Body == nil {
		return cut(maxShown, base64.StdEncoding.EncodeToString(message.Data))
	}
	body := slices.Clone(message.Body)
	if indented && len(body) <= maxShown {
		_ = body.Indent(jsontext.WithIndent("  ")) // A body that cannot be indented is shown as it is.
	}
	return cut(maxShown, string(body))
}

func (v *visit) confirmDiscard() error {
	q, err := v.queue()
	if err != nil {
		return err
	}
	return v.confirm("Delete this message?", confirmation{
		Text: "Message " + v.Param("id") + " will be erased from " + q.Name() + ". It cannot be undone.", Button: "Delete the message",
		Back: v.About(*v.Subject, "messages", "filter", v.Param("filter")),
	})
}

func (v *visit) discard() error {
	q, err := v.queue()
	if err != nil {
		return err
	}
	if err := q.DeleteMessage(v.ctx, v.Param("id")); err != nil {
		return err
	}
	return v.done(v.About(*v.Subject, "messages", "filter", v.Param("filter")), "Deleted the message.")
}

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
