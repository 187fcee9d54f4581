package command

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/shared/wire"
)

func replayCommand() *cobra.Command {
	var request wire.ReplayRequest
	var limit uint
	cmd := &cobra.Command{
		Use: "replay QUEUE", Short: "Read finished messages again, or publish them into a queue",
		Long:    "Replay the finished messages that a queue or topic keeps for its replaySeconds.\nWithout --into they are printed, as by browse.",
		Example: "  sluice replay orders --from 2h\n  sluice replay events --topic --from 2030-01-31T09:00:00Z --into billing",
		Args:    takes(1, 1), ValidArgsFunction: firstArgumentName(),
		RunE: run(func(ctx context.Context, c call) error {
			request.From, request.To = replayBound(request.From), replayBound(request.To)
			if request.Into != "" {
				action := fmt.Sprintf("publish the matching finished messages of %s into %s, to be handled again", c.args[0], request.Into)
				return c.guard(ctx, action, func() error { return replayInto(ctx, c, request) })
			}
			return printMessages(c, c.destination().Replayed(ctx, request), messageLimit(c, limit))
		}),
	}
	cmd.Flags().StringVar(&request.From, "from", "", "start at a time in RFC 3339, a time ago such as 2h, or a message id")
	cmd.Flags().StringVar(&request.To, "to", "", "end there, in the same forms")
	cmd.Flags().StringVar(&request.Into, "into", "", "publish them to this `queue`")
	cmd.Flags().StringVar(&request.Cursor, "cursor", "", "go on from where an earlier replay stopped")
	_ = cmd.RegisterFlagCompletionFunc("into", destinationNames(wire.Queue))
	filterFlag(cmd, &request.Filter)
	limitFlag(cmd, &limit)
	topicFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("into", "limit")
	return destructive(cmd)
}

func replayBound(text string) string {
	var ago seconds
	if ago.Set(text) != nil {
		return text
	}
	return time.Now().Add(-ago.duration()).UTC().Format(time.RFC3339)
}

// replayInto ends between stretches when interrupted, so that the cursor that it prints repeats nothing.
func replayInto(ctx context.Context, c call, request wire.ReplayRequest) error {
	total := wire.ReplayResult{Cursor: request.Cursor}
	for stretch, err := range c.destination().Replay(context.WithoutCancel(ctx), request) {
		if err == nil {
			total.Replayed, total.Cursor, err = total.Replayed+stretch.Replayed, stretch.Cursor, ctx.Err()
		}
		if err != nil && total.Cursor != "" {
			c.Out.Note("Stopped after %s. Go on with: --from=%q --to=%q --cursor=%s", output.Count(total.Replayed, "message"), request.From, request.To, total.Cursor)
		}
		if err != nil {
			return err
		}
	}
	return c.Out.Result(total, "Replayed %s into %s.", output.Count(total.Replayed, "message"), request.Into)
}
