package simulation

import (
	"fmt"
	"time"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/queue"
	"github.com/sluice/sluice/shared/wire"
)

// inspect reads under faults. A replay may show only what some consumer tried to finish.
func (w *world) inspect() {
	f := oneOf(w, w.families...)
	var replayed wire.ReplayResult
	w.send(w.newRequest(), "inspect "+f.base.Name, func(e *queue.Engine) (err error) {
		if _, err = e.Status(w.ctx, f.base, true); err == nil && f.settings.ReplaySeconds > 0 {
			replayed, err = e.Replay(w.ctx, f.base, wire.ReplayRequest{}, "")
		}
		return err
	}, problem.QueueNotFound)
	w.checkReplayed(f, replayed.Messages)
}

func (w *world) checkReplayed(f *family, messages []wire.Message) {
	for _, m := range messages {
		if p := w.identify(f, m); p != nil && f.settings.Delivery == wire.AtLeastOnce && !p.mayBeConsumed(span{0, w.stamp()}) {
			w.violate(ruleCounts, "m%d was replayed, and nobody acked it", p.number)
		}
	}
}

// replayInto requires that a replay copies as many as it says, and that a repeat after its answer copies none.
func (w *world) replayInto() {
	w.operate(func(f *family) {
		if f.settings.ReplaySeconds == 0 {
			return
		}
		began, attempts := w.stamp(), 0
		var result wire.ReplayResult
		replay := func() (answered int, copies []wire.Message) {
			w.sleepUntil(w.insist("replay "+f.base.Name, func(e *queue.Engine) (err error) {
				attempts++
				result, err = e.Replay(w.ctx, f.base, wire.ReplayRequest{Into: f.replayed().Name, Filter: inGroup(2)}, fmt.Sprint(began))
				return err
			}))
			return result.Replayed, w.browse(f.replayed())
		}
		answered, copies := replay()
		if w.checkReplayed(f, copies); len(copies) < answered || len(copies) > answered && attempts == 1 {
			w.violate(ruleKept, "a replay of %s answered %d, and copied %d", f.base.Name, answered, len(copies))
		}
		again, after := replay()
		if inWindow := w.now+w.skew+time.Second < began+dedupWindow; inWindow && (again != answered || len(after) != len(copies)) {
			w.violate(ruleOnce, "a repeated replay of %s answered %d for %d, and left %d copies for %d", f.base.Name, again, answered, len(after), len(copies))
		}
		w.sleepUntil(w.insist("purge "+f.replayed().Name, func(e *queue.Engine) error {
			_, err := e.Purge(w.ctx, f.replayed(), false, "")
			return err
		}, problem.Overloaded))
	})
}
