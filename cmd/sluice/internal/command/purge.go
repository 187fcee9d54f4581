package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/fan"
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
		RunE: run(func(ctx context.Context, c call) error { return purge(ctx, c, children) }),
	}
	cmd.Flags().BoolVar(&children, "children", false, "purge each queue's children too")
	return destructive(cmd)
}

func purge(ctx context.Context, c call, children bool) error {
	listed := map[string]wire.Listed{}
	for names := range slices.Chunk(c.args, wire.MaxListNames) {
		found, err := client.Collect(c.api.Destinations(ctx, wire.Queue, wire.ListRequest{Names: names, Status: c.previews() && !children}))
		if err != nil {
			return err
		}
		for _, queue := range found {
			if listed[queue.Name] = queue; !children {
				noteChildren(c, queue.Destination, childrenFlagHint)
			}
		}
	}
	counts, failures := make([]string, len(c.args)), make([]error, len(c.args))
	err := fan.Each(ctx, len(c.args), func(i int) error {
		queue, exists := listed[c.args[i]]
		if exists && !c.previews() {
			return nil
		}
		// The status of a missing queue says what is wrong with it, before any other is purged.
		if queue.Status == nil {
			queue.Status = new(wire.Status)
			*queue.Status, failures[i] = statusOf(ctx, c.api, wire.Queue, c.args[i], children)
		}
		counts[i] = output.Count(queue.Status.Pending, "message") + " from " + c.args[i]
		return failures[i]
	})
	if err != nil {
		return errors.Join(failures...)
	}
	return c.guard(ctx, "remove "+strings.Join(counts, " and "), func() error { return purgeAll(ctx, c, children) })
}

func purgeAll(ctx context.Context, c call, children bool) error {
	answers, failures := make([]wire.PurgeResult, len(c.args)), make([]error, len(c.args))
	_ = fan.Each(ctx, len(c.args), func(i int) error { // Each failure is kept.
		answers[i], failures[i] = c.api.Queue(c.args[i]).Purge(ctx, children)
		return nil
	})
	var results []purged
	for i, name := range c.args {
		if failures[i] != nil {
			failures[i] = fmt.Errorf("purge %s: %w", name, failures[i])
		} else {
			results = append(results, purged{name, answers[i]})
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
