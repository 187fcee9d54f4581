package sqsapi

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/queue"
	"github.com/sluice/sluice/shared/wire"
)

// envelope is what SQS knows of a message and the engine does not. It is stored as the message's Extra.
type envelope struct {
	Sender string `json:"s,omitempty"`
	Trace  string `json:"x,omitempty"`
	// DedupID is the caller's, where the stored one has the group mixed in.
	DedupID string `json:"d,omitempty"`
	// Types holds the data type of each attribute that is not a plain String.
	Types map[string]string `json:"t,omitempty"`
}

// unwrap returns a message's envelope, empty if it has none, and its own attributes.
func unwrap(message wire.Message) (envelope, map[string]string) {
	var extra envelope
	if wire.Unmarshal(message.Extra, &extra) == nil {
		return extra, message.Attributes
	}
	if wire.Unmarshal([]byte(message.Attributes[envelopeAttribute]), &extra) != nil {
		return envelope{}, message.Attributes
	}
	attributes := maps.Clone(message.Attributes)
	delete(attributes, envelopeAttribute)
	return envelope{Trace: extra.Trace, Types: extra.Types}, attributes // A publisher may not name the sender.
}

// setText stores text that holds JSON as that JSON, so that filters and
// priorities see its fields, and other text as a JSON string. textOf undoes it.
func setText(message *wire.Outgoing, text string) {
	raw := []byte(text)
	if isStructured(raw) {
		message.Body = raw
		return
	}
	message.Body, _ = jsontext.AppendQuote(nil, text) // The text is valid UTF-8.
	if len(message.Body)+len(message.Key)+attributeBytes(message.Attributes) > wire.MaxMessageBytes {
		message.Body, message.Data = nil, raw // Quoting would take it past the limit.
	}
}

// isStructured is true of one JSON value that is not a string and that the engine would take.
func isStructured(raw []byte) bool {
	value := jsontext.Value(raw)
	if value.Kind() == '"' || !value.IsValid(wire.Lenient) {
		return false
	}
	if bytes.Count(raw, []byte("["))+bytes.Count(raw, []byte("{")) <= wire.MaxNesting {
		return true
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw), wire.Lenient)
	for decoder.StackDepth() <= wire.MaxNesting {
		if _, err := decoder.ReadToken(); err != nil {
			return true
		}
	}
	return false
}

func attributeBytes(attributes map[string]string) (size int) {
	for name, value := range attributes {
		size += len(name) + len(value)
	}
	return size
}

// textOf gives what SQS cannot carry as text in base64.
func textOf(message wire.Message) string {
	raw := message.Data
	if message.Body != nil {
		raw = message.Body
		if message.Body.Kind() == '"' {
			if text, err := jsontext.AppendUnquote(nil, raw); err == nil && isText(string(text)) {
				return string(text)
			}
		}
	}
	if text := string(raw); isText(text) {
		return text
	}
	return base64.StdEncoding.EncodeToString(raw)
}

// isText is true of one or more of the characters that XML, and so SQS, allows.
func isText(text string) bool {
	for _, c := range []byte(text) {
		if c < ' ' && c != '\t' && c != '\n' && c != '\r' {
			return false
		}
	}
	return text != "" && utf8.ValidString(text) && !strings.Contains(text, "\uFFFE") && !strings.Contains(text, "\uFFFF")
}

// messageID is a UUID, as some clients insist, derived from the engine's id.
func messageID(ref catalog.Ref, id string) string {
	u := sha256.Sum256([]byte(ref.String() + "/" + id))
	u[6], u[8] = u[6]&0x0f|0x40, u[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", u[:4], u[4:6], u[6:8], u[8:10], u[10:16])
}

func sequenceNumber(id string) string {
	if n, ok := queue.Sequence(id); ok {
		return n.String()
	}
	return ""
}

func hexMD5(data []byte) string {
	sum := md5.Sum(data)
	return hex.EncodeToString(sum[:])
}
