package queue

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/wire"
)

func checkBatch(field string, size int) error {
	switch {
	case size == 0:
		return problem.Invalid(field, "must hold at least one")
	case size > wire.MaxBatch:
		return problem.New(problem.TooLarge, "%s holds %d, and the limit is %d; send several requests", field, size, wire.MaxBatch).At(field)
	}
	return nil
}

func checkKey(field, key string) error {
	if len(key) > wire.MaxKeyBytes || !utf8.ValidString(key) {
		return problem.Invalid(field, "must be text of at most %d bytes", wire.MaxKeyBytes)
	}
	return nil
}

func checkOptional(field string, value *int, most int) error {
	if value == nil {
		return nil
	}
	return catalog.InRange(field, *value, 0, most)
}

// checkMessages applies the rules that hold for every destination.
func checkMessages(outgoing []wire.Outgoing) ([]segment.Message, error) {
	if err := checkBatch("messages", len(outgoing)); err != nil {
		return nil, err
	}
	messages, total, barriers := make([]segment.Message, len(outgoing)), 0, 0
	for i := range outgoing {
		messages[i].Outgoing = outgoing[i]
		if err := checkMessage(&messages[i]); err != nil {
			return nil, atMessage(i, err)
		}
		if total += messages[i].Size(); total > wire.MaxRequestBytes {
			return nil, problem.New(problem.TooLarge, "the messages add up to more than %d bytes; send several requests", wire.MaxRequestBytes).At("messages")
		}
		if outgoing[i].Barrier {
			barriers++
		}
	}
	if barriers > wire.MaxBarriers {
		return nil, problem.New(problem.TooLarge, "messages holds %d barriers, and the limit is %d; send several requests", barriers, wire.MaxBarriers).At("messages")
	}
	return messages, nil
}

// atMessage puts a refusal of one of a message's fields in its place in the request.
func atMessage(index int, err error) error {
	refusal, ok := problem.As(err)
	if !ok {
		return err
	}
	prefix := fmt.Sprintf("messages[%d].", index)
	return problem.New(refusal.Code, "%s%s", prefix, refusal.Detail).At(prefix + refusal.Field)
}

func checkMessage(m *segment.Message) error {
	switch {
	case m.Body == nil && m.Data == nil:
		return problem.Invalid("body", "is missing; give any JSON value, or bytes as base64 in data")
	case m.Body != nil && m.Data != nil:
		return problem.Invalid("data", "cannot be given together with body")
	case m.Size() > wire.MaxMessageBytes:
		return problem.New(problem.TooLarge, "body, attributes and key add up to %d bytes, and the limit is %d; store it elsewhere and send a reference",
			m.Size(), wire.MaxMessageBytes).At("body")
	case len(m.Attributes) > wire.MaxAttributes:
		return problem.Invalid("attributes", "has %d entries, and the limit is %d", len(m.Attributes), wire.MaxAttributes)
	case m.Barrier && m.DedupID != "":
		return problem.Invalid("dedupId", "cannot be set on a barrier; use an Idempotency-Key")
	}
	for name, value := range m.Attributes {
		if name == "" || !utf8.ValidString(name) || !utf8.ValidString(value) {
			return problem.Invalid("attributes", "must have names that are not empty, and hold only valid UTF-8")
		}
	}
	return cmp.Or(
		checkBody(m.Body), checkKey("key", m.Key), checkKey("dedupId", m.DedupID),
		checkOptional("priority", m.Priority, wire.MaxPriority), checkOptional("delaySeconds", m.DelaySeconds, wire.MaxDelaySeconds),
	)
}

// checkBody matters because bodies are copied into answers as they are.
func checkBody(body wire.JSON) error {
	if body == nil {
		return nil
	}
	if !body.IsValid(wire.Lenient) || !utf8.Valid(body) {
		return problem.Invalid("body", "is not one valid JSON value")
	}
	if wire.TooDeep(body) {
		return problem.Invalid("body", "is nested more than %d levels deep", wire.MaxNesting)
	}
	return nil
}

// clip cuts text to a limit of bytes, on a character's edge.
func clip(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}
