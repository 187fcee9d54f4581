// Package command holds the commands that call a deployment's API.
package command

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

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
