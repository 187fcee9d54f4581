package simulation

import (
	"strings"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/queue"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

func (w *world) setUp() {
	if len(w.subscribers) > 0 {
		w.configure(newsTopic, "{}")
	}
	for _, f := range w.families {
		for _, topic := range f.topics {
			w.configure(topic, "{}")
			w.configure(f.failures(), `{"maxDeliveries":0}`)
			w.subscribe(topic, f.failures(), "")
		}
		if w.create(f); f.settings.ReplaySeconds > 0 {
			w.configure(f.replayed(), "{}")
		}
	}
}

func (w *world) storming() bool {
	return w.stats.Operations < operationsPerSeed && len(w.violations) == 0
}

// storm is the workload under faults. Quiet spells in it let windows pass and retention erase.
func (w *world) storm() {
	w.stir()
	w.planQuiet()
	for range w.workers {
		w.spawn(w.work)
	}
	// Two schedules stand for one that fires twice.
	w.spawn(w.schedule)
	w.spawn(w.schedule)
}

func (w *world) stir() {
	w.mix = mix{publish: oneOf(w, 10, 30, 90), lease: oneOf(w, 5, 30, 60), settle: oneOf(w, 2, 30, 60), chore: 2}
	if w.hoarding {
		w.mix = mix{publish: 5, lease: 80, settle: oneOf(w, 5, 30), chore: 1}
	}
	w.weather.faultRate = oneOf(w, w.usualFaultRate, w.usualFaultRate, w.usualFaultRate, w.usualFaultRate, 0.15)
}

func (w *world) planQuiet() {
	begin := max(w.now, w.nextQuiet.end) + (w.pace+10*w.weather.latency)/time.Duration(w.workers)*time.Duration(100+w.random.IntN(300))
	w.nextQuiet = span{begin, begin + oneOf(w, 45*time.Second, 9*time.Minute, 20*time.Minute, 2*time.Hour, 26*time.Hour)}
	// The daily scan may fall due in any quiet spell.
	w.after((w.nextQuiet.begin+3*w.nextQuiet.end)/4-w.now, func() { _ = w.table.Delete(w.ctx, table.Key{PK: "retention", SK: "scan"}) })
	// The last requests before it mostly freeze until it ends.
	for _, operation := range []func(){w.publishSome, w.publishSome, w.leaseSome, w.settleSome} {
		end := w.nextQuiet.end
		w.spawn(func() {
			w.sleep(begin - w.now)
			w.current.lingersUntil = end + w.upTo(10*w.weather.latency)
			operation()
		})
	}
	if w.chance(0.6) {
		// Consumers catch up, so that retention has pages to erase under the frozen.
		w.spawn(func() {
			w.sleep(begin - w.now)
			for range 3 {
				w.emptyAll()
				w.sleep(12 * time.Second)
			}
		})
	}
}

// stall is how long a freeze or a late write lasts. Some outlast the next quiet spell.
func (w *world) stall() time.Duration {
	const mostLongStallers = 30
	if w.longStallers < mostLongStallers && w.chance(w.weather.longStalls) {
		d := max(w.nextQuiet.end-w.now, 0) + w.skewedUpTo(w.pace+time.Second)
		w.longStallers++
		w.spawn(w.work)
		w.after(d, func() { w.longStallers, w.surplus = w.longStallers-1, w.surplus+1 })
		return d
	}
	return w.skewedUpTo(oneOf(w, time.Second, time.Second, 10*time.Second, 90*time.Second))
}

func (w *world) work() {
	for w.storming() {
		if w.surplus > 0 {
			w.surplus--
			return
		}
		if w.now > w.nextQuiet.end {
			w.planQuiet()
		}
		if w.now > w.nextQuiet.begin {
			w.sleep(w.nextQuiet.end - w.now + 1)
		}
		if w.sleep(w.upTo(w.pace)); w.chance(0.006) {
			w.stir()
		}
		switch n := w.random.IntN(w.mix.publish + w.mix.lease + w.mix.settle + w.mix.chore); {
		case n < w.mix.publish:
			w.publishSome()
		case n < w.mix.publish+w.mix.lease:
			w.leaseSome()
		case n < w.mix.publish+w.mix.lease+w.mix.settle:
			w.settleSome()
		default:
			oneOf(w, w.chores...)()
		}
	}
}

// schedule runs retention at uneven times, and sometimes just as a quiet spell ends.
func (w *world) schedule() {
	for w.storming() {
		pause := w.upTo(min(time.Minute, 100*w.pace+time.Second))
		if left := w.nextQuiet.end - w.now; w.now > w.nextQuiet.begin && left > 0 {
			pause = oneOf(w, pause, w.upTo(left), w.upTo(left), left)
		} else if left <= 0 {
			w.planQuiet()
		}
		w.sleep(pause)
		w.maintain()
	}
}

func (w *world) maintain() {
	w.send(w.newRequest(), "maintain", func(e *queue.Engine) error {
		_, err := e.Maintain(w.inTurn)
		return err
	})
}

// drainRounds of a minute each must empty every queue once the faults have stopped.
const drainRounds = 12

func (w *world) drain() {
	w.weather.faultRate, w.weather.shortRate, w.weather.lag = 0, 0, 0
	for range drainRounds {
		w.sleep(time.Minute)
		w.maintain()
		if w.emptyAll(); w.audit() == 0 {
			w.checkTotals()
			return
		}
	}
	for _, f := range w.families {
		for _, p := range f.parcels {
			if p.seenAt == w.auditedAt {
				w.violate(ruleDrains, "m%d is stuck as %s", p.number, p.seenID)
			}
		}
	}
	w.violate(ruleDrains, "%d messages are left", w.audit())
}

func (w *world) emptyAll() {
	for _, f := range w.families {
		for _, ref := range f.queues {
			w.empty(f, ref)
		}
	}
}

func (w *world) empty(f *family, ref catalog.Ref) {
	for len(w.violations) == 0 {
		got := w.lease(f, ref, wire.LeaseRequest{Max: 200, LeaseSeconds: 30})
		if len(got) == 0 {
			return
		}
		w.settle(got, wire.AckRequest{Outcome: wire.OutcomeDone})
		// A key's next page opens by the clock of the instance that acked.
		w.sleep(w.tolerance())
	}
}

// tidyRounds is enough for a key whose pages all expired, as each run frees one of them.
const tidyRounds = 60

// tidyUp lets every window pass, and requires that only the catalog is left.
func (w *world) tidyUp() {
	var garbage []string
	for range tidyRounds {
		w.sleep(8 * 24 * time.Hour)
		w.maintain()
		if garbage = w.garbage(); len(garbage) == 0 {
			return
		}
	}
	w.violate(ruleTidy, "retention left %v", garbage)
}

func (w *world) garbage() (keys []string) {
	for cursor := (table.Cursor{}); ; {
		found, err := w.table.Scan(w.ctx, cursor, 0)
		if err != nil {
			return []string{err.Error()}
		}
		for _, row := range found.Rows {
			if !w.belongs(row) {
				keys = append(keys, row.Key.PK+" "+row.Key.SK)
			}
		}
		if cursor = found.Next; cursor.IsZero() {
			return keys
		}
	}
}

func (w *world) belongs(row table.Row) bool {
	if name, isHead := strings.CutPrefix(row.Key.PK, "q:"); isHead {
		ref, _ := catalog.ParseRef(name)
		_, err := w.observer.Describe(w.inTurn, ref)
		return err == nil
	}
	if ref, inAnnex := catalog.AnnexOwner(row.Key.PK); inAnnex {
		owner, err := w.observer.Describe(w.inTurn, ref)
		return err == nil && owner.Annex == row.Key.PK && strings.Contains(row.Key.SK, "subscription/")
	}
	return row.Key.PK == "retention" || strings.HasPrefix(row.Key.PK, "patterns:") && w.belongs(table.Row{Key: table.Key{PK: row.Item[table.AttrOwner].Text(), SK: row.Key.SK}})
}
