package figures_test

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

type viaClient struct{ *scene }

func count[Item any](v viaClient, items iter.Seq2[Item, error]) int {
	return len(must(client.Collect(items))(v.t))
}

func (v viaClient) queue() client.Queue { return v.api.Queue(q.Name) }

func (v viaClient) dead() client.Queue { return v.api.Queue(q.DeadLetters().Name) }

func (v viaClient) publish(to catalog.Ref, messages []wire.Outgoing, perRequest int) {
	for some := range slices.Chunk(messages, perRequest) {
		must(v.api.Destination(to.Kind, to.Name).Publish(v.ctx, some...))(v.t)
	}
}

func (v viaClient) lease(request wire.LeaseRequest) wire.LeaseResult {
	leased := must(v.queue().Lease(v.ctx, request))(v.t)
	must(v.queue().Ack(v.ctx, wire.AckRequest{Receipts: client.Receipts(leased.Messages)}))(v.t)
	return leased
}

func (v viaClient) take(most int) []wire.Message {
	return v.lease(wire.LeaseRequest{Max: most}).Messages
}

func (v viaClient) work() {
	done := func(context.Context, wire.Message) error { return nil }
	require.NoError(v.t, v.queue().Work(v.ctx, done, client.WorkerOptions{Limit: v.size}))
}

func (v viaClient) browse(filter string) int {
	return count(v, v.queue().Browse(v.ctx, wire.BrowseRequest{Filter: filter}))
}

func (v viaClient) viewDead(by, then string) int {
	return total(must(v.dead().View(v.ctx, wire.ViewRequest{View: wire.View{GroupBy: []string{by, then}}}))(v.t))
}

func (v viaClient) redrive() { count(v, v.dead().Redrive(v.ctx, wire.RedriveRequest{})) }

func (v viaClient) replay() { count(v, v.queue().Replay(v.ctx, wire.ReplayRequest{Into: q.Name})) }

func (v viaClient) pending() int { return int(v.figures(q.Name).Pending) }

func (v viaClient) purge(queues []string) {
	for _, name := range queues {
		must(v.api.Queue(name).Purge(v.ctx, false))(v.t)
	}
}

func (v viaClient) peakOf30Days() int { return peak(must(v.queue().History(v.ctx, 30))(v.t)) }

func (v viaClient) csvOf30Days() string {
	var rows strings.Builder
	require.NoError(v.t, v.queue().ExportSamples(v.ctx, 30, &rows))
	return rows.String()
}

func (v viaClient) alerts() int { return count(v, v.api.Alerts(v.ctx, wire.AlertQuery{})) }

func (v viaClient) destinations() int {
	return must(v.api.Overview(v.ctx, wire.OverviewQuery{}))(v.t).Total
}
