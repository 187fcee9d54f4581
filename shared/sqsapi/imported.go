package sqsapi

import "github.com/sluice/sluice/shared/wire"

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
	if len(extra.Types) > 0 || extra.Trace != "" {
		encoded, err := wire.Marshal(extra)
		if err != nil {
			return message, err
		}
		message.Attributes[envelopeAttribute] = string(encoded)
	}
	setText(&message, f.Body)
	return message, nil
}
