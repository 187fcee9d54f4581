package bench

import (
	"strconv"
	"time"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

// feature is one way of using a queue.
type feature struct {
	name     string
	settings client.Patch
	// shape changes the nth message.
	shape func(n int, message *wire.Outgoing)
	// filters are taken in turn, each until it finds nothing.
	filters []string
	outcome wire.Outcome
	// pause comes between publishing and leasing, and is not timed.
	pause                    time.Duration
	topic, children, unacked bool
}

var features = []feature{
	{name: "plain"},
	{name: "priority", shape: func(n int, m *wire.Outgoing) { m.Priority = new(n % 4) }},
	{name: "delay", shape: func(_ int, m *wire.Outgoing) { m.DelaySeconds = new(1) }, pause: 2 * time.Second},
	{
		name: "filter", filters: []string{`attributes.half == "0"`, `attributes.half == "1"`},
		shape: func(n int, m *wire.Outgoing) { m.Attributes = map[string]string{"half": strconv.Itoa(n % 2)} },
	},
	{name: "ordered", settings: client.Patch{"ordered": true}, shape: func(n int, m *wire.Outgoing) { m.Key = strconv.Itoa(n % 64) }},
	{name: "dedup", shape: func(n int, m *wire.Outgoing) { m.DedupID = strconv.Itoa(n) }},
	{name: "dead-letters", outcome: wire.OutcomeExpire},
	{name: "at-most-once", settings: client.Patch{"delivery": wire.AtMostOnce}, unacked: true},
	{name: "max-backlog", settings: client.Patch{"maxBacklog": wire.MaxBatch}},
	{name: "barrier", shape: func(n int, m *wire.Outgoing) { m.Barrier = n%500 == 499 }},
	{name: "topic", topic: true},
	{name: "children", settings: client.Patch{"children": 16}, children: true},
	{name: "encrypted", settings: client.Patch{"encrypted": true}},
}

// Features names what Options.Feature can be.
func Features() []string {
	names := make([]string, len(features))
	for i, f := range features {
		names[i] = f.name
	}
	return names
}
