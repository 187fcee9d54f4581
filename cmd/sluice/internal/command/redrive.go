package command

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

func redriveCommand() *cobra.Command {
	var request wire.RedriveRequest
	cmd := &cobra.Command{
		Use: "redrive DEAD-LETTER-QUEUE", Short: "Send dead letters back to their queues",
		Long:    "Send dead letters back to the queues that they came from. If it is interrupted, run it again.",
		Example: "  sluice redrive orders.dead --filter 'dead.detail.contains(\"timeout\")' --dry-run",
		Args:    takes(1, 1), ValidArgsFunction: firstArgumentName(),
		RunE: run(func(ctx context.Context, c call) error { return redrive(ctx, c, request) }),
	}
	filterFlag(cmd, &request.Filter)
	cmd.Flags().StringVar(&request.Into, "into", "", "send them to this `queue` instead")
	_ = cmd.RegisterFlagCompletionFunc("into", destinationNames(wire.Queue))
	return destructive(cmd)
}

func redrive(ctx context.Context, c call, request wire.RedriveRequest) error {
	target := cmp.Or(request.Into, "their queues")
	if c.previews() {
		trial := request
		trial.DryRun = true
		planned, err := redriveAll(ctx, c.queue(), trial)
		if err != nil {
			return err
		}
		action := fmt.Sprintf("move %s from %s to %s", output.Count(planned.Moved, "dead letter"), c.args[0], target)
		if c.dryRun() || planned.Moved == 0 {
			return c.Out.Result(planned, "This would %s.%s", action, skippedNote(planned))
		}
		if err := c.Confirm(ctx, action); err != nil {
			return err
		}
	}
	done, err := redriveAll(ctx, c.queue(), request)
	if err != nil {
		// A refusal of the request itself would only come again.
		if done.Moved > 0 || client.Temporary(err) || ctx.Err() != nil {
			c.Out.Note("Stopped after moving %s. Run it again to move the rest.", output.Count(done.Moved, "dead letter"))
		}
		return err
	}
	return c.Out.Result(done, "Moved %s to %s.%s", output.Count(done.Moved, "dead letter"), target, skippedNote(done))
}

func skippedNote(result wire.RedriveResult) string {
	if result.Skipped == 0 {
		return ""
	}
	return fmt.Sprintf(" Skipped %d with no queue to go back to; name one with --into.", result.Skipped)
}

func redriveAll(ctx context.Context, queue client.Queue, request wire.RedriveRequest) (total wire.RedriveResult, err error) {
	for stretch, err := range queue.Redrive(ctx, request) {
		if err != nil {
			return total, err
		}
		total.Moved += stretch.Moved
		total.Skipped += stretch.Skipped
	}
	return total, nil
}
