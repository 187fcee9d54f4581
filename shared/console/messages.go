package console

import (
	"encoding/base64"
	"slices"
	"strings"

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
