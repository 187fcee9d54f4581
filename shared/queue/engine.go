// Package queue is the engine: the rules of publishing, leasing, acking and
// everything else that touches messages. It checks every request itself and
// refuses with a *problem.Error; it knows nothing of keys, HTTP or AWS.
//
// An Engine keeps no state that matters. Any number may share a table, and any
// may stop between two table calls.
package queue

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

// Cipher encrypts the bodies of encrypted destinations.
type Cipher = segment.Cipher

// Expired tells of dead letters whose onExpire asks for an alert.
type Expired struct {
	// ID is the same when a move is repeated after a crash.
	ID     string
	Queue  wire.Destination
	Reason wire.Reason
	Count  int
}

// Options configure an Engine. Only Table is required.
type Options struct {
	Table table.Table
	Clock clock.Clock
	// Without a Cipher, encrypted destinations fail with problem.KeyUnavailable.
	Cipher Cipher
	Logger *slog.Logger
	// OnExpired is called before the dead letters leave their queue; an error makes the move be repeated.
	OnExpired func(context.Context, Expired) error
	// CacheBytes bounds the decoded bodies kept in memory; 32 MiB by default.
	CacheBytes int
	// Random makes ids and tokens. It must be safe for concurrent use.
	Random func() uint64
}

// Engine is safe for concurrent use.
type Engine struct {
	table     table.Table
	clock     clock.Clock
	log       *slog.Logger
	random    func() uint64
	onExpired func(context.Context, Expired) error
	catalog   *catalog.Store
	pages     *page.Store
	segments  *segment.Store
	hints     *hints
	waiters   *waiters
}

// New returns an engine. It makes no table call.
func New(options Options) *Engine {
	e := &Engine{
		table: options.Table, clock: options.Clock, random: options.Random, onExpired: options.OnExpired,
		log: cmp.Or(options.Logger, slog.New(slog.DiscardHandler)), hints: newHints(), waiters: newWaiters(),
	}
	if e.clock == nil {
		e.clock = clock.System{}
	}
	if e.random == nil {
		e.random = rand.Uint64
	}
	e.catalog = catalog.NewStore(e.table, e.clock, e.random)
	e.pages = page.NewStore(e.table, e.clock, e.random)
	e.segments = segment.NewStore(e.table, options.Cipher, e.random, cmp.Or(options.CacheBytes, 32<<20))
	return e
}

// now is in whole milliseconds, as stored times are.
func (e *Engine) now() time.Time { return e.clock.Now().UTC().Truncate(time.Millisecond) }

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }

// get reads a destination strongly, and remembers it as a hint.
func (e *Engine) get(ctx context.Context, ref catalog.Ref) (*catalog.Record, error) {
	record, err := e.catalog.Get(ctx, ref)
	switch {
	case err == nil:
		e.hints.of(ref).saw(record, e.now())
	case isMissing(err):
		e.hints.forget(ref)
	}
	return record, err
}

func isMissing(err error) bool {
	return errors.Is(err, problem.QueueNotFound) || errors.Is(err, problem.TopicNotFound)
}

// errContended is for a request that kept losing races. The caller may send it again.
var errContended = page.ErrContended

// chore logs the failure of follow-up work that retention or a later request will redo.
func (e *Engine) chore(ctx context.Context, dest *catalog.Record, what string, err error) {
	if err != nil && !errors.Is(err, page.ErrEpochOver) {
		e.log.WarnContext(ctx, "left for later: "+what, "destination", dest.Ref.String(), "error", err)
	}
}
