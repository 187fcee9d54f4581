package command

import (
	"context"
	"iter"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/cmd/sluice/internal/session"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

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

// previews reports whether the action will be shown to anyone, and so is worth counting first.
func (c call) previews() bool { return c.dryRun() || !c.Confirmed() }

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
