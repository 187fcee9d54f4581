package queue_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/memory"
	"github.com/sluice/sluice/shared/table/tabletest"
	"github.com/sluice/sluice/shared/wire"
)

// The model is a list of messages, with the rules of docs/delivery.md and no storage.

const (
	modelMaxDeliveries = 4
	modelMaxCancels    = 3
	modelMaxBacklog    = 40
	modelDedup         = 120 * time.Second
	modelExpiry        = 2000 * time.Second
)

type modelMessage struct {
	wire.Outgoing
	id                  string
	number, priority    int
	publishedAt, due    time.Time
	deliveries, cancels int
	// fresh messages have never been leased or delayed.
	fresh bool
	// receipt is set from a lease until its next outcome or takeover.
	receipt, consumer string
}

type model struct {
	subject
	random   *rand.Rand
	engines  []subject
	ordered  bool
	pending  []*modelMessage
	dead     []*modelMessage
	acked    []string
	stale    []string
	dedupIDs map[string]time.Time
	counter  int
	figures  wire.Status
}

func TestFeaturesTogetherMatchAModel(t *testing.T) {
	t.Parallel()
	for _, ordered := range []bool{false, true} {
		t.Run(fmt.Sprint("ordered ", ordered), func(t *testing.T) {
			for seed := range uint64(12) {
				t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { runModel(t, memory.New(), seed, ordered, 300) })
			}
			tabletest.Each(t, func(t *testing.T, tbl table.Table) { runModel(t, tbl, 99, ordered, 80) })
		})
	}
}

func runModel(t *testing.T, tbl table.Table, seed uint64, ordered bool, steps int) {
	q := newWorld(t, tbl).instance(tbl).queue("q", fmt.Sprintf(
		`{"ordered": %t, "leaseSeconds": 30, "maxDeliveries": %d, "maxCancels": %d, "maxBacklog": %d, "dedupSeconds": %.0f, "expireSeconds": %.0f, "replaySeconds": 9999999}`,
		ordered, modelMaxDeliveries, modelMaxCancels, modelMaxBacklog, modelDedup.Seconds(), modelExpiry.Seconds()))
	m := &model{subject: q, random: rand.New(rand.NewPCG(seed, 0)), engines: []subject{q, q.cold(), q.cold()}, ordered: ordered, dedupIDs: map[string]time.Time{}}
	actions := slices.Concat(
		slices.Repeat([]func(){m.stepPublish, m.stepLease, m.stepAck}, 8),
		[]func(){m.stepWait, m.stepWait, m.stepDelete, m.stepRedrive, m.stepStaleAck, m.stepInspect, m.stepPurge},
	)
	for range steps {
		m.subject = m.engines[m.random.IntN(len(m.engines))]
		actions[m.random.IntN(len(actions))]()
		m.checkStatus()
		// Another engine may take this long to see a hold in the index.
		m.wait(1)
		m.sweep()
	}
	m.stepInspect()
}

func (m *model) now() time.Time { return m.clock.Now() }

func (m *model) chance(percent int) bool { return m.random.IntN(100) < percent }

func (m *model) inFlight(x *modelMessage) bool { return x.receipt != "" && x.due.After(m.now()) }

func (m *model) remove(x *modelMessage) {
	m.revoke(x)
	m.pending = slices.DeleteFunc(m.pending, func(other *modelMessage) bool { return other == x })
}

func (m *model) revoke(x *modelMessage) {
	if x.receipt != "" {
		m.stale, x.receipt = append(m.stale, x.receipt), ""
	}
}

func (m *model) kill(x *modelMessage) {
	m.remove(x)
	m.dead = append(m.dead, x)
}

func (m *model) follows(x *modelMessage) bool {
	return m.ordered && m.pending[slices.IndexFunc(m.pending, func(other *modelMessage) bool { return other.Key == x.Key })] != x
}

// refundFollowers ends the lapsed lease of a key.
func (m *model) refundFollowers(key string) {
	for _, x := range m.pending {
		if m.ordered && x.Key == key && x.receipt != "" && !m.inFlight(x) {
			if m.follows(x) {
				x.deliveries--
			}
			m.revoke(x)
		}
	}
}

func (m *model) doomed(x *modelMessage) bool {
	deliveries := x.deliveries
	if x.receipt != "" && m.follows(x) {
		deliveries--
	}
	return !m.inFlight(x) && (deliveries >= modelMaxDeliveries || m.now().Sub(x.publishedAt) >= modelExpiry)
}

// sweep runs retention whenever something is past a limit, since a lease may or may not come across it.
func (m *model) sweep() {
	if !slices.ContainsFunc(m.pending, m.doomed) && !m.chance(10) {
		return
	}
	// Expiry is up to a second late, so stop at a time when nothing is in that second.
	for slices.ContainsFunc(m.pending, func(x *modelMessage) bool { return m.now().Sub(x.publishedAt) == modelExpiry }) {
		m.wait(1)
	}
	m.maintain()
	doomed := slices.DeleteFunc(slices.Clone(m.pending), func(x *modelMessage) bool { return !m.doomed(x) })
	for _, x := range doomed {
		m.refundFollowers(x.Key)
	}
	for _, x := range doomed {
		m.kill(x)
	}
}

func (m *model) stepWait() { m.wait([]int{3, 31, 400}[m.random.IntN(3)]) }

func (m *model) barrierAt() int {
	return slices.IndexFunc(m.pending, func(x *modelMessage) bool { return x.Barrier })
}

func (m *model) outsidePlainLane(x *modelMessage) bool {
	return x.priority > 0 || x.DelaySeconds != nil
}

func (m *model) stepPublish() {
	var batch []*modelMessage
	var outgoing []wire.Outgoing
	plain := m.ordered || m.barrierAt() >= 0 || m.chance(70)
	barrierFits := plain && !m.ordered && !slices.ContainsFunc(m.pending, m.outsidePlainLane)
	for range []int{1, 1, 2, 5, 12}[m.random.IntN(5)] {
		m.counter++
		x := &modelMessage{number: m.counter, publishedAt: m.now(), fresh: !m.ordered}
		x.Body, x.Key = wire.JSON(fmt.Sprint(m.counter)), fmt.Sprint(m.random.IntN(3))
		if x.Barrier = barrierFits && m.chance(3); !x.Barrier && m.chance(10) {
			x.DedupID = fmt.Sprint(m.random.IntN(5))
		}
		if !plain && m.chance(50) {
			x.priority = 1 + m.random.IntN(2)
			x.Priority = new(x.priority)
		}
		if !plain && m.chance(30) {
			x.DelaySeconds, x.fresh = new(1+m.random.IntN(60)), false
			x.due = m.now().Add(time.Duration(*x.DelaySeconds) * time.Second)
		}
		batch, outgoing = append(batch, x), append(outgoing, x.Outgoing)
	}
	key := fmt.Sprint(m.counter)
	ids := m.publishAs(key, outgoing...)
	if m.chance(20) {
		require.Equal(m.t, ids, m.cold().publishAs(key, outgoing...))
	}
	for i, x := range batch {
		if x.DedupID != "" && m.now().Sub(m.dedupIDs[x.DedupID]) < modelDedup {
			continue
		}
		m.dedupIDs[x.DedupID], x.id, m.pending = m.now(), ids[i], append(m.pending, x)
		m.figures.Published++
	}
}

// deliverable lists what a lease may take, by priority, with first deliveries last and in order.
func (m *model) deliverable(matches func(*modelMessage) bool) (ready []*modelMessage) {
	blocked, fence := map[string]bool{}, m.barrierAt()
	for _, x := range m.pending {
		blocked[x.Key] = blocked[x.Key] || m.ordered && m.inFlight(x)
	}
	for i, x := range m.pending {
		due := !x.due.After(m.now())
		blocked[x.Key] = blocked[x.Key] || m.ordered && !due
		// A redriven message with a priority is not held back.
		fenced := x.fresh && x.priority == 0 && fence >= 0 && (i > fence || i == fence && slices.ContainsFunc(m.pending[:i], func(x *modelMessage) bool { return !m.outsidePlainLane(x) }))
		if due && !blocked[x.Key] && !fenced && matches(x) {
			ready = append(ready, x)
		}
	}
	slices.SortStableFunc(ready, func(a, b *modelMessage) int { return cmp.Compare(rank(a), rank(b)) })
	return ready
}

func rank(x *modelMessage) int {
	if x.fresh {
		return 1 - 2*x.priority
	}
	return -2 * x.priority
}

func (m *model) stepLease() {
	request := wire.LeaseRequest{Max: []int{1, 1, 3, 10, 50}[m.random.IntN(5)], Consumer: fmt.Sprint(m.random.IntN(2))}
	matches := func(*modelMessage) bool { return true }
	if divisor := 2 + m.random.IntN(2); !m.ordered && m.chance(25) {
		request.Filter, matches = fmt.Sprintf("body %% %d == 0", divisor), func(x *modelMessage) bool { return x.number%divisor == 0 }
	}
	room := modelMaxBacklog
	for _, x := range m.pending {
		if m.inFlight(x) && x.consumer == request.Consumer {
			room--
		}
	}
	ready, leased := m.deliverable(matches), m.leaseWith(request)
	if want := min(len(ready), request.Max, room); m.ordered {
		// A lease takes from one page of a key, so it may get fewer.
		require.Equal(m.t, want > 0, len(leased) > 0)
		require.LessOrEqual(m.t, len(leased), want)
	} else {
		require.Len(m.t, leased, want)
	}
	for _, got := range leased {
		at := slices.IndexFunc(ready, func(x *modelMessage) bool { return string(x.Body) == string(got.Body) })
		require.GreaterOrEqual(m.t, at, 0, "%s is not deliverable", got.Body)
		x := ready[at]
		require.Equal(m.t, rank(ready[0]), rank(x))
		require.False(m.t, x.fresh && at > 0 || m.ordered && slices.ContainsFunc(ready[:at], func(o *modelMessage) bool { return o.Key == x.Key }), "%s is out of order", got.Body)
		m.refundFollowers(x.Key)
		m.revoke(x)
		x.id, x.fresh, x.receipt, x.consumer, x.due = cmp.Or(x.id, got.ID), false, got.Receipt, request.Consumer, m.now().Add(30*time.Second)
		x.deliveries++
		require.Equal(m.t, []any{x.id, x.deliveries, x.priority}, []any{got.ID, got.Deliveries, got.Priority})
		ready = slices.Delete(ready, at, at+1)
	}
}

func (m *model) stepAck() {
	request := wire.AckRequest{Outcome: []wire.Outcome{"done", "done", "done", "done", "cancel", "cancel", "release", "extend", "expire"}[m.random.IntN(9)]}
	if request.Outcome != wire.OutcomeDone && request.Outcome != wire.OutcomeExpire {
		request.Seconds = new(m.random.IntN(40))
	}
	var chosen []*modelMessage
	followers, share := map[*modelMessage]bool{}, []int{20, 100}[m.random.IntN(2)]
	for _, x := range m.pending {
		// Reviving a lapsed lease would take a consumer past its backlog.
		if x.receipt != "" && m.chance(share) && (m.inFlight(x) || request.Outcome != wire.OutcomeExtend && !m.ordered) {
			chosen, request.Receipts, followers[x] = append(chosen, x), append(request.Receipts, x.receipt), m.follows(x)
		}
	}
	if len(chosen) == 0 {
		return
	}
	result, err := m.engine.Ack(m.ctx, m.ref, request)
	require.NoError(m.t, err)
	require.Equal(m.t, slices.Repeat([]wire.Verdict{wire.OK}, len(chosen)), result.Results)
	for _, x := range chosen {
		if request.Seconds != nil {
			x.due = m.now().Add(time.Duration(*request.Seconds) * time.Second)
		}
		switch {
		case request.Outcome == wire.OutcomeExtend:
		case request.Outcome == wire.OutcomeDone:
			m.remove(x)
			m.acked = append(m.acked, string(x.Body))
			m.figures.Consumed++
		case request.Outcome == wire.OutcomeExpire:
			m.kill(x)
		case request.Outcome == wire.OutcomeRelease || followers[x]:
			m.revoke(x)
			x.deliveries--
		default:
			m.revoke(x)
			if x.cancels++; x.cancels >= modelMaxCancels || x.deliveries >= modelMaxDeliveries {
				m.kill(x)
			}
		}
	}
}

func (m *model) stepStaleAck() {
	if len(m.stale) > 0 {
		result, err := m.engine.Ack(m.ctx, m.ref, wire.AckRequest{Receipts: m.stale[max(len(m.stale)-20, 0):]})
		require.NoError(m.t, err)
		require.NotContains(m.t, result.Results, wire.OK)
	}
}

func (m *model) stepDelete() {
	if len(m.pending) == 0 {
		return
	}
	if x := m.pending[m.random.IntN(len(m.pending))]; x.id != "" && (!m.ordered || !slices.ContainsFunc(m.pending, func(o *modelMessage) bool { return o.receipt != "" })) {
		require.NoError(m.t, m.engine.DeleteMessage(m.ctx, m.ref, x.id))
		m.remove(x)
	}
}

func (m *model) stepRedrive() {
	if len(m.dead) == 0 {
		return
	}
	old := m.dead[m.random.IntN(len(m.dead))]
	if old.priority > 0 && m.barrierAt() >= 0 {
		return
	}
	moved, _ := m.subject.dead().redrive(wire.RedriveRequest{Filter: fmt.Sprint("body == ", old.number)})
	require.Equal(m.t, 1, moved)
	m.dead = slices.DeleteFunc(m.dead, func(x *modelMessage) bool { return x == old })
	m.pending = append(m.pending, &modelMessage{
		Outgoing: wire.Outgoing{Body: old.Body, Key: old.Key}, number: old.number, priority: old.priority, publishedAt: m.now(), fresh: !m.ordered,
	})
	m.figures.Published++
}

func (m *model) stepPurge() {
	if m.chance(30) {
		require.EqualValues(m.t, len(m.pending), m.purge(""))
		for m.acked = nil; len(m.pending) > 0; {
			m.remove(m.pending[0])
		}
	}
}

func modelBodies(messages []*modelMessage) (all []string) {
	for _, x := range messages {
		all = append(all, string(x.Body))
	}
	return all
}

func (m *model) stepInspect() {
	require.ElementsMatch(m.t, modelBodies(m.pending), bodies(m.browse(wire.BrowseRequest{Paging: wire.Paging{Limit: 17}})))
	require.ElementsMatch(m.t, modelBodies(m.dead), bodies(m.subject.dead().browse(wire.BrowseRequest{})))
	require.ElementsMatch(m.t, m.acked, m.replay(wire.ReplayRequest{}))
	view, err := m.engine.View(m.ctx, m.ref, wire.ViewRequest{View: wire.View{GroupBy: []string{"key"}}})
	require.NoError(m.t, err)
	for _, group := range view.Groups {
		require.Len(m.t, slices.DeleteFunc(slices.Clone(m.pending), func(x *modelMessage) bool { return `"`+x.Key+`"` != string(group.Key[0]) }), int(group.Count))
	}
}

func (m *model) checkStatus() {
	want := wire.Status{Exact: true, Published: m.figures.Published, Consumed: m.figures.Consumed, Dead: int64(len(m.dead))}
	for _, x := range m.pending {
		switch {
		case m.inFlight(x):
			want.InFlight++
		case x.due.After(m.now()):
			want.Delayed++
		default:
			want.Waiting++
		}
	}
	got := m.status()
	require.Equal(m.t, want, wire.Status{
		Exact: got.Exact, Published: got.Published, Consumed: got.Consumed, Dead: got.Dead, Waiting: got.Waiting, InFlight: got.InFlight, Delayed: got.Delayed,
	})
}
