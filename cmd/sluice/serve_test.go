package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/table/tabletest"
	"github.com/sluice/sluice/shared/wire"
)

var kills = flag.Int("kills", 4, "how many times to kill the server under load")

// envRunMain makes the test binary run as the real command.
const envRunMain = "SLUICE_TEST_RUN_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(envRunMain) != "" {
		main()
	}
	os.Exit(m.Run())
}

// user has a home folder of their own, and runs sluice as a real process.
type user struct {
	home string
	env  []string
}

func newUser(t *testing.T, env ...string) user {
	t.Helper()
	home := t.TempDir()
	return user{home, append([]string{envRunMain + "=1", "HOME=" + home, "XDG_CONFIG_HOME=" + home}, env...)}
}

func (u user) command(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = u.env
	return cmd
}

type served struct {
	*exec.Cmd
	*client.Client
	url, keyFile string
}

func (u user) serve(t *testing.T, args ...string) served {
	t.Helper()
	cmd := u.command(t, append([]string{"serve", "--json", "--listen", "127.0.0.1:0"}, args...)...)
	cmd.Stderr = t.Output()
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	var started struct {
		URL     string `json:"url"`
		KeyFile string `json:"adminKeyFrom"`
	}
	require.NoError(t, json.NewDecoder(stdout).Decode(&started))
	key, err := os.ReadFile(started.KeyFile)
	require.NoError(t, err)
	c, err := client.New(client.Config{URL: started.URL, Key: strings.TrimSpace(string(key)), RetryFor: -1})
	require.NoError(t, err)
	return served{cmd, c, started.URL, started.KeyFile}
}

func TestTheFirstStartSavesAKeyThatTheCLIFindsAndSIGTERMStopsCleanly(t *testing.T) {
	u := newUser(t)
	s := u.serve(t)
	info, err := os.Stat(s.keyFile)
	require.NoError(t, err)
	require.Zero(t, info.Mode().Perm()&0o077)
	output, err := u.command(t, "queue", "create", "q", "--url", s.url).CombinedOutput()
	require.NoError(t, err, "%s", output)
	_, err = s.Queue("q").Edit(t.Context(), client.Patch{"encrypted": true})
	require.NoError(t, err)
	_, err = s.Queue("q").Publish(t.Context(), wire.Outgoing{Body: wire.JSON(`"kept"`)})
	require.NoError(t, err)

	output, err = u.command(t, "serve", "--listen", "127.0.0.1:0").CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(output), "in use by another Sluice process")

	require.NoError(t, s.Process.Signal(syscall.SIGTERM))
	require.NoError(t, s.Wait())
	leased, err := u.serve(t).Queue("q").Lease(t.Context(), wire.LeaseRequest{})
	require.NoError(t, err)
	require.JSONEq(t, `"kept"`, string(leased.Messages[0].Body))
}

func TestServersOnOneTableShareQueuesAndKeys(t *testing.T) {
	u := newUser(t, tabletest.AWSEnvironment(tabletest.DynamoEndpoint(t))...)
	name := fmt.Sprint("shared-", rand.Uint64())
	output, err := u.command(t, "serve", "--table", name).CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(output), "--create-table")

	first, second := u.serve(t, "--table", name, "--create-table"), u.serve(t, "--table", name)
	_, err = first.Queue("q").Put(t.Context(), nil)
	require.NoError(t, err)
	key, err := first.CreateKey(t.Context(), wire.KeyRequest{Name: "k", Role: wire.RolePublisher})
	require.NoError(t, err)
	publisher, err := client.New(client.Config{URL: second.url, Key: key.Token})
	require.NoError(t, err)
	_, err = publisher.Queue("q").Publish(t.Context(), wire.Outgoing{Body: wire.JSON("1")})
	require.NoError(t, err)
	leased, err := first.Queue("q").Lease(t.Context(), wire.LeaseRequest{})
	require.NoError(t, err)
	require.Len(t, leased.Messages, 1)
}

// ledger holds what the server has answered, by body.
type ledger struct {
	sync.Mutex
	published, leased, acked map[string]bool
}

func (l *ledger) note(set map[string]bool, bodies ...wire.JSON) {
	l.Lock()
	defer l.Unlock()
	for _, body := range bodies {
		set[string(body)] = true
	}
}

// load publishes and consumes until the server is gone, and kills it after so many answers.
func (l *ledger) load(t *testing.T, s served, round, answers int) {
	t.Helper()
	q, answered := s.Queue("q"), make(chan struct{})
	var clients sync.WaitGroup
	for id := range 8 {
		clients.Go(func() {
			for n := 0; l.publish(t, q, fmt.Sprintf("%d.%d.%d", round, id, n), 1+id*id); n++ {
				answered <- struct{}{}
			}
		})
	}
	clients.Go(func() {
		for more := true; more; {
			more = l.consume(t, q)
		}
	})
	go func() { clients.Wait(); close(answered) }()
	for range answered {
		if answers--; answers == 0 {
			require.NoError(t, s.Process.Kill())
		}
	}
	require.LessOrEqual(t, answers, 0, "the server failed before it was killed")
	require.ErrorContains(t, s.Wait(), "killed")
}

func (l *ledger) publish(t *testing.T, q client.Queue, name string, count int) bool {
	t.Helper()
	var messages []wire.Outgoing
	var bodies []wire.JSON
	for i := range count {
		bodies = append(bodies, fmt.Appendf(nil, `"%s.%d"`, name, i))
		messages = append(messages, wire.Outgoing{Body: bodies[i]})
	}
	_, err := q.Publish(t.Context(), messages...)
	if err == nil {
		l.note(l.published, bodies...)
	}
	return err == nil
}

func (l *ledger) consume(t *testing.T, q client.Queue) bool {
	t.Helper()
	leased, err := q.Lease(t.Context(), wire.LeaseRequest{Max: 20, WaitSeconds: 20, LeaseSeconds: 3600})
	if err != nil || len(leased.Messages) == 0 {
		return err == nil
	}
	for _, message := range leased.Messages {
		l.note(l.leased, message.Body)
	}
	verdicts, err := q.Ack(t.Context(), wire.AckRequest{Receipts: client.Receipts(leased.Messages)})
	for i := range verdicts {
		l.note(l.acked, leased.Messages[i].Body)
	}
	return err == nil
}

func TestKillingTheServerLosesNoAnsweredPublishOrAck(t *testing.T) {
	u, random := newUser(t), rand.New(rand.NewPCG(1, 2))
	l := &ledger{published: map[string]bool{}, leased: map[string]bool{}, acked: map[string]bool{}}
	for round := range *kills {
		s := u.serve(t)
		_, err := s.Queue("q").Put(t.Context(), nil)
		require.NoError(t, err)
		l.load(t, s, round, 1+random.IntN(400))
	}

	stored := map[string]bool{}
	for message, err := range u.serve(t).Queue("q").Browse(t.Context(), wire.BrowseRequest{Paging: wire.Paging{Limit: wire.MaxListLimit}}) {
		require.NoError(t, err)
		body := string(message.Body)
		require.False(t, stored[body], "%s is doubled", body)
		require.False(t, l.acked[body], "%s came back after its ack", body)
		stored[body] = true
	}
	for body := range l.published {
		require.True(t, stored[body] || l.leased[body], "%s is lost", body)
	}
	t.Logf("%d kills: %d publishes answered, %d acked, %d still stored", *kills, len(l.published), len(l.acked), len(stored))
}
