package command

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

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
