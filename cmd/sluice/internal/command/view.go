package command

import (
	"context"
	"encoding/csv"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/shared/wire"
)

type viewOptions struct {
	wire.View
	save, remove string
	list, asCSV  bool
}

func viewCommand() *cobra.Command {
	var o viewOptions
	cmd := &cobra.Command{
		Use: "view QUEUE [SAVED-VIEW]", Short: "Count and total messages, grouped by expressions",
		Example: `  sluice view orders --group-by body.country --sum body.total
  sluice view orders.dead --group-by body.tenant --group-by dead.detail --save by-error
  sluice view orders.dead by-error --csv`,
		Args: takes(1, 2), ValidArgsFunction: firstArgumentName(),
		RunE: run(func(ctx context.Context, c call) error {
			switch {
			case o.list:
				return listViews(ctx, c)
			case o.remove != "":
				return c.remove(ctx, "the view "+o.remove, o.remove, func() error { return c.queue().DeleteView(ctx, o.remove) })
			}
			return runView(ctx, c, o)
		}),
	}
	flags := cmd.Flags()
	filterFlag(cmd, &o.Filter)
	flags.StringArrayVar(&o.GroupBy, "group-by", nil, "group by this `expression`; repeatable")
	flags.StringArrayVar(&o.Sum, "sum", nil, "add up this `expression`; repeatable")
	flags.StringArrayVar(&o.Min, "min", nil, "find the least of this `expression`; repeatable")
	flags.StringArrayVar(&o.Max, "max", nil, "find the greatest of this `expression`; repeatable")
	flags.BoolVar(&o.asCSV, "csv", false, "print CSV")
	flags.StringVar(&o.save, "save", "", "also keep the view on the queue under this `name`")
	flags.BoolVar(&o.list, "list", false, "list the queue's saved views")
	flags.StringVar(&o.remove, "delete", "", "delete the saved view of this `name`")
	cmd.MarkFlagsMutuallyExclusive("save", "list", "delete")
	return cmd
}

func listViews(ctx context.Context, c call) error {
	return printList(c, c.queue().SavedViews(ctx), output.Columns[wire.SavedView]{
		Header: []string{"NAME", "COLUMNS", "FILTER"}, Empty: "No saved views.",
		Row: func(v wire.SavedView) []any { return []any{v.Name, strings.Join(viewHeader(v.View), ", "), v.Filter} },
	})
}

func runView(ctx context.Context, c call, o viewOptions) error {
	if len(c.args) == 2 {
		if o.Filter != "" || len(viewHeader(o.View)) > 1 {
			return errors.New("give a saved view's name or expressions, not both")
		}
		saved, err := c.queue().SavedView(ctx, c.args[1])
		if err != nil {
			return err
		}
		o.View = saved.View
	}
	if o.save != "" {
		if err := c.queue().SaveView(ctx, o.save, o.View); err != nil {
			return err
		}
	}
	groups, err := c.queue().View(ctx, wire.ViewRequest{View: o.View})
	switch {
	case err != nil:
		return err
	case o.asCSV:
		return writeGroups(csv.NewWriter(c.Out.Stdout), viewHeader(o.View), groups)
	case c.Out.JSON:
		return c.Out.Value(wire.ViewResult{Groups: groups})
	}
	return output.List(c.Out, groups, output.Columns[wire.Group]{Header: viewHeader(o.View), Row: groupRow, Empty: "No messages match."})
}

func viewHeader(view wire.View) []string {
	header := append(slices.Clone(view.GroupBy), "count")
	for i, expressions := range [][]string{view.Sum, view.Min, view.Max} {
		for _, expression := range expressions {
			header = append(header, []string{"sum", "min", "max"}[i]+"("+expression+")")
		}
	}
	return header
}

func groupRow(group wire.Group) []any {
	count := wire.JSON(strconv.FormatInt(group.Count, 10))
	var row []any
	for _, value := range slices.Concat(group.Key, []wire.JSON{count}, group.Sum, group.Min, group.Max) {
		if value.Kind() == '0' {
			row = append(row, output.Number(value))
		} else {
			row = append(row, output.Plain(value))
		}
	}
	return row
}

func writeGroups(writer *csv.Writer, header []string, groups []wire.Group) error {
	rows := make([][]string, 1, len(groups)+1)
	for _, title := range header {
		rows[0] = append(rows[0], output.SpreadsheetText(title))
	}
	for _, group := range groups {
		var cells []string
		for _, value := range groupRow(group) {
			switch v := value.(type) {
			case output.Number:
				cells = append(cells, string(v))
			case string:
				cells = append(cells, output.SpreadsheetText(v))
			}
		}
		rows = append(rows, cells)
	}
	return writer.WriteAll(rows)
}
