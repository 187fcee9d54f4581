package simulation

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/queue"
	"github.com/sluice/sluice/shared/wire"
)

// insist sends a request until it succeeds, and returns when the last of its writes lands.
func (w *world) insist(what string, call func(*queue.Engine) error, expected ...problem.Code) (last moment) {
	for len(w.violations) == 0 {
		r := w.newRequest()
		succeeded := w.send(r, what, call, expected...)
		if last = max(last, r.reach().end); succeeded {
			break
		}
		w.sleep(w.upTo(time.Second))
	}
	return last
}

func (w *world) configure(ref catalog.Ref, patch string) {
	w.insist("configure "+ref.Name+" "+patch, func(e *queue.Engine) error {
		_, _, err := e.Configure(w.ctx, ref, wire.Patch(patch), true)
		return err
	})
}

func (w *world) subscribe(topic, to catalog.Ref, filter string) {
	// A write that landed late would undo the next change.
	w.sleepUntil(w.insist("subscribe "+to.Name, func(e *queue.Engine) error {
		_, err := e.Subscribe(w.ctx, topic, to, fmt.Appendf(nil, `{"filter":%q}`, filter), true)
		return err
	}))
}

// subscription is how a family gets what is published to newsTopic, if it does.
func (w *world) subscription(f *family) (topic catalog.Ref, filter string, subscribed bool) {
	if i := slices.Index(w.subscribers, f); i <= 0 {
		return newsTopic, "", i == 0
	}
	return catalog.Topic(newsTopic.Project, "n*"), inGroup(0), true
}

func (w *world) create(f *family) {
	settings, _ := wire.Marshal(f.settings)
	w.configure(f.base, string(settings))
	if topic, filter, subscribed := w.subscription(f); subscribed {
		w.subscribe(topic, f.base, filter)
	}
}

// operate gives a family to one operator at a time.
func (w *world) operate(work func(*family)) {
	if f := oneOf(w, w.families...); !f.editing {
		f.editing = true
		work(f)
		f.editing = false
	}
}

func (w *world) edit() {
	w.operate(func(f *family) {
		patch := fmt.Sprintf(`{"encrypted":%t}`, w.chance(0.5))
		if f.resizes {
			patch, f.movedSince = fmt.Sprintf(`{"children":%d}`, oneOf(w, 1, 2, mostChildren)), cmp.Or(f.movedSince, w.now)
		} else if f.priorities {
			patch = oneOf(w, `{"priority":"body.group"}`, `{"priority":null}`)
		}
		w.configure(f.base, patch)
	})
}

func (w *world) resubscribe() {
	w.operate(func(f *family) {
		topic, filter, subscribed := w.subscription(f)
		if !subscribed {
			return
		}
		away := &absence{span: span{w.stamp(), forever}}
		f.absences = append(f.absences, away)
		last := w.insist("unsubscribe "+f.base.Name, func(e *queue.Engine) error {
			if err := e.Unsubscribe(w.ctx, topic, f.base); !errors.Is(err, problem.NotFound) {
				return err
			}
			return nil
		})
		left := w.stamp()
		w.sleepUntil(last + w.upTo(5*w.pace))
		away.certain = span{left, w.stamp()}
		w.subscribe(topic, f.base, filter)
		away.end = w.stamp()
	})
}

func (w *world) recreate() {
	w.operate(func(f *family) {
		// A queue misses what its topic gets while it is gone, so a subscriber's deletion counts as forced.
		d := &deletion{forced: slices.Contains(w.subscribers, f) || w.chance(0.3)}
		if d.forced && !w.chance(0.3) {
			return
		}
		f.deleting = true
		defer func() { f.deleting = false }()
		w.audit()
		r := w.newRequest()
		d.span, f.deletions = r.span, append(f.deletions, d)
		w.send(r, fmt.Sprint("delete ", f.base.Name, " ", d.forced), func(e *queue.Engine) error { return e.Delete(w.ctx, f.base, d.forced) }, problem.NotEmpty)
		w.sleepUntil(r.reach().end + oneOf(w, 0, w.upTo(w.pace)))
		w.create(f)
		d.end = w.stamp()
		w.audit()
	})
}

func (w *world) purge() {
	if !w.chance(0.4) {
		return
	}
	f := oneOf(w, w.families...)
	ref := oneOf(w, f.base, f.base, oneOf(w, f.queues...))
	children := ref == f.base && f.settings.Children > 1 && w.chance(0.5)
	w.audit()
	p := &purge{span: span{w.stamp(), forever}, queue: ref}
	f.purges = append(f.purges, p)
	var last moment
	attempt := func() error {
		r := w.newRequest()
		w.send(r, fmt.Sprint("purge ", ref.Name, " ", children), func(e *queue.Engine) error {
			_, err := e.Purge(w.ctx, ref, children, fmt.Sprint(p.begin))
			return err
		}, problem.QueueNotFound)
		last = max(last, r.reach().end)
		return r.err
	}
	inWindow := func() bool { return w.now+w.skew+time.Second < p.begin+dedupWindow }
	err := attempt()
	for err != nil && !errors.Is(err, problem.QueueNotFound) && inWindow() {
		err = attempt()
	}
	if p.answered, p.end = err == nil, last; !p.answered {
		return
	}
	p.end = w.stamp()
	w.audit()
	// A needless retry must take nothing more, unless it finds another queue by that name.
	if w.sleep(w.upTo(10 * w.pace)); inWindow() && !children && !f.resizes {
		answeredAt := p.end
		if _ = attempt(); f.deletedDuring(span{p.begin, last}) {
			f.purges = append(f.purges, &purge{span: span{answeredAt, last}})
		}
	}
}

func (w *world) redrive() {
	f := oneOf(w, w.families...)
	f.movedSince = cmp.Or(f.movedSince, w.now)
	asked := wire.RedriveRequest{Filter: oneOf(w, "", inGroup(1))}
	w.send(w.newRequest(), "redrive "+f.base.Name, func(e *queue.Engine) error {
		_, err := e.Redrive(w.ctx, f.base.DeadLetters(), asked, nil)
		return err
	}, problem.QueueNotFound)
}

func (w *world) deleteMessage() {
	f := oneOf(w, w.families...)
	if len(f.parcels) == 0 {
		return
	}
	p := f.parcels[max(len(f.parcels)-1-w.random.IntN(20), 0)]
	if p.id == "" {
		return
	}
	r := w.newRequest()
	p.removals = append(p.removals, r)
	w.send(r, fmt.Sprint("remove m", p.number), func(e *queue.Engine) error { return e.DeleteMessage(w.ctx, f.base, p.id) },
		problem.QueueNotFound, problem.MessageNotFound)
}
