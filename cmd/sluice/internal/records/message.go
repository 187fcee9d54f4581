package records

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/shared/wire"
)

// exportMark is the first field of an exported message, which tells it from a plain body.
const exportMark = `"$sluice"`

var (
	errTooLong = errors.New("the record is larger than the limit of 1 MiB, or has a quote or bracket that is never closed")
	errNotUTF8 = errors.New("the text is not UTF-8; save the file as UTF-8, or name its encoding, as in --encoding windows-1252")
)

// Export encodes a message so that Read gives back its body or data,
// attributes, key, priority and barrier.
func Export(message wire.Message) ([]byte, error) {
	encoded, err := wire.Marshal(message)
	if err != nil {
		return nil, err
	}
	return append([]byte(`{`+exportMark+`:"message",`), encoded[1:]...), nil
}

func isExport(value wire.JSON) bool {
	return value[0] == '{' && bytes.HasPrefix(skipSpace(value[1:]), []byte(exportMark))
}

func quote(to []byte, text string) ([]byte, error) {
	quoted, err := jsontext.AppendQuote(to, text)
	if err != nil {
		return nil, errNotUTF8
	}
	return quoted, nil
}

// message refuses here what the server would, so that everything before a bad record is published and nothing after.
func (o *Options) message(value wire.JSON) (wire.Outgoing, error) {
	if !utf8.Valid(value) {
		return wire.Outgoing{}, errNotUTF8
	}
	message, err := o.unwrap(value)
	if err != nil {
		return message, err
	}
	if o.KeyField != "" {
		if message.Key, err = field(message.Body, o.KeyField); err != nil {
			return message, err
		}
	}
	if o.DedupField != "" {
		if message.DedupID, err = field(message.Body, o.DedupField); err != nil {
			return message, err
		}
	}
	o.fillDefaults(&message)
	return message, checkLimits(message)
}

func (o *Options) unwrap(value wire.JSON) (wire.Outgoing, error) {
	var message wire.Outgoing
	switch {
	case isExport(value):
		var stored wire.Message
		if err := wire.Unmarshal(value, &stored); err != nil {
			return message, fmt.Errorf("not a message as browse exports it: %w", err)
		}
		message = wire.Outgoing{Body: stored.Body, Data: stored.Data, Attributes: stored.Attributes, Key: stored.Key, Barrier: stored.Barrier}
		if stored.Priority != 0 {
			message.Priority = &stored.Priority
		}
	case o.Envelope:
		if err := wire.UnmarshalRequest(value, &message); err != nil {
			return message, err
		}
	default:
		message.Body = value
	}
	if (message.Body == nil) == (message.Data == nil) {
		return message, errors.New("a message needs a body or data, and not both")
	}
	return message, nil
}

func (o *Options) fillDefaults(message *wire.Outgoing) {
	defaults := o.Defaults
	message.Key = cmp.Or(message.Key, defaults.Key)
	message.Priority = cmp.Or(message.Priority, defaults.Priority)
	message.DelaySeconds = cmp.Or(message.DelaySeconds, defaults.DelaySeconds)
	if len(defaults.Attributes) > 0 {
		merged := maps.Clone(defaults.Attributes)
		maps.Copy(merged, message.Attributes)
		message.Attributes = merged
	}
}

func checkLimits(message wire.Outgoing) error {
	size := len(message.Body) + len(message.Data) + len(message.Key)
	for name, value := range message.Attributes {
		size += len(name) + len(value)
	}
	switch {
	case size > wire.MaxMessageBytes:
		return fmt.Errorf("the message has %d bytes, and the limit is %d", size, wire.MaxMessageBytes)
	case len(message.Key) > wire.MaxKeyBytes || len(message.DedupID) > wire.MaxKeyBytes:
		return fmt.Errorf("its key or dedupId is longer than the limit of %d bytes", wire.MaxKeyBytes)
	case wire.TooDeep(message.Body):
		return fmt.Errorf("the body is nested deeper than the limit of %d levels", wire.MaxNesting)
	}
	return nil
}

func decoderOf(value wire.JSON) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(value), wire.Lenient) // A Buffer is read in place.
}

// field returns a body's string or number as text. The path is a field's whole name, or dotted.
func field(body wire.JSON, path string) (string, error) {
	value := member(body, path)
	switch {
	case value == nil:
		return "", fmt.Errorf("the record has no field %q", path)
	case value.Kind() == '0':
		return string(value), nil
	case value.Kind() != '"' || len(value) == len(`""`):
		return "", fmt.Errorf("the field %q must be a number or a string that is not empty", path)
	}
	text, err := jsontext.AppendUnquote(nil, value)
	return string(text), err
}

func member(object wire.JSON, path string) wire.JSON {
	decoder := decoderOf(object)
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return nil
	}
	for decoder.PeekKind() == '"' {
		token, _ := decoder.ReadToken()
		name := token.String()
		value, _ := decoder.ReadValue()
		if name == path {
			return value
		}
		if rest, inside := strings.CutPrefix(path, name+"."); inside {
			if found := member(value, rest); found != nil {
				return found
			}
		}
	}
	return nil
}
