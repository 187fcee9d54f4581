package command

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

const (
	// exitBadMessage is EX_DATAERR of sysexits.h.
	exitBadMessage = 65
	// maxVariableBytes is under what any system allows one environment variable.
	maxVariableBytes = 30_000
	stderrTailBytes  = 512
	// killDelay is how long a command has between being told to stop and being killed.
	killDelay = 5 * time.Second
)

func workCommand() *cobra.Command {
	var options client.WorkerOptions
	var lease wire.LeaseRequest
	var timeout seconds
	grace := seconds(30)
	cmd := &cobra.Command{
		Use: "work QUEUE -- COMMAND [ARGUMENT...]", Short: "Run a command for each message, with the body on standard input",
		Long: `Run a command for each message, with the body on its standard input.

Exit status 0 acks the message and 65 dead-letters it. Any other fails it, to be
retried; the end of the command's standard error is kept as the reason. Leases are
extended while it runs. Ctrl-C lets running commands finish and releases the rest.

The command gets SLUICE_QUEUE, SLUICE_MESSAGE_ID, SLUICE_MESSAGE_KEY,
SLUICE_DELIVERIES and, if they fit in 30 KB, SLUICE_ATTRIBUTES as JSON.`,
		Example: "  sluice work orders -- jq .total\n  sluice work images --concurrency 8 --timeout 5m -- ./resize.sh",
		Args:    takes(2, -1), ValidArgsFunction: firstArgumentName(),
		RunE: run(func(ctx context.Context, c call) error {
			options.Lease, options.Grace = time.Duration(lease.LeaseSeconds)*time.Second, grace.duration()
			options.Consumer, options.MaxBacklog, options.Children = lease.Consumer, lease.MaxBacklog, lease.Children
			options.Filter, options.Select = lease.Filter, lease.Select
			return work(ctx, c, options, timeout.duration())
		}),
	}
	flags := cmd.Flags()
	flags.IntVar(&options.Concurrency, "concurrency", 1, "how many commands run at once")
	flags.IntVar(&options.Limit, "limit", 0, "exit after this many messages")
	flags.BoolVar(&options.UntilEmpty, "until-empty", false, "exit once nothing can be leased")
	flags.Var(&timeout, "timeout", "fail a message whose command runs longer than this")
	flags.Var(&grace, "grace", "how long running commands have to finish at shutdown")
	leaseFlags(cmd, &lease)
	return cmd
}

func work(ctx context.Context, c call, options client.WorkerOptions, timeout time.Duration) error {
	// A misspelt command would otherwise fail every message into the dead-letter queue.
	if _, err := exec.LookPath(c.args[1]); err != nil {
		return fmt.Errorf("%w; for a shell line, use -- sh -c '...'", err)
	}
	settings, err := c.queue().Get(ctx)
	if err != nil {
		return err
	}
	if !options.Children {
		noteChildren(c, settings, childrenFlagHint)
	}
	api, err := c.PatientClient()
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var streams sync.Mutex
	r := &runner{queue: c.args[0], argv: c.args[1:], timeout: timeout, stdout: shared(c.Out.Stdout, &streams), stop: stop}
	r.notes = output.Printer{Stderr: shared(c.Out.Stderr, &streams)}
	if c.Out.JSON {
		r.stdout = r.notes.Stderr
	}
	options.Logger = slog.New(slog.NewTextHandler(r.notes.Stderr, nil))
	err = api.Queue(r.queue).Work(ctx, r.handle, options)
	if cause := context.Cause(ctx); errors.Is(cause, errCannotRun) {
		err = errors.Join(cause, err)
	}
	totals := struct {
		Done   int64 `json:"done"`
		Failed int64 `json:"failed"`
	}{r.done.Load(), r.failed.Load()}
	if c.Out.JSON {
		return errors.Join(err, c.Out.Value(totals))
	}
	c.Out.Note("%d done, %d failed.", totals.Done, totals.Failed)
	return err
}

// errCannotRun is a fault that would fail every message into the dead-letter queue.
var errCannotRun = errors.New("stopped, and released the messages that were left")

type runner struct {
	queue        string
	argv         []string
	timeout      time.Duration
	stdout       io.Writer
	notes        output.Printer
	stop         context.CancelCauseFunc
	done, failed atomic.Int64
}

func (r *runner) handle(ctx context.Context, message wire.Message) error {
	err := r.execute(ctx, message)
	if err == nil {
		r.done.Add(1)
		return nil
	}
	if errors.Is(err, errCannotRun) {
		r.stop(err)
		return client.Postpone(0)
	}
	r.failed.Add(1)
	r.notes.Note("Message %s failed on delivery %d: %v", message.ID, message.Deliveries, err)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == exitBadMessage {
		return client.Reject(err)
	}
	return err
}

func (r *runner) execute(ctx context.Context, message wire.Message) error {
	if r.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, r.timeout, fmt.Errorf("timed out after %s", r.timeout))
		defer cancel()
	}
	var stderr tail
	process := exec.CommandContext(ctx, r.argv[0], r.argv[1:]...)
	process.Stdin = io.MultiReader(bytes.NewReader(message.Body), bytes.NewReader(message.Data))
	process.Stdout, process.Stderr = r.stdout, io.MultiWriter(r.notes.Stderr, &stderr)
	process.Env, process.WaitDelay = append(os.Environ(), r.variables(message)...), killDelay
	isolate(process)
	err := process.Run()
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay): // It succeeded, and left a child running.
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case process.Process == nil:
		return fmt.Errorf("%w: the command did not start: %w", errCannotRun, err)
	case readerGone(r.stdout):
		return fmt.Errorf("%w: standard output was closed", errCannotRun)
	case len(bytes.TrimSpace(stderr)) > 0:
		return fmt.Errorf("%w: %s", err, bytes.TrimSpace(stderr))
	}
	return err
}

func (r *runner) variables(message wire.Message) []string {
	variables := []string{
		"SLUICE_QUEUE=" + r.queue, "SLUICE_MESSAGE_ID=" + message.ID, "SLUICE_DELIVERIES=" + strconv.Itoa(message.Deliveries),
		"SLUICE_MESSAGE_KEY=" + strings.ReplaceAll(message.Key, "\x00", "\uFFFD"),
	}
	if attributes, err := wire.Marshal(message.Attributes); err == nil && len(attributes) <= maxVariableBytes {
		variables = append(variables, "SLUICE_ATTRIBUTES="+string(attributes))
	}
	return variables
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	*t = append(*t, data...)
	*t = (*t)[max(len(*t)-stderrTailBytes, 0):]
	return len(data), nil
}

// shared lets several commands write to one stream. A file needs no help.
func shared(stream io.Writer, lock *sync.Mutex) io.Writer {
	if _, isFile := stream.(*os.File); isFile {
		return stream
	}
	return lockedWriter{stream, lock}
}

type lockedWriter struct {
	stream io.Writer
	lock   *sync.Mutex
}

func (w lockedWriter) Write(data []byte) (int, error) {
	w.lock.Lock()
	defer w.lock.Unlock()
	return w.stream.Write(data)
}
