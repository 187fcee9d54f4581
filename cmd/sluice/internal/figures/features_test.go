package figures_test

import (
	"fmt"

	"github.com/sluice/sluice/shared/wire"
)

// feature is one row of the table.
type feature struct {
	name    string
	usual   int
	unit    string
	prepare func(*scene)
	job
}

const (
	// batch is the size of a request, where the interface allows it: SQS takes 10.
	batch       = 100
	subscribers = 50
	ordered     = `{"ordered": true}`
)

var features = []feature{
	{"Publish singly", 50, "messages", empty(`{}`), publishingSingly(plain)},
	{"Publish singly, with priority, delay and dedupId", 50, "messages", empty(`{}`), publishingSingly(everyOption).not("SQS")},
	{"Lease and ack singly", 50, "messages", waiting, leasingSingly},
	{"Worker", 50, "messages", waiting, working},
	{"Cycle", 500, "messages", empty(`{}`), cycling(plain, inPublishOrder)},
	{"Cycle with 10 priorities", 500, "messages", empty(`{"priority": "body.seq % 10"}`), cycling(plain, highestOfTenFirst)},
	{"Cycle with delays", 500, "messages", empty(`{}`), cycling(delayed, inAnyOrder)},
	{"Cycle with dedupId", 500, "messages", empty(`{}`), cycling(deduplicated, inAnyOrder).not("SQS")},
	{"Cycle with barriers", 500, "messages", empty(`{}`), cycling(withBarriers, inPublishOrder).not("SQS")},
	{"Cycle, ordered", 500, "messages", empty(ordered), cycling(keyed, inPublishOrder).not("SQS")},
	{"Cycle, ordered with dedupId", 200, "messages", empty(ordered), cycling(fifo, inPublishOrder)},
	{"Filter that leases a tenth", 2000, "waiting", waiting, leasingATenth},
	{"Topic with 50 subscribers, singly", 5, "messages", topic, fanningOut(1, plain)},
	{"Topic with 50 subscribers", 200, "messages", topic, fanningOut(batch, plain).not("Console")},
	{"Topic with 50 subscribers, with dedupId", 50, "in a batch", topic, fanningOut(wire.MaxBatch, deduplicated).not("Console")},
	{"Topic with 50 subscribers, with delays", 50, "in a batch", topic, fanningOut(wire.MaxBatch, delayed).not("Console")},
	{"Browse", 1000, "messages", waiting, browsing},
	{"Search for one message", 10_000, "messages", waiting, searching},
	{"Search for one message, ordered", 200, "keys", filled(ordered, ownKey), searching},
	{"View by two fields", 10_000, "dead letters", deadLetters, viewing},
	{"Redrive", 10_000, "dead letters", deadLetters, redriving},
	{"Redrive, ordered", 100, "keys", finished(ordered, ownKey, wire.OutcomeExpire), redriving},
	{"Replay into a queue", 10_000, "messages", finished(`{"replaySeconds": 3600}`, plain, wire.OutcomeDone), replaying},
	{"Status", 10_000, "messages", inEveryState, counting},
	{"Purge", 10_000, "messages", inEveryState, purging(theQueue)},
	{"Purge of many queues", 20, "queues", monitored, purging(everyQueue)},
	{"Erasing", 10_000, "messages", finished(`{}`, plain, wire.OutcomeDone), erasing},
	{"Import of JSON lines", 10_000, "records", empty(`{}`), importing("orders.jsonl", jsonLines)},
	{"Import of CSV", 10_000, "rows", empty(`{}`), importing("orders.csv", commaSeparated)},
	{"History chart", 4320, "polls", polled, charting},
	{"History as CSV", 4320, "polls", polled, exporting},
	{"Monitor run", 100, "queues", monitored, monitoring},
	{"Alerts", 100, "alerts", alerted, listingAlerts},
	{"Home page", 100, "queues", alerted, overviewing},
}

// shape gives the nth of some messages its options.
type shape func(message *wire.Outgoing, n, of int)

func plain(*wire.Outgoing, int, int) {}

func delayed(m *wire.Outgoing, n, _ int) {
	m.DelaySeconds = new(1 + n*7919%int(longestDelay.Seconds()))
}

func deduplicated(m *wire.Outgoing, n, _ int) { m.DedupID = fmt.Sprint("order-", n) }

func withBarriers(m *wire.Outgoing, n, _ int) { m.Barrier = n%batch == batch/10 }

// keyed gives a key ten messages, far apart.
func keyed(m *wire.Outgoing, n, of int) { m.Key = fmt.Sprint("customer-", n%max(of/10, 2)) }

func ownKey(m *wire.Outgoing, n, _ int) { m.Key = fmt.Sprint("customer-", n) }

func fifo(m *wire.Outgoing, n, of int) {
	keyed(m, n, of)
	deduplicated(m, n, of)
}

func everyOption(m *wire.Outgoing, n, of int) {
	m.Priority = new(n % 10)
	delayed(m, n, of)
	deduplicated(m, n, of)
}
