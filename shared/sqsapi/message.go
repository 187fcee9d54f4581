package sqsapi

import (
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	byteorder "encoding/binary"
	"encoding/hex"
	"maps"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/queue"
	"github.com/sluice/sluice/shared/segment"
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
	// Before and After are the white space around an imported JSON body, which the native API drops.
	Before string `json:"b,omitempty"`
	After  string `json:"a,omitempty"`
}

// unwrap returns a message's envelope, empty if it has none, and its own attributes.
func unwrap(message wire.Message) (envelope, map[string]string) {
	var extra envelope
	if len(message.Extra) > 0 && wire.Unmarshal(message.Extra, &extra) == nil {
		return extra, message.Attributes
	}
	if imported := message.Attributes[envelopeAttribute]; imported == "" || wire.Unmarshal([]byte(imported), &extra) != nil {
		return envelope{}, message.Attributes
	}
	attributes := maps.Clone(message.Attributes)
	delete(attributes, envelopeAttribute)
	// A publisher may not name the sender, or add what a native consumer would not see.
	extra.Sender, extra.DedupID = "", ""
	if strings.Trim(extra.Before+extra.After, jsonSpace) != "" {
		extra.Before, extra.After = "", ""
	}
	return extra, attributes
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
	if storedBytes(*message) > wire.MaxMessageBytes {
		message.Body, message.Data = nil, raw // Quoting would take it past the limit.
	}
}

// isStructured is true of one JSON value that is not a string and that the engine would take.
func isStructured(raw []byte) bool {
	value := jsontext.Value(raw)
	return value.Kind() != '"' && value.IsValid(wire.Lenient) && !wire.TooDeep(value)
}

// storedBytes is what counts against wire.MaxMessageBytes.
func storedBytes(message wire.Outgoing) int { return (&segment.Message{Outgoing: message}).Size() }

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
	if isPrintableASCII(text) {
		return text != ""
	}
	for _, c := range []byte(text) {
		if c < ' ' && c != '\t' && c != '\n' && c != '\r' {
			return false
		}
	}
	return text != "" && utf8.ValidString(text) && !strings.Contains(text, "\uFFFE") && !strings.Contains(text, "\uFFFF")
}

// isPrintableASCII looks at eight bytes at a time: taking a space from a lower byte sets its top bit.
func isPrintableASCII(text string) bool {
	const spaces, topBits = 0x2020202020202020, 0x8080808080808080
	for ; len(text) >= 8; text = text[8:] {
		if word := byteorder.LittleEndian.Uint64([]byte(text[:8])); (word|(word-spaces))&topBits != 0 {
			return false
		}
	}
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r >= utf8.RuneSelf })
}

// messageID is a UUID, as some clients insist, derived from the engine's id.
func messageID(ref catalog.Ref, id string) string {
	u := sha256.Sum256([]byte(ref.String() + "/" + id))
	u[6], u[8] = u[6]&0x0f|0x40, u[8]&0x3f|0x80
	digits := hex.EncodeToString(u[:16])
	return digits[:8] + "-" + digits[8:12] + "-" + digits[12:16] + "-" + digits[16:20] + "-" + digits[20:]
}

func sequenceNumber(id string) string {
	if n, ok := queue.Sequence(id); ok {
		return n.String()
	}
	return ""
}

func hexMD5[Text string | []byte](data Text) string {
	sum := md5.Sum([]byte(data))
	return hex.EncodeToString(sum[:])
}
