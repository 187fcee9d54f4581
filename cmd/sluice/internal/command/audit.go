package command

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/shared/wire"
)

func auditCommand() *cobra.Command {
	var limit uint
	cmd := &cobra.Command{
		Use: "audit", Short: "List purges, deletions, redrives and edits, newest first", Example: "  sluice audit --limit 20", Args: takes(0, 0),
		RunE: run(func(ctx context.Context, c call) error {
			return printList(c, first(c.api.Audit(ctx), limit), output.Columns[wire.AuditEntry]{
				Header: []string{"TIME", "KEY", "ACTION", "TARGET", "DETAIL"}, Empty: "Nothing has been recorded.",
				Row: func(e wire.AuditEntry) []any {
					return []any{e.At, e.KeyName, e.Action, e.Target, c.Out.Clip(e.Detail, 72)}
				},
			})
		}),
	}
	cmd.Flags().UintVar(&limit, "limit", 50, "the most to list; 0 is all")
	return cmd
}
