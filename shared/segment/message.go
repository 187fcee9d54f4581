package segment

import (
	"bytes"
	"crypto/sha256"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/compact"
	"github.com/sluice/sluice/shared/wire"
)

// Message is a message as it is stored.
type Message struct {
	wire.Outgoing
	Dead *wire.Dead
	// Encrypted makes every copy of the message be stored encrypted.
	Encrypted bool
	// PublishedAt is set on reading.
	PublishedAt time.Time
}

// Size is what counts against wire.MaxMessageBytes.
func (m *Message) Size() int {
	size := len(m.Body) + len(m.Data) + len(m.Key)
	for name, value := range m.Attributes {
		size += len(name) + len(value)
	}
	return size
}

// Weight is at least the bytes that the message adds to a Lambda reply, in
// which its JSON is escaped once more.
func (m *Message) Weight() int {
	const envelope, perAttribute, deadEnvelope = 512, 12, 512
	weight := envelope + len(m.Body) + len(m.Data)*4/3 + len(m.Extra) + textWeight(m.Key) + textWeight(m.DedupID)
	for _, escaped := range []byte("\"\\\n\r\t") {
		weight += bytes.Count(m.Body, []byte{escaped})
	}
	// U+2028 and U+2029 grow from three bytes to six.
	weight += 3 * bytes.Count(m.Body, []byte("\xe2\x80"))
	for name, value := range m.Attributes {
		weight += perAttribute + textWeight(name) + textWeight(value)
	}
	if m.Dead != nil {
		weight += deadEnvelope + textWeight(m.Dead.Detail)
	}
	return weight
}

func textWeight(text string) int {
	weight := len(text)
	for _, c := range []byte(text) {
		switch {
		case c == '"' || c == '\\' || c == '\n' || c == '\t' || c == '\r':
			weight += 3
		case c < ' ' || c == 0xe2:
			weight += 6
		}
	}
	return weight
}

const (
	hasData = 1 << iota
	hasAttributes
	hasKey
	hasDedupID
	hasExtra
	hasDead
	hasPriority
	hasDelay
	isBarrier
)

func (m *Message) fields() (fields int64) {
	for bit, present := range [...]bool{
		m.Body == nil, len(m.Attributes) > 0, m.Key != "", m.DedupID != "", m.Extra != nil,
		m.Dead != nil, m.Priority != nil, m.DelaySeconds != nil, m.Barrier,
	} {
		if present {
			fields |= 1 << bit
		}
	}
	return fields
}

func (m *Message) encode(w *compact.Writer) {
	fields := m.fields()
	w.Int(fields)
	if fields&hasData != 0 {
		w.Bytes(m.Data)
	} else {
		w.Bytes(m.Body)
	}
	if fields&hasAttributes != 0 {
		w.Int(int64(len(m.Attributes)))
		for _, name := range slices.Sorted(maps.Keys(m.Attributes)) {
			w.Text(name)
			w.Text(m.Attributes[name])
		}
	}
	if fields&hasKey != 0 {
		w.Text(m.Key)
	}
	if fields&hasDedupID != 0 {
		w.Text(m.DedupID)
	}
	if fields&hasExtra != 0 {
		w.Bytes(m.Extra)
	}
	if fields&hasDead != 0 {
		encodeDead(w, m.Dead)
	}
	if fields&hasPriority != 0 {
		w.Int(int64(*m.Priority))
	}
	if fields&hasDelay != 0 {
		w.Int(int64(*m.DelaySeconds))
	}
}

func (m *Message) decode(r *compact.Reader) {
	fields := r.Int()
	if fields&hasData != 0 {
		m.Data = r.Bytes()
	} else {
		m.Body = r.Bytes()
	}
	if fields&hasAttributes != 0 {
		count := r.UpTo(wire.MaxAttributes)
		m.Attributes = make(map[string]string, count)
		for range count {
			name := r.Text()
			m.Attributes[name] = r.Text()
		}
	}
	if fields&hasKey != 0 {
		m.Key = r.Text()
	}
	if fields&hasDedupID != 0 {
		m.DedupID = r.Text()
	}
	if fields&hasExtra != 0 {
		m.Extra = r.Bytes()
	}
	if fields&hasDead != 0 {
		m.Dead = decodeDead(r)
	}
	if fields&hasPriority != 0 {
		m.Priority = new(r.UpTo(wire.MaxPriority))
	}
	if fields&hasDelay != 0 {
		m.DelaySeconds = new(r.UpTo(wire.MaxDelaySeconds))
	}
	m.Barrier = fields&isBarrier != 0
}

func encodeDead(w *compact.Writer, dead *wire.Dead) {
	w.Text(string(dead.Reason))
	w.Text(dead.Detail)
	w.Text(dead.Queue)
	w.Text(dead.ID)
	w.Int(int64(dead.Deliveries))
	w.Time(dead.PublishedAt)
	w.Time(dead.At)
}

func decodeDead(r *compact.Reader) *wire.Dead {
	return &wire.Dead{
		Reason: wire.Reason(r.Text()), Detail: r.Text(), Queue: r.Text(), ID: r.Text(),
		Deliveries: r.UpTo(math.MaxInt32), PublishedAt: r.Time(), At: r.Time(),
	}
}

// Fingerprint tells a retry from another publish with the same key. The salt
// is not stored, so the table cannot be used to test guesses at a body.
func Fingerprint(salt string, messages []Message) []byte {
	hash := sha256.New()
	var w compact.Writer
	w.Text(salt)
	for i := range messages {
		messages[i].encode(&w)
		hash.Write(w)
		w = w[:0]
	}
	return hash.Sum(nil)[:12]
}
