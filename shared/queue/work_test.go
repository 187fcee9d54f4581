package queue_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/wire"
)

// costlyFilter is charged about 90,000 on a long message, and yet fails at its first byte.
var costlyFilter = `body.matches("^(match|` + strings.Repeat("y", 900) + `)")`

func longMessages(n int) []wire.Outgoing {
	return slices.Repeat([]wire.Outgoing{text(strings.Repeat("x", 10_000))}, n)
}

func TestACostlyExpressionShortensTheStretch(t *testing.T) {
	q := inMemory(t, `{}`)
	q.publish(append(longMessages(100), text("match"))...)

	view, err := q.engine.View(q.ctx, q.ref, wire.ViewRequest{View: wire.View{GroupBy: []string{costlyFilter}}})
	require.NoError(t, err)
	require.NotEmpty(t, view.Cursor)
	require.Less(t, view.Groups[0].Count, int64(50))
	require.Equal(t, []string{"match"}, bodies(q.browse(wire.BrowseRequest{Filter: costlyFilter})))

	var result wire.LeaseResult
	calls := 0
	for ; calls == 0 || result.Cursor != ""; calls++ {
		result, err = q.engine.Lease(q.ctx, q.ref, wire.LeaseRequest{Max: 10, Filter: costlyFilter, Cursor: result.Cursor})
		require.NoError(t, err)
	}
	require.Equal(t, []string{"match"}, bodies(result.Messages))
	require.Greater(t, calls, 3)
}
