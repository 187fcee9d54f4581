package simulation

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/queue"
	"github.com/sluice/sluice/shared/wire"
)

// publication is a publish through all its attempts.
type publication struct {
	wire.PublishRequest
	to       catalog.Ref
	key      string
	messages []*message
	attempts []*request
	// repeat says that it is a second publish of messages with a dedupId.
	repeat bool
	ids    []string
}

func (w *world) inWindow(p *publication) bool {
	return w.now+w.skew+time.Second < p.messages[0].begin+dedupWindow
}

func (w *world) publishSome() {
	var earlier *publication
	if len(w.answered) > 0 && w.chance(0.15) {
		i := max(w.random.IntN(len(w.answered)), w.random.IntN(len(w.answered)))
		earlier = w.answered[i]
		w.answered = slices.Delete(w.answered, i, i+1)
	}
	if earlier != nil && w.inWindow(earlier) {
		w.persist(w.again(earlier))
		return
	}
	p := w.compose()
	if earlier != nil && earlier.key != "" && earlier.attempts[len(earlier.attempts)-1].begin+dedupWindow+w.skew+time.Second < w.now {
		p.key = earlier.key
	}
	if p.key != "" && w.chance(0.15) {
		// A client that gave up waiting retries while the first attempt still runs.
		w.spawn(func() {
			w.sleep(w.upTo(5 * w.weather.latency))
			w.persist(p)
		})
	}
	if w.persist(p); p.ids != nil && (p.key != "" || p.messages[0].DedupID != "") {
		w.answered = append(w.answered, p)
	}
}

// again is a needless retry or, with a dedupId, another publish of the first message.
func (w *world) again(p *publication) *publication {
	if p.messages[0].DedupID == "" || p.key != "" && w.chance(0.5) {
		return p
	}
	return &publication{
		PublishRequest: wire.PublishRequest{Messages: p.Messages[:1], Spread: p.Spread},
		to:             p.to, messages: p.messages[:1], ids: p.ids[:1], repeat: true,
	}
}

func (w *world) compose() *publication {
	f := oneOf(w, w.families...)
	p := &publication{to: f.base}
	if w.chance(0.85) {
		p.key = fmt.Sprint("k", len(w.messages))
	}
	toTopic := len(w.subscribers) > 0 && w.chance(0.5)
	if p.Spread = f.settings.Children > 1 && (f.settings.Ordered || w.chance(0.8)); toTopic {
		p.to, p.Spread = newsTopic, false
	}
	batch, begin := len(w.messages), w.stamp()
	for range oneOf(w, w.batches...) {
		group := w.random.IntN(groups)
		m := &message{number: len(w.messages), batch: batch, span: span{begin, forever}, toTopic: toTopic}
		m.Outgoing = w.outgoing(f, m.number, group, toTopic)
		receivers := []*family{f}
		if toTopic {
			receivers = w.subscribers[:len(w.subscribers)-min(group, len(w.subscribers)-1, 1)]
		}
		for _, receiver := range receivers {
			m.parcels = append(m.parcels, &parcel{message: m, family: receiver})
			receiver.parcels = append(receiver.parcels, m.parcelOf(receiver))
		}
		w.messages, w.byBody[string(m.Body)] = append(w.messages, m), m
		p.messages, p.Messages = append(p.messages, m), append(p.Messages, m.Outgoing)
	}
	return p
}

func (w *world) outgoing(f *family, number, group int, toTopic bool) wire.Outgoing {
	out := wire.Outgoing{Body: fmt.Appendf(nil, `{"n": %d, "group":%d%s}`, number, group, w.padding())}
	if f.settings.Ordered || toTopic || w.chance(0.1) {
		out.Key = fmt.Sprint("key", w.random.IntN(w.keys))
	}
	if f.priorities && w.chance(0.3) {
		out.Priority = new(w.random.IntN(3))
	}
	if f.delays && w.chance(0.3) {
		out.DelaySeconds = new(w.random.IntN(25))
	}
	if out.Barrier = f.barriers && !toTopic && w.chance(0.04); f.dedups && !out.Barrier && w.chance(0.3) {
		out.DedupID = fmt.Sprint("d", number)
	}
	return out
}

// padding now and then makes a body too large for one item, even compressed.
func (w *world) padding() []byte {
	if w.heavyBodies == 0 || !w.chance(0.01) {
		return nil
	}
	w.heavyBodies--
	text := []byte(`,"padding":"`)
	for range 450_000 {
		text = append(text, byte('#'+w.random.IntN('\\'-'#')))
	}
	return append(text, '"')
}

// persist sends a publish until it is answered, for as long as that is safe. A few clients give up early.
func (w *world) persist(p *publication) {
	for w.inWindow(p) && !w.attempt(p) && p.key != "" && w.chance(0.95) {
		w.sleep(w.skewedUpTo(5 * time.Second))
	}
}

// attempt reports whether it got a final answer.
func (w *world) attempt(p *publication) bool {
	r := w.newRequest()
	p.attempts = append(p.attempts, r)
	for _, m := range p.messages {
		m.lastAttempt, m.refused = forever, false
	}
	var result wire.PublishResult
	what := fmt.Sprintf("publish m%d+%d to %s as %q", p.messages[0].number, len(p.messages), p.to.Name, p.key)
	ok := w.send(r, what, func(e *queue.Engine) (err error) {
		result, err = e.Publish(w.ctx, p.to, p.PublishRequest, p.key)
		return err
	}, problem.QueueFull, problem.QueueNotFound)
	var last moment
	for _, attempt := range p.attempts {
		last = max(last, attempt.reach().end)
	}
	for _, m := range p.messages {
		m.lastAttempt = last
	}
	if ok {
		w.published(p, r, result.IDs)
		return true
	}
	if !errors.Is(r.err, problem.QueueFull) {
		return errors.Is(r.err, problem.QueueNotFound)
	}
	// A refusal speaks for the earlier attempts too, unless one was still on its way.
	alone := !slices.ContainsFunc(p.attempts, func(other *request) bool { return other != r && other.reach().end > r.begin })
	for _, m := range p.messages {
		m.refused = alone && !p.repeat && w.inWindow(p)
	}
	return true
}

func (w *world) published(p *publication, r *request, ids []string) {
	w.tracef("r%d published %v", r.number, ids)
	if p.ids == nil {
		p.ids = ids
	}
	for i, m := range p.messages {
		if m.end == forever && p.to.Kind == wire.Queue {
			m.id = ids[i]
		}
		m.answers = append(m.answers, r.end)
		if m.end = min(m.end, r.end); ids[i] != p.ids[i] && !m.parcels[0].mayRepeat() {
			w.violate(ruleOnce, "m%d was answered as %s and as %s", m.number, p.ids[i], ids[i])
		}
	}
}
