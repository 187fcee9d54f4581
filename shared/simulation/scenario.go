package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/table/memory"
	"github.com/sluice/sluice/shared/wire"
)

// scenario is what a seed decides before it starts. Each seed leaves most
// features and faults out, which takes the others deeper.
type scenario struct {
	weather        weather
	usualFaultRate float64
	// skew is the most by which two instances' clocks differ.
	skew     time.Duration
	families []*family
	// subscribers get what is published to newsTopic; the last only group 0.
	subscribers []*family
	workers     int
	// pace is the longest pause between two operations of a worker.
	pace       time.Duration
	batches    []int
	leaseSizes []int
	// hoarding consumers lease large batches singly and ack few, which crowds pages.
	hoarding     bool
	keys         int
	heavyBodies  int
	chores       []func()
	mix          mix
	nextQuiet    span
	longStallers int
	// surplus counts the workers that came back after being replaced.
	surplus int
}

type weather struct {
	// aims are the chances of a freeze before the writes that races turn on, and
	// longStalls the share of freezes that outlast the next quiet spell.
	aims                 map[string]float64
	longStalls           float64
	faults               []fault
	faultRate, shortRate float64
	latency, lag         time.Duration
}

// mix weighs the operations. It changes during a run, so that backlogs build up and drain.
type mix struct{ publish, lease, settle, chore int }

// family is a queue with its children and the places that its dead letters go to.
type family struct {
	base     catalog.Ref
	settings wire.Settings
	// queues and topics are all that can hold its messages.
	queues, topics []catalog.Ref
	// The features that clients use on it.
	barriers, priorities, delays, filters, dedups, resizes bool
	// editing is set while its one operator is at work.
	editing, deleting bool
	familyHistory
}

var newsTopic = catalog.Topic(wire.DefaultProject, "news")

const (
	operationsPerSeed = 1000
	groups            = 3
	mostChildren      = 4
	dedupWindow       = 300 * time.Second
)

func (w *world) plan() {
	w.weather = weather{
		shortRate: oneOf(w, 0, 0.05, 0.4),
		latency:   oneOf(w, 2*time.Millisecond, 20*time.Millisecond), lag: oneOf(w, 0, 0, 200*time.Millisecond, 2*time.Second),
	}
	w.weather.longStalls, w.weather.aims = oneOf(w, 0.03, 0.15, 0.6), oneOf(w, nil, map[string]float64{"put p": 0.5, "update p": 0.05},
		map[string]float64{"update p": 0.1}, map[string]float64{"update s": 0.5, "put s": 0.05, "update q": 0.2, "put k": 0.3, "delete k": 0.3})
	w.usualFaultRate = oneOf(w, 0.005, 0.02, 0.04, 0.08)
	w.weather.faults = slices.DeleteFunc(slices.Clone(allFaults), func(f fault) bool { return f != frozen && w.chance(0.4) })
	if w.replica = w.table; w.weather.lag > 0 {
		w.replica = memory.New()
	}
	w.skew, w.workers = oneOf(w, 0, 100*time.Millisecond, 2*time.Second), oneOf(w, 3, 8, 24)
	w.pace = time.Duration(w.workers) * oneOf(w, time.Millisecond, 30*time.Millisecond, 400*time.Millisecond)
	w.batches = oneOf(w, []int{1}, []int{1}, []int{1, 1, 2, 5}, []int{1, 1, 1, 1, 1, 1, 3, 14}, []int{1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 60})
	w.leaseSizes = oneOf(w, []int{1}, []int{1, 1, 2, 5}, []int{1, 3, 30})
	if w.hoarding = w.chance(0.08); w.hoarding {
		w.batches, w.leaseSizes = []int{1, 1, 120}, append(slices.Repeat([]int{1}, 30), 40)
	}
	if w.keys = oneOf(w, 1, 2, 6); w.chance(0.01) {
		w.heavyBodies = 2
	}
	for range oneOf(w, 2, 6) {
		w.instances = append(w.instances, w.newInstance())
	}
	withTopic := w.chance(0.25)
	for i := range oneOf(w, 1, 1, 1, 2) {
		f := w.planFamily(string(rune('a' + i)))
		if w.families = append(w.families, f); withTopic && !f.barriers {
			w.subscribers = append(w.subscribers, f)
		}
	}
	w.chores = []func(){w.inspect}
	for _, chore := range []func(){w.purge, w.recreate, w.redrive, w.edit, w.edit, w.deleteMessage, w.resubscribe, w.replayInto} {
		if w.chance(0.35) {
			w.chores = append(w.chores, chore)
		}
	}
	w.tracef("%+v skew %v", w.weather, w.skew)
}

func (w *world) planFamily(name string) *family {
	f := &family{base: catalog.Queue(wire.DefaultProject, name), dedups: w.chance(0.3)}
	f.settings = wire.Settings{
		LeaseSeconds: oneOf(w, 1, 5, 40), Delivery: wire.AtLeastOnce, MaxDeliveries: oneOf(w, 0, 1, 2, 10), MaxCancels: oneOf(w, 0, 0, 2),
		BackoffSeconds: wire.Backoff{Min: 1, Max: 8}, DedupSeconds: int(dedupWindow.Seconds()), Children: 1, Active: true,
		Encrypted: w.chance(0.2), ReplaySeconds: oneOf(w, 0, 0, 0, 900), ExpireSeconds: oneOf(w, 0, 0, 0, 0, 30),
		Capacity: oneOf[int64](w, 0, 0, 0, 0, 40), MaxBacklog: oneOf(w, 0, 0, 0, 0, 0, 8),
	}
	if w.hoarding {
		f.settings.LeaseSeconds, f.settings.Capacity, f.settings.MaxBacklog = 40, 0, 0
	}
	switch w.random.IntN(10) {
	case 0, 1, 2:
		f.settings.Ordered, f.settings.Children, f.settings.DelaySeconds = true, oneOf(w, 1, 1, 1, 2), oneOf(w, 0, 0, 0, 1)
	case 3:
		f.barriers, f.filters = true, w.chance(0.3)
	case 4:
		f.settings.Delivery = oneOf(w, wire.AtMostOnce, wire.AtLeastOnce)
	default:
		f.priorities, f.delays, f.filters, f.resizes = w.chance(0.4), w.chance(0.4), w.chance(0.3), w.chance(0.35)
	}
	f.queues = []catalog.Ref{f.base, f.base.DeadLetters()}
	if f.resizes {
		f.settings.Children = 2
	}
	for n := 1; n <= mostChildren && f.settings.Children > 1; n++ {
		f.queues = append(f.queues, f.base.Child(n))
	}
	if w.chance(0.15) {
		f.topics = []catalog.Ref{catalog.Topic(wire.DefaultProject, name+"-failures")}
		f.queues = append(f.queues, f.failures())
		f.settings.OnExpire = map[wire.Reason]wire.Expiry{wire.ForcedExpire: {Topic: f.topics[0].Name}, wire.MaxCancels: {Queue: f.failures().Name}}
	} else if w.chance(0.1) {
		f.settings.OnExpire = map[wire.Reason]wire.Expiry{wire.ForcedExpire: {Discard: true}}
	}
	w.tracef("%+v", *f)
	return f
}

func (f *family) failures() catalog.Ref { return catalog.Queue(f.base.Project, f.base.Name+"-failed") }

func (f *family) replayed() catalog.Ref {
	return catalog.Queue(f.base.Project, f.base.Name+"-replayed")
}

// holdsDeadLetters tells the queues that have settings of their own from the base and its children.
func (f *family) holdsDeadLetters(queue catalog.Ref) bool {
	return queue == f.base.DeadLetters() || queue == f.failures()
}

func inGroup(group int) string { return fmt.Sprint("body.group == ", group) }
