package command

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/shared/wire"
)

type purged struct {
	Queue string `json:"queue"`
	wire.PurgeResult
}

func purgeCommand() *cobra.Command {
	var children bool
	cmd := &cobra.Command{
		Use: "purge QUEUE...", Short: "Remove every waiting, delayed and in-flight message",
		Example: "  sluice purge orders orders.dead\n  sluice purge imports --children --yes",
		Args:    takes(1, -1), ValidArgsFunction: destinationNames(wire.Queue),
		RunE: run(func(ctx context.Context, c call) error {
			counts := make([]string, len(c.args))
			for i, name := range c.args {
				status, err := statusOf(ctx, c.api, wire.Queue, name, children)
				if err != nil {
					return err
				}
				if !children {
					noteChildrenOf(ctx, c, name, childrenFlagHint)
				}
				counts[i] = output.Count(status.Pending, "message") + " from " + name
			}
			return c.guard(ctx, "remove "+strings.Join(counts, " and "), func() error { return purgeAll(ctx, c, children) })
		}),
	}
	cmd.Flags().BoolVar(&children, "children", false, "purge each queue's children too")
	return destructive(cmd)
}

func purgeAll(ctx context.Context, c call, children bool) error {
	var results []purged
	var failures []error
	for _, name := range c.args {
		if result, err := c.api.Queue(name).Purge(ctx, children); err != nil {
			failures = append(failures, fmt.Errorf("purge %s: %w", name, err))
		} else {
			results = append(results, purged{name, result})
		}
	}
	return errors.Join(append(failures, output.List(c.Out, results, output.Columns[purged]{
		Header: []string{"QUEUE", "REMOVED", ""}, Empty: "Nothing was purged.",
		Row: func(p purged) []any {
			if !p.Exact {
				return []any{p.Queue, p.Removed, "about; status has the final count once erasing ends"}
			}
			return []any{p.Queue, p.Removed, ""}
		},
	}))...)
}
