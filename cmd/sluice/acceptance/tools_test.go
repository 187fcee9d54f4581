package acceptance_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/cmd/sluice/internal/bench"
	"github.com/sluice/sluice/cmd/sluice/internal/sample"
	"github.com/sluice/sluice/cmd/sluice/internal/upload"
	"github.com/sluice/sluice/shared/table/tabletest"
	"github.com/sluice/sluice/shared/wire"
)

func TestTheDemosLinesWorkAsPasted(t *testing.T) {
	u := newUser(t)
	output := u.start("demo --listen 127.0.0.1:0 --past 16h")
	var url string
	for waiting := map[string]bool{`{"hello":"curl"}`: true, `{"hello":"cli"}`: true}; len(waiting) > 0; {
		line, err := output.ReadString('\n')
		require.NoError(t, err)
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, "curl "), strings.HasPrefix(line, "SLUICE_URL="):
			require.NoError(t, u.command("sh", "-c", line).Run())
		case strings.Contains(line, "/console/signin#key="):
			url, _, _ = strings.Cut(line, "/console/")
		case strings.Contains(line, "acked"):
			delete(waiting, line[strings.LastIndex(line, " ")+1:])
		}
	}
	// With no key given, the CLI finds the one that the demo saved.
	overview := decode[wire.Overview](u, "top --url "+url)
	require.Positive(t, overview.Alerts)
	require.Positive(t, overview.Warnings)
	require.NotEmpty(t, decode[wire.History](u, "history orders --url "+url).Items)
	require.NotEmpty(t, decode[wire.ViewResult](u, "view orders.dead by-error --url "+url).Groups)
}

func TestBenchHasARowForEachFeature(t *testing.T) {
	results := decode[[]bench.Result](newUser(t), "bench --feature all --messages 600 --batch 50 --clients 3")
	require.Len(t, results, len(bench.Features()))
	for _, result := range results {
		require.Positive(t, result.Publish.WriteUnits, result.Feature)
		require.Positive(t, result.Lease.Calls, result.Feature)
		require.Positive(t, result.Erase.WriteUnits, result.Feature)
	}
}

func TestBenchRunsOnDynamoDBWithABacklogOrAtASteadyRate(t *testing.T) {
	u := newUser(t, tabletest.AWSEnvironment(tabletest.DynamoEndpoint(t))...)
	command := "bench --clients 2 --messages 40 --table " + tabletest.DynamoTable(t)
	deep := decode[bench.Result](u, command+" --backlog 1500 --incompressible")
	require.Equal(t, []int{40, 40}, []int{deep.Publish.Requests, deep.Ack.Requests})
	require.Positive(t, decode[bench.Result](u, command+" --rate 400").Transit.P50)
}

func TestPublishingAFileSurvivesBeingKilled(t *testing.T) {
	const count = 20_000
	u := newUser(t, "SLUICE_ADMIN_KEY="+adminKey)
	api := u.serve("--data " + filepath.Join(u.home, "data"))
	var file bytes.Buffer
	for seq := range count {
		file.Write(append(sample.Order(seq, 100), '\n'))
	}
	require.NoError(t, os.WriteFile(filepath.Join(u.home, "orders.jsonl"), file.Bytes(), 0o600))
	queue := api.Queue("orders")
	_, err := queue.Put(t.Context(), nil)
	require.NoError(t, err)
	published := func() int64 {
		status, _ := queue.Status(t.Context())
		return status.Published
	}

	publish := "publish orders --file orders.jsonl --batch 50 --url " + api.URL()
	for range 3 {
		before, cmd := published(), u.command(binary, strings.Fields(publish)...)
		require.NoError(t, cmd.Start())
		require.Eventually(t, func() bool { now := published(); return now > before+200 || now == count }, time.Minute, time.Millisecond)
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	report := decode[upload.Report](u, publish)
	require.EqualValues(t, count, report.Published+report.Earlier)
	groups, err := queue.View(t.Context(), wire.ViewRequest{View: wire.View{Sum: []string{"body.seq"}}})
	require.NoError(t, err)
	require.EqualValues(t, count, groups[0].Count)
	require.Equal(t, "199990000", string(groups[0].Sum[0]))
}
