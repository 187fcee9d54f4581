package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/cmd/sluice/internal/records"
	"github.com/sluice/sluice/cmd/sluice/internal/upload"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

type publishOptions struct {
	message        wire.Outgoing
	attributes     []string
	priority       int
	delay          seconds
	text           bool
	dataFile, file string
	idempotencyKey string
	delimiter      string
	reading        records.Options
	job            upload.Job
}

var (
	singleFlags = []string{"text", "data", "dedup-id", "barrier", "idempotency-key"}
	fileFlags   = []string{
		"file", "format", "key-field", "dedup-field", "envelope", "delimiter", "header-line", "all-rows", "encoding",
		"batch", "parallel", "restart", "journal",
	}
)

func publishCommand() *cobra.Command {
	var o publishOptions
	cmd := &cobra.Command{
		Use: "publish QUEUE [BODY | --file FILE]", Short: "Publish a message, or every record of a file",
		Long: `Publish one message, or every record of a file or of standard input: JSON Lines,
a JSON array, CSV, or an export from browse.

A file is published exactly once. After an interruption or a bad record, run the
same command again, however much later, and it goes on from where it stopped.`,
		Example: `  sluice publish orders '{"id": 1, "total": 25}' --attribute source=shop
  sluice publish imports --file customers.csv --spread --key-field country
  jq -c '.items[]' dump.json | sluice publish events --topic`,
		Args: takes(1, 2), ValidArgsFunction: firstArgumentName(),
		RunE: run(func(ctx context.Context, c call) error {
			if err := o.finish(c); err != nil {
				return err
			}
			if len(c.args) == 2 || o.dataFile != "" {
				return publishOne(ctx, c, o)
			}
			return publishFile(ctx, c, o)
		}),
	}
	cmd.Flags().SortFlags = false
	o.addMessageFlags(cmd)
	o.addFileFlags(cmd)
	return cmd
}

func (o *publishOptions) addMessageFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	topicFlag(cmd)
	flags.StringArrayVar(&o.attributes, "attribute", nil, "an attribute, as `name=value`; repeatable")
	flags.StringVar(&o.message.Key, "key", "", "orders messages on an ordered queue, and picks the child with --spread")
	flags.IntVar(&o.priority, "priority", 0, "0 to 255, highest first")
	flags.Var(&o.delay, "delay", "deliver only after this long")
	flags.BoolVar(&o.job.Spread, "spread", false, "deal the messages over the queue's children")
	flags.BoolVar(&o.text, "text", false, "BODY is a string, even if it looks like JSON")
	flags.StringVar(&o.dataFile, "data", "", "publish the bytes of this `file` as one message")
	flags.StringVar(&o.message.DedupID, "dedup-id", "", "a repeat of this id within the queue's window is not delivered")
	flags.BoolVar(&o.message.Barrier, "barrier", false, "deliver after all before it is finished, and hold back all after it")
	flags.StringVar(&o.idempotencyKey, "idempotency-key", "", "makes it safe to repeat this command within the queue's window")
}

func (o *publishOptions) addFileFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&o.file, "file", "f", "", "publish each record of this `file`; - is standard input")
	flags.StringVar((*string)(&o.reading.Format), "format", "", "json, jsonl, csv or lines (default: by the file)")
	flags.StringVar(&o.reading.KeyField, "key-field", "", "take each record's key from this column or dotted `path`")
	flags.StringVar(&o.reading.DedupField, "dedup-field", "", "take each record's dedupId from this column or dotted `path`")
	flags.BoolVar(&o.reading.Envelope, "envelope", false, `each record is a whole message, as {"body": ..., "priority": ...}`)
	flags.StringVar(&o.delimiter, "delimiter", "", "CSV: the `character` between columns, or tab (default: by the file)")
	flags.IntVar(&o.reading.HeaderLine, "header-line", 0, "CSV: the `line` that has the column names (default: by the file)")
	flags.BoolVar(&o.reading.AllRows, "all-rows", false, "CSV: publish even rows that look like units, totals or a repeated header")
	flags.StringVar(&o.reading.Encoding, "encoding", "", "the file's encoding, such as windows-1252 (default UTF-8)")
	flags.IntVar(&o.job.Batch, "batch", wire.MaxBatch, "the most messages in a request")
	flags.IntVar(&o.job.Parallel, "parallel", 0, "requests at once; 1 keeps the file's order (default 4, or 1 for an ordered queue)")
	flags.BoolVar(&o.job.Restart, "restart", false, "publish everything again, whatever earlier runs published")
	flags.StringVar(&o.job.Journal, "journal", "", "keep the progress in this `file` (default: in the user's configuration folder)")
	completeFlag(cmd, "format", "json", "jsonl", "csv", "lines")
}

// finish refuses flags that would have no effect, and puts the others into the message.
func (o *publishOptions) finish(c call) error {
	unfit, subject := singleFlags, "a file"
	if len(c.args) == 2 || o.dataFile != "" {
		unfit, subject = fileFlags, "a single message"
	}
	for _, flag := range unfit {
		if c.cmd.Flags().Changed(flag) {
			return usageError(c.cmd, fmt.Errorf("--%s does not apply to %s", flag, subject))
		}
	}
	o.message.Priority, o.message.DelaySeconds = ifGiven(c.cmd, "priority", o.priority), ifGiven(c.cmd, "delay", int(o.delay))
	o.message.Attributes = map[string]string{}
	for _, attribute := range o.attributes {
		name, value, found := strings.Cut(attribute, "=")
		if !found {
			return fmt.Errorf("--attribute %q must be name=value", attribute)
		}
		o.message.Attributes[name] = value
	}
	return nil
}

func publishOne(ctx context.Context, c call, o publishOptions) (err error) {
	switch {
	case o.dataFile == "":
		o.message.Body, err = bodyOf(c.args[1], o.text)
	case len(c.args) == 2:
		err = usageError(c.cmd, errors.New("give a body or --data, not both"))
	default:
		o.message.Data, err = readData(c, o.dataFile)
	}
	if err != nil {
		return err
	}
	batch := wire.PublishRequest{Messages: []wire.Outgoing{o.message}, Spread: o.job.Spread}
	result, err := c.destination().PublishBatch(ctx, batch, o.idempotencyKey)
	switch {
	case err != nil:
		return err
	case result.Duplicates > 0:
		c.Out.Note("It repeats the dedupId of an earlier message, and will not be delivered.")
	case result.Subscribers != nil && *result.Subscribers == 0:
		c.Out.Note("It reached no subscriber.")
	}
	return c.Out.Result(result, "%s", result.IDs[0])
}

// bodyOf takes JSON as it is and plain words as a string, but refuses what is likely a mistyped object.
func bodyOf(argument string, asText bool) (wire.JSON, error) {
	switch {
	case !utf8.ValidString(argument):
		return nil, errors.New("the body is not UTF-8; publish bytes with --data FILE")
	case !asText && wire.JSON(argument).IsValid(wire.Lenient):
		return wire.JSON(strings.TrimSpace(argument)), nil
	case !asText && strings.IndexAny(strings.TrimLeft(argument, " \t\r\n'"), `{["`) == 0:
		return nil, errors.New("the body is not valid JSON; check its quotes, or pass --text to publish it as a string")
	}
	message, err := client.Encode(argument)
	return message.Body, err
}

// openInput takes - for standard input.
func openInput(c call, name string) (io.ReadCloser, error) {
	if name == "-" {
		return io.NopCloser(c.Stdin()), nil
	}
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder; name a file", name)
	}
	return os.Open(name)
}

func readData(c call, name string) ([]byte, error) {
	input, err := openInput(c, name)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	data, err := io.ReadAll(io.LimitReader(input, wire.MaxMessageBytes+1))
	if len(data) > wire.MaxMessageBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %s", name, output.Count(wire.MaxMessageBytes, "byte"))
	}
	return data, err
}
