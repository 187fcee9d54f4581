package command_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/cmd/sluice/internal/upload"
	"github.com/sluice/sluice/shared/wire"
)

func TestPublishLeaseAndAck(t *testing.T) {
	s := newShell(t)
	s.ok("queue create orders")
	const body = `{"b": 12345678901234567890, "a": "\u00e9"}`
	id := strings.TrimSpace(s.ok("publish orders --attribute a=b=c --priority 3", body))
	s.ok("publish orders hello --delay 1h")
	s.fails("not valid JSON", "publish orders", `{"a":1`)
	s.fails("--key-field does not apply", "publish orders 1 --key-field k")
	s.fails("queue_not_found", "publish absent 1")

	leased := decode[wire.LeaseResult](s, "lease orders --max 10").Messages
	require.Len(t, leased, 1)
	require.Equal(t, []any{id, body, "b=c", 3}, []any{leased[0].ID, string(leased[0].Body), leased[0].Attributes["a"], leased[0].Priority})
	s.ok("ack orders --outcome cancel --seconds 0", leased[0].Receipt)
	again := decode[wire.LeaseResult](s, "lease orders").Messages
	s.fails("the lease had ended", "ack orders", leased[0].Receipt)
	require.Equal(t, "1 ok, 0 gone, 0 lost.\n", s.piping(again[0].Receipt+"\n").ok("ack orders"))

	require.Equal(t, []string{`"hello"`}, s.bodies("browse orders"))
	require.Regexp(t, `orders +0s +0 +0 +1 +0`, s.ok("status"))
	s.ok("publish orders 7")
	s.ok("lease orders --ack")
	require.EqualValues(t, 2, s.status("orders").Consumed)
}

func TestNothingIsDestroyedWithoutConsent(t *testing.T) {
	s := newShell(t)
	s.ok("queue create a")
	s.ok("queue create b")
	s.piping("1\n2\n").ok("publish a")
	id := strings.TrimSpace(s.ok("publish b 3"))

	s.piping("y\n").fails("remove 2 messages from a and 1 message from b, and there is no terminal", "purge a b")
	s.fails("queue_not_found", "purge a absent --yes")
	s.fails("--yes", "message delete b", id)
	s.fails("has 2 messages; add --force", "queue delete a --yes")
	s.fails("--yes", "queue delete a --force")
	require.Contains(t, s.ok("purge a --yes --dry-run"), "would remove 2 messages")
	require.EqualValues(t, 3, s.status("a").Pending+s.status("b").Pending)

	require.JSONEq(t, `[{"queue":"a","removed":2,"exact":true}]`, s.ok("purge a --yes --json"))
	require.Contains(t, s.ok("message show b", id), "waiting")
	s.ok("message delete b --yes", id)
	s.ok("queue delete b --yes")
	require.Empty(t, decode[[]wire.Listed](s, "queue list --prefix b"))
	require.Contains(t, s.ok("audit"), "queue.purge")
}

func TestAFileIsPublishedOnceAndABadLineIsNamed(t *testing.T) {
	s := newShell(t)
	s.ok("queue create people --children 4")
	path := s.file("people.csv", "\ufeffStaff;\r\n\r\nName;Team\r\nAda;x\r\nBob;y\r\nCy\r\nDee;x\r\n")
	const publish = "publish people --spread --key-field team --file"
	require.Contains(t, s.fails("people.csv, line 6", publish, path), "2 records on lines 4 to 5")

	s.file("people.csv", "Name,Team\nAda,x\nBob,y\nCy,y\nDee,x\n")
	report := decode[upload.Report](s, publish, path)
	require.Equal(t, []int64{2, 2}, []int64{report.Published, report.Earlier})
	teams := map[string]map[string]bool{"x": {}, "y": {}}
	leased := decode[wire.LeaseResult](s, "lease people --children --max 10").Messages
	for _, message := range leased {
		teams[message.Key][message.Queue] = true
	}
	require.Equal(t, []int{4, 1, 1}, []int{len(leased), len(teams["x"]), len(teams["y"])})
}

func TestAnExportFromBrowseIsPublishedBackAsItWas(t *testing.T) {
	s := newShell(t)
	s.ok("queue create from")
	s.ok("queue create to")
	s.ok("publish from --priority 9 --key k --attribute a=b", "{\n \"a\": 1.0 }")
	s.ok("publish from --data", s.file("bytes", "\x00\xff"))
	s.piping(s.ok("browse from")).ok("publish to")

	originals, copies := decode[[]wire.Message](s, "browse from"), decode[[]wire.Message](s, "browse to")
	require.Len(t, copies, 2)
	for i := range copies {
		copies[i].ID = originals[i].ID
	}
	require.Equal(t, originals, copies)
	require.Len(t, s.bodies("browse from --limit 1"), 1)
}

func TestWorkSettlesByExitStatus(t *testing.T) {
	s := newShell(t)
	s.ok("queue create jobs --max-deliveries 1")
	s.piping("0\n1\n65\n").ok("publish jobs --key k --attribute a=b")
	s.fails("executable file not found", "work jobs -- no-such-command")

	const script = `code=$(cat); echo "$code $SLUICE_QUEUE $SLUICE_MESSAGE_KEY $SLUICE_DELIVERIES $SLUICE_ATTRIBUTES"; echo "oops $code" >&2; exit $code`
	require.Equal(t, "0 jobs k 1 {\"a\":\"b\"}\n1 jobs k 1 {\"a\":\"b\"}\n65 jobs k 1 {\"a\":\"b\"}\n", s.ok("work jobs --limit 3 -- sh -c", script))
	s.ok("publish jobs 2")
	require.JSONEq(t, `{"done":0,"failed":1}`, s.ok("work jobs --json --limit 1 --timeout 1 -- sleep 600"))
	s.pass(wire.ActivityStep)

	reasons := map[string]string{}
	for _, message := range decode[[]wire.Message](s, "browse jobs.dead") {
		reasons[string(message.Body)] = string(message.Dead.Reason) + ": " + message.Dead.Detail
	}
	require.Equal(t, map[string]string{
		"1": "max_deliveries: exit status 1: oops 1", "65": "forced_expire: exit status 65: oops 65", "2": "max_deliveries: timed out after 1s",
	}, reasons)
	require.EqualValues(t, 1, s.status("jobs").Consumed)
}

func TestWorkStopsWhenNoMessageCouldSucceed(t *testing.T) {
	s := newShell(t)
	s.ok("queue create jobs --max-deliveries 1")
	s.piping("1\n2\n3\n").ok("publish jobs")
	script := s.file("no-interpreter", "cat\n")
	require.NoError(t, os.Chmod(script, 0o700))
	s.fails("the command did not start", "work jobs --limit 3 --", script)

	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer writer.Close()
	require.NoError(t, reader.Close())
	s.writingTo(writer).fails("standard output was closed", "work jobs --limit 3 -- cat")

	status := s.status("jobs")
	require.Equal(t, []int64{3, 0}, []int64{status.Waiting, status.Dead})
}

func TestABaseSaysThatItsChildrenAreLeftOut(t *testing.T) {
	s := newShell(t)
	s.ok("queue create jobs --children 2")
	s.ok("publish jobs 1")
	s.ok("publish jobs 1")
	for line, noted := range map[string]bool{
		"status jobs": true, "browse jobs": true, "purge jobs --dry-run": true, "work jobs --limit 1 -- true": true,
		"status jobs --children": false, "status jobs01": false, "status jobs --json": false,
	} {
		_, stderr, status := s.run(line)
		require.Zero(t, status, line)
		require.Equal(t, noted, strings.Contains(stderr, "leaves out the 2 children of jobs"), line)
	}
}

func TestRedriveAndReplay(t *testing.T) {
	s := newShell(t)
	s.ok("queue create jobs --replay 1d")
	s.ok("queue create again")
	s.piping("1\n2\n3\n").ok("publish jobs")
	s.ok("work jobs --limit 3 -- sh -c", "exit 65")

	require.Equal(t, 2, decode[wire.RedriveResult](s, "redrive jobs.dead --dry-run --filter body>1").Moved)
	s.fails("move 2 dead letters", "redrive jobs.dead --filter body>1")
	require.Contains(t, s.ok("redrive jobs.dead --filter body>1 --yes"), "Moved 2 dead letters")
	require.Equal(t, []string{"1"}, s.bodies("browse jobs.dead"))

	s.ok("lease jobs --max 10 --ack")
	require.Contains(t, s.bodies("replay jobs --from 1h --filter body==3"), "3")
	s.fails("--yes", "replay jobs --into again")
	replayed := decode[wire.ReplayResult](s, "replay jobs --into again --yes").Replayed
	require.Positive(t, replayed)
	require.EqualValues(t, replayed, s.status("again").Waiting)
}

func TestMessageTextCannotActOnATerminalOrASpreadsheet(t *testing.T) {
	s := newShell(t)
	s.ok("queue create q")
	id := strings.TrimSpace(s.ok("publish q --attribute", "\x1b[2J=\x07", "{\"who\":\"=cmd()\\u001b[31m\u009b\u202e\",\"n\":-5}"))
	for _, line := range []string{"view q --group-by body.who", "view q --group-by body.who --csv", "message show q " + id, "lease q"} {
		shown := s.ok(line)
		require.Contains(t, shown, "cmd()")
		require.False(t, strings.ContainsAny(shown, "\x1b\x07\u009b\u202e"), "%q", shown)
	}
	s.ok("view q --group-by body.who --sum body.n --save who")
	require.Equal(t, "body.who,count,sum(body.n)\n"+`'=cmd()\u001b[31m\u009b\u202e,1,-5`+"\n", s.ok("view q who --csv"))
	require.Contains(t, s.ok("view q --list"), "sum(body.n)")
	s.ok("view q --delete who --yes")
	require.Empty(t, decode[[]wire.SavedView](s, "view q --list"))
}
