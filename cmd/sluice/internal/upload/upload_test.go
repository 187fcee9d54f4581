package upload_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/cmd/sluice/internal/records"
	"github.com/sluice/sluice/cmd/sluice/internal/upload"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/server/servertest"
	"github.com/sluice/sluice/shared/wire"
)

type fate int

const (
	delivered fate = iota
	requestLost
	answerLost
)

type fixture struct {
	*testing.T
	server *servertest.Server
	clock  *clock.Fake
	api    *client.Client
	folder string
	mu     sync.Mutex
	// fate decides what happens to each publish.
	fate func() fate
}

func (f *fixture) RoundTrip(r *http.Request) (*http.Response, error) {
	f.mu.Lock()
	outcome := delivered
	if f.fate != nil && strings.HasSuffix(r.URL.Path, "/messages") {
		outcome = f.fate()
	}
	f.mu.Unlock()
	if outcome == requestLost {
		return nil, errors.New("connection refused")
	}
	response, err := http.DefaultTransport.RoundTrip(r)
	if err == nil && outcome == answerLost {
		return nil, errors.Join(errors.New("connection reset"), response.Body.Close())
	}
	return response, err
}

func start(t *testing.T, settings client.Patch) *fixture {
	f := &fixture{T: t, clock: clock.NewFake(time.Now()), folder: t.TempDir()}
	f.server = servertest.Start(t, server.Options{Clock: f.clock})
	f.connect(f.server.URL)
	_, err := f.api.Queue("jobs").Put(t.Context(), settings)
	require.NoError(t, err)
	return f
}

func (f *fixture) connect(url string) {
	var err error
	f.api, err = client.New(client.Config{URL: url, Key: f.server.AdminKey, Transport: f, RetryFor: -1})
	require.NoError(f, err)
}

func (f *fixture) job(input io.Reader, job upload.Job) upload.Job {
	job.Client, job.Kind, job.Name, job.JournalDir = f.api, cmp.Or(job.Kind, wire.Queue), cmp.Or(job.Name, "jobs"), f.folder
	job.Batch, job.Records = cmp.Or(job.Batch, 10), records.Read(input, records.Options{Format: records.JSONLines})
	return job
}

func (f *fixture) publish(text string, job upload.Job) (upload.Report, error) {
	return upload.Run(f.Context(), f.job(strings.NewReader(text), job))
}

// drain finishes every message of a queue and its children, and returns the bodies.
func (f *fixture) drain(name string) (bodies []int) {
	for {
		leased, err := f.api.Queue(name).Lease(f.Context(), wire.LeaseRequest{Max: wire.MaxBatch, Children: true})
		require.NoError(f, err)
		if len(leased.Messages) == 0 {
			return bodies
		}
		for _, message := range leased.Messages {
			n, err := strconv.Atoi(string(message.Body))
			require.NoError(f, err)
			bodies = append(bodies, n)
		}
		_, err = f.api.Queue(name).Ack(f.Context(), wire.AckRequest{Receipts: client.Receipts(leased.Messages)})
		require.NoError(f, err)
	}
}

func (f *fixture) letMonthsPass() {
	for range 3 {
		f.clock.Advance(30 * 24 * time.Hour)
		require.NoError(f, f.server.Tick(f.Context()))
	}
}

func lines(from, to int) string {
	var text strings.Builder
	for n := from; n <= to; n++ {
		fmt.Fprintln(&text, n)
	}
	return text.String()
}

func numbers(from, to int) (all []int) {
	for n := from; n <= to; n++ {
		all = append(all, n)
	}
	return all
}

func sorted(all []int) []int { return slices.Sorted(slices.Values(all)) }

var file = upload.Job{Path: "/data/jobs.jsonl"}

func TestResumingMonthsLaterLosesAndDoublesNothing(t *testing.T) {
	for name, job := range map[string]upload.Job{
		"file":   file,
		"stream": {},
		"spread": {Path: file.Path, Spread: true},
		"topic":  {Path: file.Path, Kind: wire.Topic},
	} {
		t.Run(name, func(t *testing.T) {
			f, random := start(t, client.Patch{"children": 4}), rand.New(rand.NewPCG(1, 2))
			f.server.Admin(t, "PUT topics/jobs", "{}")
			f.server.Admin(t, "PUT topics/jobs/subscriptions/jobs", "{}")
			f.fate = func() fate { return []fate{requestLost, answerLost, answerLost, delivered}[min(random.IntN(12), 3)] }
			var got []int
			runs := 0
			for complete := false; !complete; runs++ {
				job.Batch = 5 + runs%11 // The journal, not the option, decides what is sent again.
				report, err := f.publish(lines(1, 600), job)
				require.Equal(t, err == nil, report.Complete, err)
				complete, got = report.Complete, append(got, f.drain("jobs")...)
				for _, span := range report.Stored {
					require.Subset(t, got, numbers(span.From, span.To))
				}
				f.letMonthsPass()
			}
			require.Greater(t, runs, 3)
			require.Equal(t, numbers(1, 600), sorted(got))
		})
	}
}

func TestABadRecordCanBeFixedAndTheRunResumed(t *testing.T) {
	f := start(t, nil)
	report, err := f.publish(lines(1, 25)+"oops\n"+lines(26, 40), file)
	require.ErrorContains(t, err, "line 26")
	require.Len(t, report.Stored, 1)
	require.Equal(t, []int{1, 25}, []int{report.Stored[0].From, report.Stored[0].To})
	require.Equal(t, numbers(1, 25), sorted(f.drain("jobs")))

	report, err = f.publish(lines(1, 40), file)
	require.NoError(t, err)
	require.Equal(t, []int64{15, 25}, []int64{report.Published, report.Earlier})
	require.Equal(t, numbers(26, 40), sorted(f.drain("jobs")))
}

func TestARefusedBatchIsSentAgainOnceThereIsRoom(t *testing.T) {
	f := start(t, client.Patch{"capacity": 25})
	job := upload.Job{Path: file.Path, Parallel: 1}
	report, err := f.publish(lines(1, 40), job)
	require.ErrorIs(t, err, problem.QueueFull)
	require.Empty(t, report.Unanswered)
	require.Equal(t, numbers(1, 20), f.drain("jobs"))
	job.Batch = 7
	_, err = f.publish(lines(1, 40), job)
	require.NoError(t, err)
	require.Equal(t, numbers(21, 40), f.drain("jobs"))
}

func TestAFinishedFileIsPublishedAgainOnlyIfItIsNew(t *testing.T) {
	f := start(t, nil)
	published := func(text string, job upload.Job) []int {
		_, err := f.publish(text, job)
		require.NoError(t, err)
		return sorted(f.drain("jobs"))
	}
	require.Equal(t, numbers(1, 25), published(lines(1, 25), file))
	f.connect(strings.Replace(f.server.URL, "127.0.0.1", "localhost", 1))
	require.Empty(t, published(lines(1, 25), file), "the same file, by another URL")
	require.Equal(t, numbers(26, 30), published(lines(1, 30), file), "more was appended")
	require.Equal(t, numbers(1, 30), published(lines(1, 30), upload.Job{Path: file.Path, Restart: true}))

	_, err := f.publish(lines(1, 14)+lines(16, 30), file)
	require.ErrorIs(t, err, upload.ErrChanged)
	require.ErrorContains(t, err, "lines 11 to 20")
	require.Equal(t, numbers(51, 55), published(lines(51, 55), file), "the next day's export")

	f.clock.Advance(time.Second)
	f.server.Admin(t, "DELETE queues/jobs", "")
	f.server.Admin(t, "PUT queues/jobs", "{}")
	require.Equal(t, numbers(51, 55), published(lines(51, 55), file), "a new queue of the same name")
	for range 2 {
		require.Equal(t, numbers(1, 3), published(lines(1, 3), upload.Job{}), "a stream is new each time")
	}
}

func TestAQueueMadeByItsFirstPublishResumesToo(t *testing.T) {
	f := start(t, nil)
	f.server.Admin(t, "PATCH /v1/projects/default", `{"autoCreate":true}`)
	job := upload.Job{Path: file.Path, Name: "fresh", Parallel: 1}
	f.fate = func() fate { return answerLost }
	report, err := f.publish(lines(1, 30), job)
	require.Error(t, err)
	require.Len(t, report.Unanswered, 1)
	f.fate = nil
	_, err = f.publish(lines(1, 30), job)
	require.NoError(t, err)
	require.Equal(t, numbers(1, 30), f.drain("fresh"))
}

func TestAJournalSurvivesATornLineAndGuardsOtherFiles(t *testing.T) {
	f := start(t, nil)
	job := upload.Job{Path: file.Path, Journal: filepath.Join(f.folder, "progress"), Parallel: 1}
	_, err := f.publish(lines(1, 20), job)
	require.NoError(t, err)
	content, err := os.ReadFile(job.Journal)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(job.Journal, content[:strings.LastIndex(string(content), "stored")], 0o600))
	_, err = f.publish(lines(1, 30), job)
	require.NoError(t, err)
	require.Equal(t, numbers(1, 30), f.drain("jobs"))

	require.NoError(t, os.WriteFile(job.Journal, []byte(`{"precious":true}`), 0o600))
	_, err = f.publish(lines(1, 30), job)
	require.ErrorContains(t, err, "not a journal")
}

func TestANamedJournalServesOneDestination(t *testing.T) {
	f := start(t, nil)
	f.server.Admin(t, "PUT queues/other", "{}")
	journal := filepath.Join(f.folder, "progress")
	publish := func(name string, last int) error {
		_, err := f.publish(lines(1, last), upload.Job{Path: file.Path, Journal: journal, Name: name})
		return err
	}
	require.NoError(t, publish("jobs", 20))
	for _, name := range []string{"other", "misspelt"} {
		require.ErrorContains(t, publish(name, 30), "another destination, the queue default/jobs")
	}
	require.NoError(t, publish("jobs", 30))
	require.Equal(t, numbers(1, 30), sorted(f.drain("jobs")))

	f.clock.Advance(time.Second)
	f.server.Admin(t, "DELETE queues/jobs", "")
	f.server.Admin(t, "PUT queues/jobs", "{}")
	require.ErrorContains(t, publish("jobs", 30), "another destination")
}

func TestALiveStreamIsPublishedAsItComesAndCanBeInterrupted(t *testing.T) {
	f := start(t, nil)
	input, feed := io.Pipe()
	defer feed.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	reports := make(chan upload.Report, 1)
	go func() {
		report, _ := upload.Run(ctx, f.job(input, upload.Job{}))
		reports <- report
	}()
	_, err := io.WriteString(feed, lines(1, 3))
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		status, err := f.api.Queue("jobs").Status(ctx)
		return err == nil && status.Published == 3
	}, time.Minute, 10*time.Millisecond)
	interrupt()
	report := <-reports
	require.False(t, report.Complete)
	require.EqualValues(t, 3, report.Published)
}

func TestAnOrderedQueueGetsTheFilesOrder(t *testing.T) {
	f := start(t, client.Patch{"ordered": true})
	job := f.job(nil, file)
	job.Records = records.Read(strings.NewReader(lines(1, 300)), records.Options{Defaults: wire.Outgoing{Key: "k"}})
	_, err := upload.Run(t.Context(), job)
	require.NoError(t, err)
	require.Equal(t, numbers(1, 300), f.drain("jobs"))
}
