package command

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"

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

func ackCommand() *cobra.Command {
	var ack wire.AckRequest
	var wait seconds
	cmd := &cobra.Command{
		Use: "ack QUEUE [RECEIPT...]", Short: "Finish, fail, release, extend or dead-letter leased messages",
		Long:    "Settle leased messages. Without receipts as arguments, they are read from standard input.\nThe exit status is 1 if a receipt is no longer its lease's.",
		Example: "  sluice ack orders RECEIPT\n  sluice ack orders RECEIPT --outcome cancel --seconds 30 --reason 'card declined'",
		Args:    takes(1, -1), ValidArgsFunction: firstArgumentName(),
		RunE: run(func(ctx context.Context, c call) error {
			var err error
			if ack.Receipts, err = receiptsOf(c); err != nil {
				return err
			}
			ack.Seconds = ifGiven(c.cmd, "seconds", int(wait))
			verdicts, err := ackAll(ctx, c.queue(), ack)
			if err != nil {
				return err
			}
			return printVerdicts(c.Out, verdicts)
		}),
	}
	cmd.Flags().StringVar((*string)(&ack.Outcome), "outcome", "done", "done, cancel, release, extend or expire")
	cmd.Flags().Var(&wait, "seconds", "cancel, release: when to deliver again; extend: the new lease")
	cmd.Flags().StringVar(&ack.Reason, "reason", "", "cancel, expire: the error, kept for the dead letter")
	completeFlag(cmd, "outcome", "done", "cancel", "release", "extend", "expire")
	return cmd
}

func receiptsOf(c call) ([]string, error) {
	if len(c.args) > 1 {
		return c.args[1:], nil
	}
	if output.IsTerminal(c.Stdin()) {
		return nil, usageError(c.cmd, errors.New("give receipts as arguments or on standard input"))
	}
	var receipts []string
	words := bufio.NewScanner(c.Stdin())
	for words.Split(bufio.ScanWords); words.Scan(); {
		receipts = append(receipts, words.Text())
	}
	return receipts, words.Err()
}

func ackAll(ctx context.Context, queue client.Queue, ack wire.AckRequest) ([]wire.Verdict, error) {
	var all []wire.Verdict
	for receipts := range slices.Chunk(ack.Receipts, wire.MaxBatch) {
		part := ack
		part.Receipts = receipts
		verdicts, err := queue.Ack(ctx, part)
		if err != nil {
			return nil, fmt.Errorf("after %d of %d receipts: %w", len(all), len(ack.Receipts), err)
		}
		all = append(all, verdicts...)
	}
	return all, nil
}

func printVerdicts(out *output.Printer, verdicts []wire.Verdict) error {
	counts := map[wire.Verdict]int{}
	for _, verdict := range verdicts {
		counts[verdict]++
	}
	err := out.Result(wire.AckResult{Results: verdicts}, "%d ok, %d gone, %d lost.", counts[wire.OK], counts[wire.Gone], counts[wire.Lost])
	if err == nil && counts[wire.Lost] > 0 {
		return fmt.Errorf("the lease had ended for %s, which will be delivered again", output.Count(counts[wire.Lost], "message"))
	}
	return err
}
