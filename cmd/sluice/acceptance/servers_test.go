package acceptance_test

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/table/tabletest"
	"github.com/sluice/sluice/shared/wire"
)

var recordCount = flag.Int("records", 3000, "how many records two servers carry")

const publishers = 16

type sourceLine struct {
	Seq     int    `json:"seq"`
	Package string `json:"package"`
	File    string `json:"file"`
	Line    int    `json:"line"`
	Text    string `json:"text"`
}

// standardLibrary makes a record of each of the first n lines of Go's own source.
func standardLibrary(t *testing.T, n int) (records []wire.JSON) {
	listing, err := exec.Command("go", "list", "-json=ImportPath,Dir,GoFiles", "std").Output()
	require.NoError(t, err)
	for packages := json.NewDecoder(bytes.NewReader(listing)); len(records) < n; {
		var p struct {
			ImportPath, Dir string
			GoFiles         []string
		}
		require.NoError(t, packages.Decode(&p))
		for _, file := range p.GoFiles {
			source, err := os.ReadFile(filepath.Join(p.Dir, file))
			require.NoError(t, err)
			for i, text := range strings.Split(string(source), "\n") {
				record, err := json.Marshal(sourceLine{len(records), p.ImportPath, file, i + 1, text})
				require.NoError(t, err)
				records = append(records, record)
			}
		}
	}
	return records[:n]
}

// publishShare sends every 16th record in order, in batches of 1 to 40, to each server in turn.
func publishShare(ctx context.Context, queues []client.Queue, records []wire.JSON, publisher int) error {
	var share []wire.Outgoing
	for seq := publisher; seq < len(records); seq += publishers {
		share = append(share, wire.Outgoing{Body: records[seq]})
	}
	for turn := publisher; len(share) > 0; turn++ {
		size := min(1+turn*7%40, len(share))
		if _, err := queues[turn%len(queues)].Publish(ctx, share[:size]...); err != nil {
			return err
		}
		share = share[size:]
	}
	return nil
}

// arrivals has the bodies in the order in which they were leased.
type arrivals struct {
	mu     sync.Mutex
	bodies []wire.JSON
}

func (a *arrivals) add(messages []wire.Message) (total int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, message := range messages {
		a.bodies = append(a.bodies, message.Body)
	}
	return len(a.bodies)
}

func (a *arrivals) consume(ctx context.Context, queues []client.Queue, turn, wanted int) error {
	for ; a.add(nil) < wanted; turn++ {
		leased, err := queues[turn%len(queues)].Lease(ctx, wire.LeaseRequest{Max: 1 + turn*13%100, WaitSeconds: 1, LeaseSeconds: 600})
		if err != nil {
			return err
		}
		if a.add(leased.Messages); len(leased.Messages) == 0 {
			continue
		}
		verdicts, err := queues[(turn+1)%len(queues)].Ack(ctx, wire.AckRequest{Receipts: client.Receipts(leased.Messages)})
		if err != nil || slices.Contains(verdicts, wire.Lost) {
			return fmt.Errorf("ack: %v: %w", verdicts, err)
		}
	}
	return nil
}

func TestTwoServersOnOneTableCarryEachRecordOnce(t *testing.T) {
	u := newUser(t, append(tabletest.AWSEnvironment(tabletest.DynamoEndpoint(t)), "SLUICE_ADMIN_KEY="+adminKey)...)
	table := "--table " + tabletest.DynamoTable(t)
	first, second := u.serve(table), u.serve(table)
	records := standardLibrary(t, *recordCount)

	for _, consumers := range []int{16, 1} {
		t.Run(fmt.Sprint(consumers, " consumers"), func(t *testing.T) {
			name := fmt.Sprint("lines-", consumers)
			queues := []client.Queue{first.Queue(name), second.Queue(name)}
			_, err := queues[0].Put(t.Context(), nil)
			require.NoError(t, err)

			ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
			defer cancel()
			var got arrivals
			clients, ctx := errgroup.WithContext(ctx)
			for n := range publishers {
				clients.Go(func() error { return publishShare(ctx, queues, records, n) })
			}
			for n := range consumers {
				clients.Go(func() error { return got.consume(ctx, queues, n, len(records)) })
			}
			require.NoError(t, clients.Wait())

			requireEachOnce(t, records, got.bodies, consumers == 1)
			status, err := queues[1].Status(t.Context())
			require.NoError(t, err)
			require.Equal(t, []int64{int64(len(records)), int64(len(records)), 0}, []int64{status.Published, status.Consumed, status.Pending})
		})
	}
}

func requireEachOnce(t *testing.T, records, arrived []wire.JSON, inOrder bool) {
	require.Len(t, arrived, len(records))
	seen := make([]bool, len(records))
	for _, body := range arrived {
		var line sourceLine
		require.NoError(t, json.Unmarshal(body, &line))
		require.Equal(t, string(records[line.Seq]), string(body))
		require.False(t, seen[line.Seq], "record %d came twice", line.Seq)
		if before := line.Seq - publishers; inOrder && before >= 0 {
			require.True(t, seen[before], "record %d overtook its publisher's earlier one", line.Seq)
		}
		seen[line.Seq] = true
	}
}
