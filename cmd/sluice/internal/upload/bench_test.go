package upload_test

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/cmd/sluice/internal/records"
	"github.com/sluice/sluice/cmd/sluice/internal/sample"
	"github.com/sluice/sluice/cmd/sluice/internal/upload"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

// fullBatches answers every request as a publish of 1,000 messages.
type fullBatches struct{}

func (fullBatches) RoundTrip(*http.Request) (*http.Response, error) {
	ids := `{"ids":[` + strings.Repeat(`"id",`, wire.MaxBatch-1) + `"id"]}`
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(ids))}, nil
}

// BenchmarkFile is the CLI's own share of publishing a file.
func BenchmarkFile(b *testing.B) {
	var text []byte
	for seq := range 50 * wire.MaxBatch {
		text = append(append(text, sample.Order(seq, 1000)...), '\n')
	}
	api, err := client.New(client.Config{URL: "http://sluice.test", Key: "token", Transport: fullBatches{}})
	require.NoError(b, err)
	job := upload.Job{Client: api, Kind: wire.Queue, Name: "jobs", Path: "/orders.jsonl", JournalDir: b.TempDir(), Restart: true}
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		job.Records = records.Read(bytes.NewReader(text), records.Options{})
		_, err := upload.Run(b.Context(), job)
		require.NoError(b, err)
	}
}
