package command

import (
	"context"
	"fmt"
	"io"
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

// Terminal controls for top.
const (
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l" // another screen, no cursor, no wrapping
	leaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l"
	clearScreen = "\x1b[H\x1b[J"
)

func topCommand() *cobra.Command {
	query := wire.OverviewQuery{Limit: 100}
	interval := seconds(2)
	var once bool
	cmd := &cobra.Command{
		Use: "top", Short: "Watch the queues and topics live, worst first", Args: takes(0, 0),
		Long:    "Watch the queues and topics, worst monitor level first, until Ctrl-C.\nWith --json, or without a terminal, it prints once.",
		Example: "  sluice top\n  sluice top --search shop --interval 10s",
		RunE: run(func(ctx context.Context, c call) error {
			if !once && !c.Out.JSON && output.IsTerminal(c.Out.Stdout) {
				return watch(ctx, c, query, max(interval.duration(), time.Second))
			}
			overview, err := c.api.Overview(ctx, query)
			if err != nil {
				return err
			}
			if c.Out.JSON {
				return c.Out.Value(overview)
			}
			_, err = io.WriteString(c.Out.Stdout, topScreen(c, overview))
			return err
		}),
	}
	cmd.Flags().StringVar(&query.Search, "search", "", "only those with this in their name or team")
	cmd.Flags().Var(&interval, "interval", "how often to refresh")
	cmd.Flags().BoolVar(&once, "once", false, "print once and exit")
	return cmd
}

func watch(ctx context.Context, c call, query wire.OverviewQuery, interval time.Duration) error {
	const otherLines = 4
	_, _ = io.WriteString(c.Out.Stdout, enterScreen)
	defer func() { _, _ = io.WriteString(c.Out.Stdout, leaveScreen) }()
	for limit := query.Limit; ; query.Recent = true {
		if _, height := c.Out.Size(); height > otherLines {
			query.Limit = min(limit, height-otherLines)
		}
		overview, err := c.api.Overview(ctx, query)
		screen := topScreen(c, overview)
		switch {
		case client.Temporary(err):
			screen = output.Safe(err.Error()) + "\n"
		case err != nil && ctx.Err() == nil:
			return err
		}
		if _, err := io.WriteString(c.Out.Stdout, clearScreen+screen); err != nil {
			return err
		}
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return nil
		}
	}
}

func topScreen(c call, overview wire.Overview) string {
	rows := make([][]any, len(overview.Items))
	for i, item := range overview.Items {
		status := &item.Status
		if item.Error != "" {
			status = nil
		}
		rows[i] = statusRow(item.Destination, status)
		if monitor := item.Status.Monitor; monitor != nil && monitor.Level.Rank() > 0 {
			rows[i][len(rows[i])-1] = monitor.Text
		}
	}
	title := fmt.Sprintf("%s  %s  %d of %d shown, %s, %s", time.Now().Format(time.TimeOnly), c.api.ProjectName(),
		len(rows), overview.Total, output.Count(overview.Alerts, "alert"), output.Count(overview.Warnings, "warning"))
	return output.Safe(title) + "\n\n" + c.Out.Render(statusHeader, rows)
}
