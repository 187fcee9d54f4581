package command

import (
	"context"

	"github.com/spf13/cobra"
)

func messageCommand() *cobra.Command {
	show := &cobra.Command{
		Use: "show QUEUE ID", Short: "Show one message without leasing it", Example: "  sluice message show orders ID",
		Args: takes(2, 2), ValidArgsFunction: firstArgumentName(),
		RunE: run(func(ctx context.Context, c call) error { return c.show(c.queue().Message(ctx, c.args[1])) }),
	}
	remove := destructive(&cobra.Command{
		Use: "delete QUEUE ID", Short: "Delete one message, whoever holds it", Example: "  sluice message delete orders ID",
		Args: takes(2, 2), ValidArgsFunction: firstArgumentName(),
		RunE: run(func(ctx context.Context, c call) error {
			id := c.args[1]
			return c.remove(ctx, "the message "+id+" from "+c.args[0], id, func() error { return c.queue().DeleteMessage(ctx, id) })
		}),
	})
	return parent("message", "Show or delete one message by its id", show, remove)
}
