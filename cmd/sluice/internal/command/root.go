// Package command holds the commands that call a deployment's API.
package command

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/cmd/sluice/internal/session"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

// Root returns the sluice command, with extra ones that run servers.
func Root(servers ...*cobra.Command) *cobra.Command {
	root := &cobra.Command{
		Use:   "sluice",
		Short: "A message queue on AWS Lambda and DynamoDB, or in one local process",
		Long: `Sluice is a message queue on AWS Lambda and DynamoDB, or in one local process.

SLUICE_URL, SLUICE_KEY and SLUICE_PROJECT choose the deployment. Without them,
commands reach the server that sluice serve or sluice demo started here.`,
		Example: `  sluice serve    # in a terminal of its own
  sluice queue create orders
  sluice publish orders '{"id": 1}'
  sluice work orders -- cat`,
		SilenceUsage: true, SilenceErrors: true,
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		root.Version = build.Main.Version
	}
	session.AddFlags(root)
	root.SetFlagErrorFunc(usageError)
	addGroup(root, "Messages:", publishCommand(), leaseCommand(), ackCommand(), workCommand(), browseCommand(),
		messageCommand(), viewCommand(), redriveCommand(), replayCommand(), purgeCommand())
	addGroup(root, "Monitoring:", statusCommand(), topCommand(), historyCommand(), alertsCommand(), notificationCommand(), auditCommand())
	addGroup(root, "Setting up:", destinationCommand(wire.Queue), topicCommand(), projectCommand(), keyCommand(), applyCommand())
	addGroup(root, "Servers and tools:", servers...)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}

// Execute runs the root command, reports its error, and returns the exit status.
func Execute(ctx context.Context, root *cobra.Command) int {
	const interrupted = 130
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	report := struct {
		Code   problem.Code `json:"code,omitempty"`
		Detail string       `json:"detail"`
	}{Detail: explain(err)}
	if refusal, ok := problem.As(err); ok {
		report.Code = refusal.Code
	}
	out := session.From(cmd).Out
	if out.Stdout = out.Stderr; out.JSON {
		_ = out.Value(report)
	} else {
		for line := range strings.Lines("sluice: " + report.Detail) {
			out.Note("%s", strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "  "))
		}
	}
	if ctx.Err() != nil {
		return interrupted
	}
	return 1
}

func explain(err error) string {
	switch {
	case errors.Is(err, client.ErrUnreachable):
		return err.Error() + "; check SLUICE_URL, or start a local server with sluice serve"
	case errors.Is(err, problem.Unauthorized):
		return err.Error() + "; check SLUICE_KEY"
	case errors.Is(err, context.Canceled):
		return "interrupted"
	}
	return err.Error()
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nUsage: %s (see --help)", err, cmd.UseLine())
}

// takes checks the number of arguments; most is unlimited if negative.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usageError(cmd, errors.New("an argument is missing"))
		case most >= 0 && len(args) > most:
			return usageError(cmd, fmt.Errorf("unexpected argument %.40q; quote an argument that has spaces", args[most]))
		}
		return nil
	}
}

// parent groups subcommands, and refuses an unknown one.
func parent(use, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Example: children[0].Example, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(children...)
	return cmd
}

// call is what a command's body works with.
type call struct {
	*session.Session
	api  *client.Client
	cmd  *cobra.Command
	args []string
}

func run(body func(context.Context, call) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		s := session.From(cmd)
		api, err := s.Client()
		if err != nil {
			return err
		}
		return body(cmd.Context(), call{s, api, cmd, args})
	}
}

func (c call) queue() client.Queue { return c.api.Queue(c.args[0]) }

// topicFlag lets a command's first argument name a topic.
func topicFlag(cmd *cobra.Command) { cmd.Flags().Bool("topic", false, "the name is a topic's") }

func kindOf(cmd *cobra.Command) wire.Kind {
	if topic, _ := cmd.Flags().GetBool("topic"); topic {
		return wire.Topic
	}
	return wire.Queue
}

func (c call) destination() client.Destination { return c.api.Destination(kindOf(c.cmd), c.args[0]) }

// destructive gives a command the flag that guard reads.
func destructive(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool("dry-run", false, "say what would happen, and change nothing")
	return cmd
}

func (c call) dryRun() bool {
	on, _ := c.cmd.Flags().GetBool("dry-run")
	return on
}

// guard does a destructive action once it is confirmed, or in a dry run only names it.
func (c call) guard(ctx context.Context, action string, do func() error) error {
	if c.dryRun() {
		return c.Out.Result(struct {
			Would string `json:"would"`
		}{action}, "This would %s.", action)
	}
	if err := c.Confirm(ctx, action); err != nil {
		return err
	}
	return do()
}

// remove is guard for deleting one thing, such as "the queue orders".
func (c call) remove(ctx context.Context, thing, name string, do func() error) error {
	return c.guard(ctx, "delete "+thing, func() error {
		if err := do(); err != nil {
			return err
		}
		return c.Out.Result(struct {
			Deleted string `json:"deleted"`
		}{name}, "Deleted %s.", thing)
	})
}

// show prints the fields of what a call returned.
func (c call) show(value any, err error) error {
	if err != nil {
		return err
	}
	return c.Out.Fields(value)
}

func printList[T any](c call, items iter.Seq2[T, error], columns output.Columns[T]) error {
	all, err := client.Collect(items)
	if err != nil {
		return err
	}
	return output.List(c.Out, all, columns)
}

// first stops after limit items, unless limit is 0.
func first[T any](items iter.Seq2[T, error], limit uint) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		seen := uint(0)
		for item, err := range items {
			if seen++; !yield(item, err) || seen == limit {
				return
			}
		}
	}
}
