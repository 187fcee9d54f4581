package command

import (
	"context"
	"fmt"
	"iter"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/cmd/sluice/internal/records"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

// screenful is how many messages a terminal is shown unless told otherwise.
const screenful = 50

func browseCommand() *cobra.Command {
	var browse wire.BrowseRequest
	var limit uint
	cmd := &cobra.Command{
		Use: "browse QUEUE", Short: "Read or export messages without leasing them",
		Long: `Read unfinished messages without leasing them. A terminal gets a table. With
--json, or into a file or pipe, it writes an export that publish --file reads back.`,
		Example: "  sluice browse orders --filter 'body.total > 100' --select id,total\n  sluice browse orders.dead > failed.json",
		Args:    takes(1, 1), ValidArgsFunction: firstArgumentName(),
		RunE: run(func(ctx context.Context, c call) error {
			noteChildrenOf(ctx, c, c.args[0], "browse each by its own name")
			limit = messageLimit(c, limit)
			if browse.Limit = wire.MaxListLimit; limit > 0 {
				browse.Limit = int(min(limit, wire.MaxListLimit))
			}
			return printMessages(c, c.queue().Browse(ctx, browse), limit)
		}),
	}
	filterFlags(cmd, &browse.Filter, &browse.Select)
	limitFlag(cmd, &limit)
	return cmd
}

func limitFlag(cmd *cobra.Command, limit *uint) {
	cmd.Flags().UintVar(limit, "limit", 0, fmt.Sprintf("the most messages to print; 0 is all (default: %d in a table, all in an export)", screenful))
}

func exporting(c call) bool { return c.Out.JSON || !output.IsTerminal(c.Out.Stdout) }

func messageLimit(c call, given uint) uint {
	if exporting(c) || c.cmd.Flags().Changed("limit") {
		return given
	}
	return screenful
}

func printMessages(c call, messages iter.Seq2[wire.Message, error], limit uint) error {
	messages = first(messages, limit)
	if exporting(c) {
		return c.Out.Array(func(yield func([]byte, error) bool) {
			for message, err := range messages {
				var encoded []byte
				if err == nil {
					encoded, err = records.Export(message)
				}
				if !yield(encoded, err) {
					return
				}
			}
		})
	}
	all, err := client.Collect(messages)
	if err != nil {
		return err
	}
	if limit > 0 && uint(len(all)) == limit {
		defer c.Out.Note("These are the first %d; --limit 0 shows all.", limit)
	}
	return output.List(c.Out, all, output.Columns[wire.Message]{
		Header: []string{"ID", "STATE", "PUBLISHED", "TRIES", "BODY"}, Empty: "No messages.",
		Row: func(m wire.Message) []any {
			state := string(m.State)
			if m.Dead != nil {
				state, m.Deliveries = string(m.Dead.Reason), m.Dead.Deliveries
			}
			return []any{m.ID, state, m.PublishedAt, m.Deliveries, c.Out.Clip(bodyText(m), len(m.ID)+48)}
		},
	})
}
