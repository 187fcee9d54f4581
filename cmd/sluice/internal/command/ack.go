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
