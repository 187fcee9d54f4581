package queue

import (
	"context"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/page"
)

// expire dead-letters old messages that have never been leased, and so are not in the index.
func (m *maintaining) expire(ctx context.Context, dest *catalog.Record) (more bool, err error) {
	if dest.ExpireSeconds == 0 {
		return false, nil
	}
	for _, lane := range dest.Head.SortedLanes() {
		if lane.Kind == page.Ready {
			unfinished, err := m.expireLane(ctx, dest, lane)
			if more = more || unfinished; err != nil {
				return false, err
			}
		}
	}
	return more, nil
}

func (m *maintaining) expireLane(ctx context.Context, dest *catalog.Record, lane page.Lane) (bool, error) {
	const pagesPerTurn = 64
	state, now := dest.Head.Lanes[lane], m.now()
	front, stuck := state.Front, false
	for at := dest.Head.Address(lane, front); at.Number < min(state.Tail.End(), state.Front+pagesPerTurn) && !outOfTime(ctx); at.Number++ {
		tree, err := m.pages.ReadTree(ctx, at)
		if err == nil && len(tree) > 0 && tree[0].WaitingCount() > 0 {
			// As far as a lease is concerned, this page is the front.
			inTurn := *dest
			inTurn.Head = dest.Head.WithFront(lane, front)
			if _, err = m.moveOut(ctx, &inTurn, tree, doomed(dest, tree[0], now)); err == nil {
				tree, err = m.pages.ReadTree(ctx, at)
			}
		}
		if err != nil {
			return false, err
		}
		if len(tree) > 0 && tree[0].WaitingCount() > 0 {
			stuck = true
			break
		}
		if stuck = stuck || len(tree) > 0 && !tree[0].Passed(); !stuck {
			front++
		}
	}
	if front == state.Front {
		return false, nil
	}
	return !stuck && front < state.Tail.End(), m.pages.Raise(ctx, dest.Head, lane, page.Front, front)
}
