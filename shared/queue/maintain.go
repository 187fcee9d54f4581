package queue

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/segment"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

// Report says what a run of Maintain did.
type Report struct {
	Destinations, PagesErased, OrphansErased int
	// Complete is false if the run stopped for lack of time.
	Complete bool
}

// maintainMargin is left of a deadline, to finish the step in hand and save the place.
const maintainMargin = 5 * time.Second

var retentionKey = table.Key{PK: "retention", SK: "destinations"}

const attrCursor = "cursor"

// maintaining is one run of Maintain.
type maintaining struct {
	*Engine
	pagesErased, orphansErased atomic.Int64
	mu                         sync.Mutex
	failures                   []error
	// unfinished are the destinations that had more to do than their first turn allowed.
	unfinished []catalog.Ref
	projects   memo[string, wire.Project]
}

// Maintain does the scheduled work: it dead-letters what nobody polls for,
// finishes crashed moves and topic publishes, and erases. Every destination gets
// a short turn before any gets a second. It stops before ctx's deadline, and the
// next run goes on from there. Runs may overlap. One destination's failure does
// not stop the others, and is returned at the end.
func (e *Engine) Maintain(ctx context.Context) (Report, error) {
	m := &maintaining{Engine: e}
	visited, err := m.firstTurns(ctx)
	for len(m.unfinished) > 0 && err == nil && !outOfTime(ctx) {
		refs := m.unfinished
		m.unfinished = nil
		var heads []*catalog.Record
		if heads, err = e.catalog.ReadAll(ctx, refs); err == nil {
			m.turns(ctx, heads)
		}
	}
	if err == nil {
		err = m.eraseExpired(ctx)
	}
	if err == nil {
		err = m.collect(ctx)
	}
	const mostShown = 5
	report := Report{visited, int(m.pagesErased.Load()), int(m.orphansErased.Load()), !outOfTime(ctx)}
	return report, errors.Join(err, errors.Join(m.failures[:min(len(m.failures), mostShown)]...))
}

func outOfTime(ctx context.Context) bool {
	deadline, limited := ctx.Deadline()
	return ctx.Err() != nil || limited && time.Until(deadline) < maintainMargin
}

// firstTurns goes once round all destinations, from where the last run stopped.
func (m *maintaining) firstTurns(ctx context.Context) (visited int, err error) {
	saved, err := m.table.Get(ctx, retentionKey, table.Strong)
	if err != nil {
		return 0, err
	}
	start := saved[attrCursor].Text()
	cursor, wrapped := start, start == ""
	for !outOfTime(ctx) {
		list, err := m.catalog.List(ctx, catalog.Selection{WithDeleted: true}, wire.Paging{Cursor: cursor})
		if err != nil {
			return visited, err
		}
		var heads []*catalog.Record
		for i := range list.Items {
			if !wrapped || start == "" || catalog.CursorAfter(list.Items[i].Ref) <= start {
				heads = append(heads, &list.Items[i])
			}
		}
		m.turns(ctx, heads)
		visited, cursor = visited+len(heads), list.Cursor
		if wrapped && (cursor == "" || start != "" && cursor >= start) {
			cursor = ""
			break
		}
		wrapped = wrapped || cursor == ""
	}
	if cursor == start {
		return visited, nil
	}
	return visited, m.table.Put(ctx, retentionKey, table.Item{attrCursor: table.String(cursor)})
}

func (m *maintaining) turns(ctx context.Context, heads []*catalog.Record) {
	// Failures are collected, so that they stop nothing.
	_ = fan.Each(ctx, len(heads), func(i int) error {
		if heads[i] == nil || outOfTime(ctx) {
			return nil
		}
		more, err := m.turn(ctx, heads[i])
		m.mu.Lock()
		defer m.mu.Unlock()
		if errors.Is(ctx.Err(), context.Canceled) {
			return nil // a shutdown is no failure
		}
		if err != nil {
			m.log.ErrorContext(ctx, "retention failed", "destination", heads[i].Ref.String(), "error", err)
			m.failures = append(m.failures, fmt.Errorf("%s: %w", heads[i].Ref, err))
		} else if more {
			m.unfinished = append(m.unfinished, heads[i].Ref)
		}
		return nil
	})
}

// turn does a bounded share of each chore, and reports whether any has more.
func (m *maintaining) turn(ctx context.Context, dest *catalog.Record) (more bool, err error) {
	chores := []func(context.Context, *catalog.Record) (bool, error){m.eraseEnded}
	if dest.Live() {
		chores = append([]func(context.Context, *catalog.Record) (bool, error){m.sweep, m.expire, m.repair, m.eraseFinished}, chores...)
	}
	var failures []error
	for _, chore := range chores {
		unfinished, err := chore(ctx, dest)
		if more = more || unfinished; !isOver(err) {
			failures = append(failures, err)
		}
	}
	return more, errors.Join(failures...)
}

// repair finishes edits that were cut short.
func (m *maintaining) repair(ctx context.Context, dest *catalog.Record) (more bool, err error) {
	project, err := m.projects.get(dest.Project, func() (wire.Project, error) { return m.catalog.Project(ctx, dest.Project) })
	if err == nil {
		err = m.catalog.ApplyLimit(ctx, dest, project)
	}
	if err != nil && !errors.Is(err, problem.ProjectNotFound) {
		return false, err
	}
	if dest.Child > 0 {
		// A child can outlive its base only by a race with the base's deletion.
		base, err := m.catalog.Read(ctx, dest.Family())
		if err == nil && (!base.Live() || !base.HasHadChild(dest.Child)) {
			_, err = m.deleteIfEmpty(ctx, dest)
		}
		return false, err
	}
	children, err := m.catalog.SyncFamily(ctx, dest)
	for i := 0; err == nil && i < len(children) && !outOfTime(ctx); i++ {
		if children[i].Draining {
			var unfinished bool
			unfinished, err = m.drain(ctx, children[i].Ref)
			more = more || unfinished
		}
	}
	return more, err
}

func (m *maintaining) eraseExpired(ctx context.Context) error {
	return fan.Each(ctx, segment.ExpiryShards, func(shard int) (err error) {
		// A lagging index shows the same entries again, so the rounds are counted.
		const rounds, perRound = 50, 500
		for round, more := 0, true; more && err == nil && round < rounds && !outOfTime(ctx); round++ {
			more, err = m.segments.EraseExpired(ctx, shard, perRound, m.now())
		}
		return err
	})
}
