package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/cmd/sluice/internal/records"
	"github.com/sluice/sluice/cmd/sluice/internal/upload"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

const maxParallel = 64

func publishFile(ctx context.Context, c call, o publishOptions) error {
	if err := o.finishJob(c); err != nil {
		return err
	}
	// The job waits out an outage, but a wrong URL should show at once.
	if _, err := c.destination().Get(ctx); errors.Is(err, client.ErrUnreachable) {
		return err
	}
	input, err := openInput(c, cmp.Or(o.file, "-"))
	if err != nil {
		return err
	}
	defer input.Close()
	size := int64(-1)
	// A pipe with a name, as from <(command), is a stream all the same.
	if info, err := os.Stat(o.file); err == nil && info.Mode().IsRegular() && o.file != "-" && o.file != os.Stdin.Name() {
		size = info.Size()
		if o.job.Path, err = realPath(o.file); err != nil {
			return err
		}
	}
	watched, clearBar := withProgress(c.Out, input, size)
	o.reading.Name, o.reading.Defaults = o.file, o.message
	o.reading.Notice = func(text string) { c.Out.Note("%s", text) }
	o.job.Records = records.Read(watched, o.reading)
	report, err := upload.Run(ctx, o.job)
	clearBar()
	if _, bad := errors.AsType[*records.Error](err); bad {
		err = fmt.Errorf("%s, %w", cmp.Or(o.file, "standard input"), err)
	}
	return errors.Join(err, printReport(c.Out, c.args[0], report))
}

func realPath(name string) (string, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

func (o *publishOptions) finishJob(c call) (err error) {
	delimiter := []rune(strings.NewReplacer("tab", "\t", `\t`, "\t").Replace(o.delimiter))
	switch {
	case o.file == "" && output.IsTerminal(c.Stdin()):
		return usageError(c.cmd, errors.New("give a body, or --file, or pipe records in"))
	case o.job.Batch < 1 || o.job.Batch > wire.MaxBatch:
		return fmt.Errorf("--batch must be 1 to %d", wire.MaxBatch)
	case o.job.Parallel < 0 || o.job.Parallel > maxParallel:
		return fmt.Errorf("--parallel must be 1 to %d", maxParallel)
	case o.reading.HeaderLine < 0:
		return errors.New("--header-line counts from 1")
	case len(delimiter) > 1 || strings.ContainsAny(string(delimiter), "\"\r\n"):
		return errors.New("--delimiter must be one character, or tab")
	case len(delimiter) == 1:
		o.reading.Delimiter = delimiter[0]
	}
	if o.job.Journal == "" {
		folder, err := c.SettingsDir()
		if err != nil {
			return fmt.Errorf("there is nowhere to keep the progress (%w); name a file with --journal", err)
		}
		o.job.JournalDir = filepath.Join(folder, "journals")
	}
	o.job.Kind, o.job.Name = kindOf(c.cmd), c.args[0]
	o.job.Client, err = c.PatientClient()
	return err
}

// withProgress draws a bar on a terminal as input is read. A size of -1 is unknown.
func withProgress(out *output.Printer, input io.Reader, size int64) (watched io.Reader, finish func()) {
	if !output.IsTerminal(out.Stderr) || size == 0 {
		return input, func() {}
	}
	bar := progressbar.NewOptions64(size,
		progressbar.OptionSetWriter(out.Stderr), progressbar.OptionSetDescription("Publishing"), progressbar.OptionShowBytes(true),
		progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	return io.TeeReader(input, bar), func() {
		_ = bar.Clear()
		_ = bar.Exit()
	}
}

func printReport(out *output.Printer, destination string, report upload.Report) error {
	if out.JSON {
		return out.Value(report)
	}
	lines := []string{fmt.Sprintf("Published %s to %s.", output.Count(report.Published, "message"), destination)}
	add := func(applies bool, format string, args ...any) {
		if applies {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	add(report.Earlier > 0, "Passed over %s that an earlier run published; --restart publishes them again.", output.Count(report.Earlier, "record"))
	add(report.Duplicates > 0, "%s repeated a dedupId, and will not be delivered.", output.Count(report.Duplicates, "message"))
	add(report.Unheard > 0, "%s reached no subscriber.", output.Count(report.Unheard, "message"))
	add(!report.Complete && len(report.Stored) > 0, "Stored so far: %s.", describeSpans(report.Stored))
	add(len(report.Unanswered) > 0, "Sent with no answer: %s.", describeSpans(report.Unanswered))
	add(!report.Complete && len(report.Stored)+len(report.Unanswered) > 0, "Run the same command again, without --restart, to publish the rest with no duplicates.")
	for _, line := range lines {
		if err := out.Line("%s", line); err != nil {
			return err
		}
	}
	return nil
}

func describeSpans(spans []upload.Span) string {
	parts := make([]string, len(spans))
	for i, span := range spans {
		if parts[i] = fmt.Sprintf("%s on lines %d to %d", output.Count(span.Records, "record"), span.From, span.To); span.From == span.To {
			parts[i] = fmt.Sprintf("%s on line %d", output.Count(span.Records, "record"), span.From)
		}
	}
	return strings.Join(parts, ", ")
}
