package command

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

// leaseFlags are those that lease and work share.
func leaseFlags(cmd *cobra.Command, lease *wire.LeaseRequest) {
	flags := cmd.Flags()
	flags.Var((*seconds)(&lease.LeaseSeconds), "lease", "how long a lease lasts (default: the queue's)")
	flags.StringVar(&lease.Consumer, "consumer", "", "whose backlog this counts against (default: the key's name)")
	flags.IntVar(&lease.MaxBacklog, "max-backlog", 0, "the most that this consumer may hold")
	flags.BoolVar(&lease.Children, "children", false, "lease from the queue's children too")
	filterFlags(cmd, &lease.Filter, &lease.Select)
}

func filterFlag(cmd *cobra.Command, filter *string) {
	cmd.Flags().StringVar(filter, "filter", "", "a CEL `expression` that a message must match")
}

func filterFlags(cmd *cobra.Command, filter *string, fields *[]string) {
	filterFlag(cmd, filter)
	cmd.Flags().StringSliceVar(fields, "select", nil, "keep only these `fields` of the body, as dotted paths")
}

func leaseCommand() *cobra.Command {
	var lease wire.LeaseRequest
	var ack bool
	cmd := &cobra.Command{
		Use: "lease QUEUE", Short: "Take messages, which come back unless they are acked",
		Example: "  sluice lease orders --max 10 --wait 20\n  sluice lease orders --json | jq -r '.messages[].receipt' | sluice ack orders",
		Args:    takes(1, 1), ValidArgsFunction: firstArgumentName(),
		RunE: run(func(ctx context.Context, c call) error {
			result, err := c.queue().Lease(ctx, lease)
			if err != nil {
				return err
			}
			if err := printLeased(c.Out, result); err != nil || !ack {
				return err
			}
			_, err = ackAll(ctx, c.queue(), wire.AckRequest{Receipts: client.Receipts(result.Messages)})
			return err
		}),
	}
	cmd.Flags().IntVar(&lease.Max, "max", 1, "the most messages to take, up to 1,000")
	cmd.Flags().Var((*seconds)(&lease.WaitSeconds), "wait", "how long to wait for one, up to 20s")
	cmd.Flags().BoolVar(&ack, "ack", false, "ack the messages once they are printed")
	leaseFlags(cmd, &lease)
	return cmd
}

func printLeased(out *output.Printer, result wire.LeaseResult) error {
	if out.JSON {
		return out.Value(result)
	}
	return output.List(out, result.Messages, output.Columns[wire.Message]{
		Header: []string{"ID", "DELIVERIES", "RECEIPT", "BODY"}, Empty: "No messages.",
		Row: func(m wire.Message) []any { return []any{m.ID, m.Deliveries, m.Receipt, bodyText(m)} },
	})
}

func bodyText(message wire.Message) string {
	if message.Body == nil {
		return fmt.Sprintf("%q", message.Data)
	}
	return string(message.Body)
}
