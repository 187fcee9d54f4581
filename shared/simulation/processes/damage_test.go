package processes_test

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/dynamo"
	"github.com/sluice/sluice/shared/table/tabletest"
	"github.com/sluice/sluice/shared/wire"
)

// tampered is a queue of two messages, after an action on the one item with a prefix that the first left.
func tampered(t *testing.T, prefix string, action table.Action) (q client.Queue, firstID string) {
	t.Helper()
	endpoint, name := tabletest.DynamoEndpoint(t), tabletest.DynamoTable(t)
	tbl := dynamo.New(tabletest.DynamoClient(endpoint), name)
	q = serveTable(t, endpoint, name).queue(t, "q")
	_, err := q.Put(t.Context(), nil)
	require.NoError(t, err)
	first, err := q.Publish(t.Context(), wire.Outgoing{Body: wire.JSON("1")})
	require.NoError(t, err)
	stored, err := tbl.Scan(t.Context(), table.Cursor{}, 0)
	require.NoError(t, err)
	_, err = q.Publish(t.Context(), wire.Outgoing{Body: wire.JSON("2")})
	require.NoError(t, err)
	for _, row := range stored.Rows {
		if strings.HasPrefix(row.Key.PK, prefix) {
			_, err := tbl.Update(t.Context(), row.Key, table.Update{Actions: []table.Action{action}})
			require.NoError(t, err)
		}
	}
	return q, first.IDs[0]
}

func TestACorruptSegmentIsReportedAndBlocksNothing(t *testing.T) {
	q, damaged := tampered(t, "s:", table.Set("b", table.Bytes([]byte("not what was stored"))))
	leased, err := q.Lease(t.Context(), wire.LeaseRequest{})
	require.NoError(t, err)
	require.Equal(t, "2", string(leased.Messages[0].Body))
	_, err = q.Message(t.Context(), damaged)
	require.ErrorContains(t, err, "missing or damaged")
	require.NoError(t, q.DeleteMessage(t.Context(), damaged))
}

func TestAPageOfANewerFormatIsRefused(t *testing.T) {
	q, _ := tampered(t, "p:", table.Set(table.AttrFormat, table.Int(table.Format+1)))
	_, err := q.Lease(t.Context(), wire.LeaseRequest{})
	require.ErrorContains(t, err, "newer version of Sluice")
	_, err = q.Publish(t.Context(), wire.Outgoing{Body: wire.JSON("3")})
	require.ErrorContains(t, err, "newer version of Sluice")
}

func TestAServerOutOfDiskRefusesPublishesAndLosesNone(t *testing.T) {
	data := t.TempDir()
	// A limit on the size of files fails writes as a full disk does.
	full := start(t, nil, "sh", "-c", `ulimit -f 40000 && exec "$0" "$@"`, binary, "serve", "--data", data)
	q := full.queue(t, "q")
	_, err := q.Put(t.Context(), nil)
	require.NoError(t, err)
	answered := map[string][]byte{}
	for err == nil {
		require.Less(t, len(answered), 500, "the limit was never met")
		noise := make([]byte, 500_000)
		rand.Read(noise)
		var result wire.PublishResult
		if result, err = q.Publish(t.Context(), wire.Outgoing{Data: noise}); err == nil {
			answered[result.IDs[0]] = noise
		}
	}
	require.ErrorIs(t, err, problem.Internal)
	require.NotEmpty(t, answered)
	require.NoError(t, full.Process.Kill())
	require.Error(t, full.Wait())

	q = start(t, nil, binary, "serve", "--data", data).queue(t, "q")
	for id, noise := range answered {
		message, err := q.Message(t.Context(), id)
		require.NoError(t, err)
		require.Equal(t, noise, message.Data)
	}
}
