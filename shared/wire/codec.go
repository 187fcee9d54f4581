package wire

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/shared/problem"
)

// Lenient lets through what RFC 8259 allows in a body: repeated names and
// escapes of lone surrogates.
var Lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Marshal encodes any shape of this package. Unlike a general encoder, it
// leaves message bodies exactly as they are, so they must be valid JSON.
func Marshal(value any) ([]byte, error) {
	switch v := value.(type) {
	case PublishRequest:
		rest := struct {
			Spread bool `json:"spread,omitzero"`
		}{v.Spread}
		return marshalWithBodies("messages", v.Messages, rest, func(m *Outgoing) *JSON { return &m.Body })
	case LeaseResult:
		return marshalWithBodies("messages", v.Messages, listTail{Cursor: v.Cursor}, messageBody)
	case List[Message]:
		return marshalWithBodies("items", v.Items, listTail{Cursor: v.Cursor}, messageBody)
	case ReplayResult:
		if len(v.Messages) > 0 {
			return marshalWithBodies("messages", v.Messages, listTail{v.Replayed, v.Cursor}, messageBody)
		}
	case Message:
		return appendWithBody(nil, &v, messageBody)
	case Outgoing:
		return appendWithBody(nil, &v, func(m *Outgoing) *JSON { return &m.Body })
	case *PublishRequest, *LeaseResult, *List[Message], *ReplayResult, *Message, *Outgoing:
		return Marshal(reflect.ValueOf(v).Elem().Interface())
	}
	return json.Marshal(value, Lenient, json.Deterministic(true))
}

type listTail struct {
	Replayed int    `json:"replayed,omitzero"`
	Cursor   string `json:"cursor,omitempty"`
}

func messageBody(m *Message) *JSON { return &m.Body }

func marshalWithBodies[T any](name string, messages []T, rest any, body func(*T) *JSON) ([]byte, error) {
	size := 64
	for i := range messages {
		size += len(*body(&messages[i])) + 256
	}
	out := append(make([]byte, 0, size), `{"`+name+`":[`...)
	for i, message := range messages {
		if i > 0 {
			out = append(out, ',')
		}
		var err error
		if out, err = appendWithBody(out, &message, body); err != nil {
			return nil, err
		}
	}
	return appendMembers(append(out, ']'), rest)
}

// appendWithBody clears the message's body, so it needs a copy.
func appendWithBody[T any](out []byte, message *T, body func(*T) *JSON) ([]byte, error) {
	raw := *body(message)
	if raw == nil {
		encoded, err := json.Marshal(message, Lenient, json.Deterministic(true))
		return append(out, encoded...), err
	}
	*body(message) = nil
	return appendMembers(append(append(out, `{"body":`...), raw...), message)
}

// appendMembers continues an object that has a member already, and closes it.
func appendMembers(out []byte, members any) ([]byte, error) {
	encoded, err := json.Marshal(members, Lenient, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	if len(encoded) > len("{}") {
		out = append(out, ',')
	}
	return append(out, encoded[1:]...), nil
}

// Unmarshal decodes an answer, passing over fields that it does not know.
func Unmarshal(data []byte, into any) error { return json.Unmarshal(data, into, Lenient) }

// UnmarshalRequest decodes what a caller sent. It refuses unknown fields, and
// its errors are problems that name the field and never quote a body.
func UnmarshalRequest(data []byte, into any) error {
	if !utf8.Valid(data) {
		return problem.New(problem.InvalidRequest, "the request is not valid UTF-8; send bytes as base64 in data")
	}
	err := json.Unmarshal(data, into, Lenient, json.RejectUnknownMembers(true), boundedBatch)
	if err == nil {
		return nil
	}
	if refusal, ok := problem.As(err); ok {
		return refusal
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return problem.New(problem.InvalidRequest, "the request is not valid JSON at byte %d: %v", syntax.ByteOffset, syntax.Err)
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return problem.New(problem.InvalidRequest, "the request is not valid JSON: %v", err)
	}
	field := fieldPath(semantic.JSONPointer)
	if errors.Is(err, json.ErrUnknownName) {
		return problem.Invalid(field, "is not a known field; check its spelling and letter case")
	}
	return problem.Invalid(field, "must be %s", describeType(semantic.GoType))
}

// boundedBatch stops at the first message too many: 4 MiB of {} would decode into 200 MB.
var boundedBatch = json.WithUnmarshalers(json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, _ *Outgoing) error {
	if kind, read := decoder.StackIndex(decoder.StackDepth()); kind == '[' && read >= MaxBatch {
		return problem.New(problem.TooLarge, "messages must hold at most %d; split the batch", MaxBatch).At("messages")
	}
	return errors.ErrUnsupported // Decode it as usual.
}))

func fieldPath(pointer jsontext.Pointer) string {
	var path strings.Builder
	for token := range pointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			fmt.Fprintf(&path, "[%s]", token)
		} else {
			fmt.Fprintf(&path, ".%.64s", token)
		}
	}
	if path.Len() == 0 {
		return "the request"
	}
	return strings.TrimPrefix(path.String(), ".")
}

func describeType(t reflect.Type) string {
	switch {
	case t == nil:
		return "of another type"
	case t.Kind() == reflect.Pointer:
		return describeType(t.Elem())
	case t == reflect.TypeFor[[]byte]():
		return "a base64 string"
	case t.Kind() == reflect.String:
		return "a string"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Slice:
		return "an array"
	case t.Kind() == reflect.Struct || t.Kind() == reflect.Map:
		return "an object"
	case t.Kind() == reflect.Float64:
		return "a number"
	}
	return "a whole number in range"
}
