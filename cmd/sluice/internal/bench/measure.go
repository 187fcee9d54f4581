package bench

import (
	"fmt"
	"hash/crc32"
	"net/http"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/cmd/sluice/internal/sample"
	"github.com/sluice/sluice/shared/wire"
)

// Cost is table calls and capacity units, per message.
type Cost struct {
	Calls           float64 `json:"calls"`
	ReadUnits       float64 `json:"readUnits"`
	WriteUnits      float64 `json:"writeUnits"`
	IndexWriteUnits float64 `json:"indexWriteUnits"`
}

func (c *Cost) add(usage wire.Usage, messages int) {
	n := float64(messages)
	c.Calls += float64(usage.Calls) / n
	c.ReadUnits += usage.ReadUnits / n
	c.WriteUnits += usage.WriteUnits / n
	c.IndexWriteUnits += usage.IndexWriteUnits / n
}

// Latency is two percentiles, in milliseconds.
type Latency struct {
	P50 float64 `json:"p50Ms"`
	P99 float64 `json:"p99Ms"`
}

func latencyOf(times []time.Duration) Latency {
	if len(times) == 0 {
		return Latency{}
	}
	slices.Sort(times)
	at := func(percent int) float64 { return times[(len(times)*percent+99)/100-1].Seconds() * 1000 }
	return Latency{at(50), at(99)}
}

// Operation is what one kind of request took and cost.
type Operation struct {
	Requests int `json:"requests"`
	Latency
	Cost
	times []time.Duration
	// usages are parsed after the clock has stopped.
	usages []string
}

// meter is a transport that times the requests that carry messages, and reads their usage header.
type meter struct {
	transport http.RoundTripper
	messages  int
	on        atomic.Bool

	mu                  sync.Mutex
	publish, lease, ack Operation
	total               Cost
}

func (m *meter) RoundTrip(request *http.Request) (*http.Response, error) {
	started := time.Now()
	response, err := m.transport.RoundTrip(request)
	took := time.Since(started)
	if err != nil || !m.on.Load() {
		return response, err
	}
	operation := &m.publish
	switch path.Base(request.URL.Path) {
	case "leases":
		operation = &m.lease
	case "acks":
		operation = &m.ack
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	operation.times, operation.usages = append(operation.times, took), append(operation.usages, response.Header.Get(wire.HeaderUsage))
	return response, nil
}

// summary also adds the operation's cost to the total.
func (m *meter) summary(o Operation) Operation {
	summary := Operation{Requests: len(o.times), Latency: latencyOf(o.times)}
	for _, header := range o.usages {
		usage, _ := wire.ParseUsage(header)
		summary.add(usage, m.messages)
		m.total.add(usage, m.messages)
	}
	return summary
}

// ledger checks that each message arrives once, as it was sent.
type ledger struct {
	mu       sync.Mutex
	entries  []ledgerEntry
	received int
	transits []time.Duration
}

type ledgerEntry struct {
	sentAt   time.Time
	checksum uint32
	arrived  bool
}

func (l *ledger) sending(seq int, record []byte) {
	checksum := crc32.ChecksumIEEE(record)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries[seq] = ledgerEntry{sentAt: time.Now(), checksum: checksum}
}

func (l *ledger) arrive(message wire.Message) error {
	record := message.Body
	if record == nil {
		record = message.Data
	}
	seq, ok := sample.Seq(record)
	checksum := crc32.ChecksumIEEE(record)
	l.mu.Lock()
	defer l.mu.Unlock()
	if !ok || seq < 0 || seq >= len(l.entries) || l.entries[seq].checksum != checksum {
		return fmt.Errorf("message %s is not as it was published", message.ID)
	}
	entry := &l.entries[seq]
	if entry.arrived {
		return fmt.Errorf("record %d was delivered twice", seq)
	}
	entry.arrived, l.received, l.transits = true, l.received+1, append(l.transits, time.Since(entry.sentAt))
	return nil
}

func (l *ledger) missing() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.entries) - l.received
}
