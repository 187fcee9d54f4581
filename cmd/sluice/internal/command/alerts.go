package command

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/shared/wire"
)

func alertsCommand() *cobra.Command {
	var query wire.AlertQuery
	var limit uint
	cmd := &cobra.Command{
		Use: "alerts", Short: "List changes of monitor level, newest first", Args: takes(0, 0),
		Example: "  sluice alerts\n  sluice alerts --queue 'orders*' --level alert",
		RunE: run(func(ctx context.Context, c call) error {
			return printList(c, first(c.api.Alerts(ctx, query), limit), output.Columns[wire.Alert]{
				Header: []string{"TIME", "LEVEL", "QUEUE", "TEAM", "TEXT", "NOTIFICATIONS"}, Row: alertRow,
				Empty: "No alerts. Set a threshold with: sluice queue edit NAME --backlog-alert 1000",
			})
		}),
	}
	cmd.Flags().StringVar(&query.Queue, "queue", "", "only queues and topics that fit this `pattern`")
	cmd.Flags().StringVar(&query.Team, "team", "", "only this team's")
	cmd.Flags().StringVar((*string)(&query.Level), "level", "", "ok, warning or alert")
	cmd.Flags().UintVar(&limit, "limit", 50, "the most to list; 0 is all")
	completeFlag(cmd, "level", "ok", "warning", "alert")
	return cmd
}

func alertRow(alert wire.Alert) []any {
	sends := make([]string, len(alert.Notifications))
	for i, n := range alert.Notifications {
		if sends[i] = fmt.Sprintf("%s %s", n.Rule, n.State); n.State == wire.SendFailed {
			sends[i] += ": " + n.Error
		}
	}
	return []any{alert.At, alert.Level, alert.Queue, alert.Team, alert.Text, strings.Join(sends, "; ")}
}
