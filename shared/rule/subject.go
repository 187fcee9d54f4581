package rule

import (
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
	"github.com/tidwall/gjson"

	"github.com/sluice/sluice/shared/wire"
)

// Subject is a message as expressions see it. It keeps what they have parsed of
// the body, so use one for all expressions, from one goroutine.
type Subject struct {
	message *wire.Message
	body    ref.Val
	cost    uint64
}

// NewSubject parses nothing until an expression asks for the body.
func NewSubject(message *wire.Message) *Subject { return &Subject{message: message} }

// Work is what expressions have spent on the message in loops and patterns. One
// unit takes about as long as reading a small message.
func (s *Subject) Work() int {
	const costPerWork = 32
	return int(s.cost / costPerWork)
}

// variables keeps CEL's interface off the exported type.
type variables Subject

func (*variables) Parent() interpreter.Activation { return nil }

func (v *variables) ResolveName(name string) (any, bool) {
	message := v.message
	switch name {
	case "body":
		if v.body == nil {
			v.body = bodyOf(message)
		}
		return v.body, true
	case "attributes":
		return message.Attributes, true
	case "id":
		return types.String(message.ID), true
	case "key":
		return types.String(message.Key), true
	case "priority":
		return types.Int(message.Priority), true
	case "deliveries":
		return types.Int(message.Deliveries), true
	case "publishedAt":
		return types.Timestamp{Time: message.PublishedAt}, true
	case "dead":
		return deadOf(message.Dead), true
	}
	return nil, false
}

// bodyOf also reads data that holds JSON, which is how a text body can arrive.
func bodyOf(message *wire.Message) ref.Val {
	switch {
	case message.Body != nil:
		return valueOf(gjson.ParseBytes(message.Body))
	case wire.JSON(message.Data).IsValid(wire.Lenient):
		return valueOf(gjson.ParseBytes(message.Data))
	}
	return types.NewErr("the message has no JSON body")
}

func deadOf(dead *wire.Dead) map[string]any {
	if dead == nil {
		return nil
	}
	return map[string]any{
		"reason": string(dead.Reason), "detail": dead.Detail, "queue": dead.Queue, "id": dead.ID,
		"deliveries": dead.Deliveries, "publishedAt": dead.PublishedAt, "at": dead.At,
	}
}
