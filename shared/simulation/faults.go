package simulation

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	"github.com/sluice/sluice/shared/table"
)

var (
	errCrashed  = errors.New("the instance crashed")
	errTimedOut = errors.New("no reply came from the table")
)

type fault string

const (
	none fault = ""
	// crashBefore and crashAfter end the request at a call, which only the latter makes.
	crashBefore fault = "crash before"
	crashAfter  fault = "crash after"
	// throttled also stands for a replication conflict, which the table reports alike.
	throttled fault = "throttled"
	lostReply fault = "lost reply"
	// lateWrite fails, and lands afterwards.
	lateWrite fault = "late write"
	// sentTwice is the SDK's retry after a lost reply.
	sentTwice fault = "sent twice"
	// echoed is the SDK's retry overtaking the first attempt, which lands afterwards.
	echoed fault = "echoed"
	frozen fault = "frozen"
)

var allFaults = []fault{crashBefore, crashAfter, throttled, lostReply, lateWrite, sentTwice, echoed, frozen}

// longestResend is how far apart two sendings of one write can land.
const longestResend = 10 * time.Second

// faultyTable is the table as instances reach it. Every call lets other tasks run first.
type faultyTable struct{ *world }

func (t faultyTable) latency() { t.sleep(t.upTo(t.weather.latency)) }

// approach takes a call as far as the table, and picks what goes wrong with it.
// A write is named by its verb and the first letter of its key, a read by nothing.
func (t faultyTable) approach(write string) (fault, error) {
	r := t.current.request
	if r.crashed {
		return none, errCrashed
	}
	t.stats.Calls++
	t.latency()
	if wait := t.current.lingersUntil - t.now; wait > 0 && write != "" && t.chance(0.4) {
		t.stats.Faults++
		r.frozen = true
		t.sleep(wait)
	}
	f := frozen
	if t.chance(t.weather.faultRate) {
		f = oneOf(t.world, t.weather.faults...)
	} else if t.weather.faultRate == 0 || !t.chance(t.weather.aims[write]) {
		return none, nil
	}
	if write == "" && f != crashBefore && f != throttled && f != frozen {
		return none, nil
	}
	t.stats.Faults++
	t.tracef("r%d fault: %s", r.number, f)
	switch f {
	case frozen:
		r.frozen = true
		t.sleep(t.stall())
	case crashBefore:
		r.failed, r.crashed = true, true
		return f, errCrashed
	case throttled:
		r.failed = true
		return f, table.ErrThrottled
	}
	return f, nil
}

// write sends a write, and returns the item that an update found.
func (t faultyTable) write(verb string, key table.Key, actions []table.Action, send func() (table.Item, error)) (table.Item, error) {
	f, err := t.approach(verb + " " + key.PK[:1])
	if err != nil {
		return nil, err
	}
	r := t.current.request
	land := func() (table.Item, error) {
		old, err := send()
		if t.trace != nil {
			t.tracef("r%d   %s %s %s%s: %v", r.number, key.PK, key.SK, verb, describe(actions), err)
		}
		t.landed(r, key, err)
		return old, err
	}
	landLater := func(delay time.Duration) {
		r.lastWrite = max(r.lastWrite, t.now+delay+time.Millisecond)
		t.after(delay, func() { _, _ = land() })
	}
	switch f {
	case lateWrite:
		r.failed = true
		landLater(t.stall())
		return nil, errTimedOut
	case lostReply, crashAfter:
		r.failed, r.crashed = true, f == crashAfter
		_, _ = land()
		return nil, errTimedOut
	case sentTwice:
		r.resent = true
		_, _ = land()
		t.sleep(t.skewedUpTo(longestResend))
	case echoed:
		landLater(t.skewedUpTo(longestResend))
	}
	return land()
}

// landed records a write that reached the table, and starts it on its way to the replica.
func (w *world) landed(r *request, key table.Key, err error) {
	w.stats.Digest = crc32.Update(w.stats.Digest, crc32.IEEETable, []byte(key.PK))
	if err != nil {
		if _, refused := table.Refused(err); !refused {
			w.violate(ruleErrors, "the table would refuse a write to %s: %v", key.PK, err)
		}
		return
	}
	pageName, isPage := strings.CutPrefix(key.PK, "p:")
	if isPage && r.leasing && r.failed {
		w.givenBack[pageName] = true
	}
	if !isPage && w.replica == w.table {
		return
	}
	item, _ := w.table.Get(w.ctx, key, table.Strong)
	if isPage && len(item) > mostPageAttributes {
		w.violate(ruleBounded, "page %s has grown to %d attributes", pageName, len(item))
	}
	if w.replica != w.table {
		w.replicate(key, item)
	}
}

// replicate keeps the writes to one item in order, and no others.
func (w *world) replicate(key table.Key, item table.Item) {
	w.replicated[key] = max(w.replicated[key]+1, w.now+w.skewedUpTo(w.weather.lag))
	w.after(w.replicated[key]-w.now, func() {
		if item == nil {
			_ = w.replica.Delete(w.ctx, key)
		} else {
			_ = w.replica.Put(w.ctx, key, item)
		}
	})
}

func (t faultyTable) Put(ctx context.Context, key table.Key, item table.Item, conditions ...table.Condition) error {
	_, err := t.write("put", key, nil, func() (table.Item, error) { return nil, t.table.Put(ctx, key, item, conditions...) })
	return err
}

func (t faultyTable) Update(ctx context.Context, key table.Key, update table.Update) (table.Item, error) {
	return t.write("update", key, update.Actions, func() (table.Item, error) { return t.table.Update(ctx, key, update) })
}

func describe(actions []table.Action) (text string) {
	for _, action := range actions {
		text += fmt.Sprintf(" %c%s", " =~+-"[action.Verb], action.Name)
		if value := action.Value; value.Kind() == table.KindString {
			text += ":" + value.Text()
		} else if value.Kind() == table.KindInt {
			text += fmt.Sprint(":", value.Int())
		}
	}
	return text
}

func (t faultyTable) Delete(ctx context.Context, key table.Key, conditions ...table.Condition) error {
	_, err := t.write("delete", key, nil, func() (table.Item, error) { return nil, t.table.Delete(ctx, key, conditions...) })
	return err
}

func (t faultyTable) source(consistency table.Consistency) table.Table {
	if consistency == table.Strong {
		return t.table
	}
	return t.replica
}

func (t faultyTable) Get(ctx context.Context, key table.Key, consistency table.Consistency) (table.Item, error) {
	if _, err := t.approach(""); err != nil {
		return nil, err
	}
	return t.source(consistency).Get(ctx, key, consistency)
}

// BatchGet reads in any order and not at one moment, as when keys come back unprocessed.
func (t faultyTable) BatchGet(ctx context.Context, keys []table.Key, consistency table.Consistency) ([]table.Item, error) {
	_, err := t.approach("")
	items := make([]table.Item, len(keys))
	for _, i := range t.random.Perm(len(keys)) {
		if err != nil {
			return nil, err
		}
		if items[i], err = t.source(consistency).Get(ctx, keys[i], consistency); t.chance(t.weather.shortRate) {
			t.latency()
		}
	}
	return items, err
}

// shortened reads a page that may be cut short or, after the first, be empty.
func shortened[Reply any](t faultyTable, span table.Span, empty Reply, read func(table.Span) (Reply, error)) (Reply, error) {
	if _, err := t.approach(""); err != nil {
		var nothing Reply
		return nothing, err
	}
	if t.chance(t.weather.shortRate) {
		if !span.After.IsZero() && t.chance(0.3) {
			return empty, nil
		}
		if limit := 1 + t.random.IntN(3); span.Limit == 0 || limit < span.Limit {
			span.Limit = limit
		}
	}
	return read(span)
}

func (t faultyTable) Query(ctx context.Context, span table.Span) (table.Rows, error) {
	return shortened(t, span, table.Rows{Next: span.After}, func(span table.Span) (table.Rows, error) { return t.table.Query(ctx, span) })
}

func (t faultyTable) QueryIndex(ctx context.Context, span table.Span) (table.Entries, error) {
	return shortened(t, span, table.Entries{Next: span.After}, func(span table.Span) (table.Entries, error) { return t.replica.QueryIndex(ctx, span) })
}

func (t faultyTable) Scan(ctx context.Context, cursor table.Cursor, limit int) (table.Rows, error) {
	return shortened(t, table.Span{After: cursor, Limit: limit}, table.Rows{Next: cursor}, func(span table.Span) (table.Rows, error) {
		return t.replica.Scan(ctx, span.After, span.Limit)
	})
}
