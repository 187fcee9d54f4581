package sqsapi

import (
	"errors"
	"strings"

	"github.com/sluice/sluice/shared/wire"
)

const jsonSpace = " \t\r\n"

// ErrTooLarge says that a message is within SQS's limit and, as Sluice counts, past it.
var ErrTooLarge = errors.New("over 1 MiB with the group and the attributes' types, and binary attributes as base64")

// envelopeAttribute carries the envelope of a message that came through the
// native API, which has no Extra. SQS reserves the prefix, so no sender's attribute has it.
const envelopeAttribute = "AWS.Envelope"

// Foreign is a message read from another SQS endpoint.
type Foreign struct {
	Body, Group, Trace string
	Attributes         map[string]ForeignAttribute
}

// ForeignAttribute is one of its typed attributes.
type ForeignAttribute struct {
	DataType, StringValue string
	BinaryValue           []byte
}

// Outgoing is the message to publish natively so that this endpoint delivers it as it was.
func (f Foreign) Outgoing() (wire.Outgoing, error) {
	attributes := named[typedValue]{}
	for name, a := range f.Attributes {
		attributes[name] = typedValue{DataType: a.DataType, StringValue: a.StringValue, BinaryValue: a.BinaryValue}
	}
	message, extra := wire.Outgoing{Key: f.Group}, envelope{Trace: f.Trace}
	message.Attributes, extra.Types = storedAttributes(attributes)
	body := f.Body
	if bare := strings.Trim(body, jsonSpace); bare != body && isStructured([]byte(bare)) {
		extra.Before, extra.After, _ = strings.Cut(body, bare)
		body = bare
	}
	if len(extra.Types) > 0 || extra.Trace+extra.Before+extra.After != "" {
		encoded, err := wire.Marshal(extra)
		if err != nil {
			return message, err
		}
		attributes[envelopeAttribute] = typedValue{DataType: stringType, StringValue: string(encoded)}
		message.Attributes, _ = storedAttributes(attributes)
	}
	if setText(&message, body); storedBytes(message) > wire.MaxMessageBytes {
		return message, ErrTooLarge
	}
	return message, nil
}
