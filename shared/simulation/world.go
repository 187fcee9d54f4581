// Package simulation runs many engines on one table under a seeded scheduler
// that interleaves them at every table call and injects faults, and holds what
// they answer against the promises in docs/guarantees.md. A seed replays exactly.
package simulation

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/queue"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/memory"
)

// Stats count what a run did.
type Stats struct {
	// Operations are requests to an engine, and Calls are theirs to the table.
	Operations, Calls, Faults, Messages int
	// Digest differs between runs that wrote to other items or in another order.
	Digest uint32
}

// Result is the outcome of one seed.
type Result struct {
	Stats
	// Violations each start with the rule that was broken.
	Violations []string
}

// Run simulates one seed. If trace is not nil, every request and write is described there.
func Run(seed uint64, trace io.Writer) Result {
	w := &world{
		random: rand.New(rand.NewPCG(seed, seed)), trace: trace, table: memory.New(),
		replicated: map[table.Key]moment{}, history: history{byBody: map[string]*message{}, givenBack: map[string]bool{}},
	}
	w.ctx, w.inTurn = fan.WithRunner(context.Background(), w.sideBySide), fan.WithRunner(context.Background(), w.oneByOne)
	w.observer = queue.New(queue.Options{
		Table: w.table, Clock: skewedClock{&w.scheduler, 0}, Cipher: labelCipher{}, Random: w.random.Uint64,
		Logger: slog.New(damageLog{w, true}),
	})
	w.plan()
	for _, phase := range []func(){w.setUp, w.storm, w.drain, w.tidyUp} {
		if len(w.violations) == 0 {
			w.spawn(phase)
			w.runAll(w.auditIfDue)
		}
	}
	w.check()
	w.stats.Messages = len(w.messages)
	return Result{w.stats, w.violations}
}

type world struct {
	scheduler
	scenario
	history
	// Under ctx a request's parallel calls overlap. inTurn is for the observer, which
	// must not yield, and for requests whose tasks wait for each other on a lock.
	ctx, inTurn context.Context
	random      *rand.Rand
	trace       io.Writer
	stats       Stats
	// replica lags behind table, and serves the index, scans and eventual reads.
	table, replica *memory.Table
	replicated     map[table.Key]moment
	instances      []*queue.Engine
	// observer reads the table directly, so that it sees one moment.
	observer   *queue.Engine
	violations []string
}

func (w *world) chance(p float64) bool { return p > 0 && w.random.Float64() < p }

func (w *world) upTo(d time.Duration) time.Duration {
	return time.Duration(w.random.Int64N(int64(d) + 1))
}

// skewedUpTo is mostly far below d.
func (w *world) skewedUpTo(d time.Duration) time.Duration {
	return time.Duration(float64(d) * math.Pow(w.random.Float64(), 4))
}

func oneOf[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

func (w *world) tracef(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%.3f %s\n", w.now.Seconds(), fmt.Sprintf(format, args...))
	}
}

func (w *world) violate(broken rule, format string, args ...any) {
	w.violations = append(w.violations, string(broken)+": "+fmt.Sprintf(format, args...))
	w.tracef("VIOLATION %s", w.violations[len(w.violations)-1])
}

func (w *world) newInstance() *queue.Engine {
	return queue.New(queue.Options{
		Table: faultyTable{w}, Clock: skewedClock{&w.scheduler, w.upTo(w.skew) - w.skew/2}, Cipher: labelCipher{},
		Random: w.random.Uint64, CacheBytes: oneOf(w, 1, 1<<20), Logger: slog.New(damageLog{w, false}),
	})
}

func (w *world) newRequest() *request {
	w.stats.Operations++
	return &request{number: w.stats.Operations, span: span{w.stamp(), forever}}
}

// send runs a request on some instance, and reports whether it succeeded. A
// request that met no fault may fail only with one of the expected refusals.
func (w *world) send(r *request, what string, call func(*queue.Engine) error, expected ...problem.Code) bool {
	// Some instances get few requests, and so have very stale hints.
	slot := min(w.random.IntN(len(w.instances)), w.random.IntN(len(w.instances)))
	w.tracef("r%d %s", r.number, what)
	w.current.request = r
	r.err = call(w.instances[slot])
	if r.crashed {
		r.err, w.instances[slot] = errCrashed, w.newInstance()
	}
	r.end = w.stamp()
	w.tracef("r%d ended: %v", r.number, r.err)
	if r.err != nil && !r.failed && !r.frozen && !slices.ContainsFunc(expected, func(code problem.Code) bool { return errors.Is(r.err, code) }) {
		w.violate(ruleErrors, "r%d (%s) met no fault and failed: %v", r.number, what, r.err)
	}
	return r.err == nil
}

// labelCipher hides nothing, but opens only what was sealed for the same binding.
type labelCipher struct{}

func (labelCipher) Seal(_ context.Context, binding string, plain []byte) ([]byte, error) {
	return append([]byte(binding+"\n"), plain...), nil
}

func (labelCipher) Open(_ context.Context, binding string, sealed []byte) ([]byte, error) {
	if plain, ok := bytes.CutPrefix(sealed, []byte(binding+"\n")); ok {
		return plain, nil
	}
	return nil, errors.New("sealed for another destination")
}

// damageLog hears reports of unreadable bodies. Nothing damages one here, so only
// an instance may make one, and only of a message that has been erased meanwhile.
type damageLog struct {
	*world
	observing bool
}

func (damageLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelError }

func (l damageLog) WithAttrs([]slog.Attr) slog.Handler { return l }

func (l damageLog) WithGroup(string) slog.Handler { return l }

func (l damageLog) Handle(_ context.Context, record slog.Record) error {
	said := map[string]string{}
	for attr := range record.Attrs {
		said[attr.Key] = attr.Value.String()
	}
	if ref, _ := catalog.ParseRef(said["destination"]); l.observing {
		l.violate(ruleKept, "the body of %s is gone", said["id"])
	} else if _, err := l.observer.Message(l.inTurn, ref, said["id"]); err == nil {
		l.violate(ruleDrains, "r%d set %s aside as damaged, and it is whole", l.current.request.number, said["id"])
	}
	return nil
}
