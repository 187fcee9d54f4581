package command

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

var statusHeader = []string{"NAME", "OLDEST", "WAITING", "IN FLIGHT", "DELAYED", "DEAD", "IN/S", "OUT/S", "MONITOR", ""}

func statusRow(d wire.Destination, s *wire.Status) []any {
	name := d.Name
	if d.Kind == wire.Topic {
		name += " (topic)"
	}
	if s == nil {
		return []any{name, "", "", "", "", "", "", "", "", "could not be read"}
	}
	var level wire.Level
	var notes []string
	if d.Kind == wire.Queue && !d.Active {
		notes = append(notes, "paused")
	}
	if s.Purge != nil && s.Purge.InProgress {
		notes = append(notes, "clearing in progress")
	}
	if !s.Exact {
		notes = append(notes, "approximate")
	}
	if s.Monitor != nil {
		level = s.Monitor.Level
	}
	oldest := time.Duration(s.OldestWaitingSeconds * float64(time.Second))
	return []any{name, oldest, s.Waiting, s.InFlight, s.Delayed, s.Dead, s.PublishRate, s.ConsumeRate, level, strings.Join(notes, ", ")}
}

func statusOf(ctx context.Context, api *client.Client, kind wire.Kind, name string, children bool) (wire.Status, error) {
	if children && kind == wire.Queue {
		return api.Queue(name).FamilyStatus(ctx)
	}
	return api.Destination(kind, name).Status(ctx)
}

func statusCommand() *cobra.Command {
	var children bool
	cmd := &cobra.Command{
		Use: "status [QUEUE]", Short: "Show a queue's figures, or those of every queue",
		Example: "  sluice status\n  sluice status orders --children --json",
		Args:    takes(0, 1), ValidArgsFunction: firstArgumentName(),
		RunE: run(func(ctx context.Context, c call) error {
			kind := kindOf(c.cmd)
			if len(c.args) == 1 {
				if kind == wire.Queue && !children {
					noteChildrenOf(ctx, c, c.args[0], childrenFlagHint)
				}
				return c.show(statusOf(ctx, c.api, kind, c.args[0], children))
			}
			all, err := client.Collect(c.api.Destinations(ctx, kind, wire.ListRequest{Status: true}))
			if err != nil {
				return err
			}
			if !c.Out.JSON {
				all = slices.DeleteFunc(all, func(d wire.Listed) bool { return d.DeadLetterOf != "" && d.Status != nil && d.Status.Pending == 0 })
			}
			return output.List(c.Out, all, output.Columns[wire.Listed]{
				Header: statusHeader, Empty: fmt.Sprintf("No %ss. Create one with: sluice %[1]s create NAME", kind),
				Row: func(d wire.Listed) []any { return statusRow(d.Destination, d.Status) },
			})
		}),
	}
	cmd.Flags().BoolVar(&children, "children", false, "add the figures of the queue's children")
	topicFlag(cmd)
	return cmd
}
