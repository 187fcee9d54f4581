package command

import (
	"context"
	"iter"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

var projectSettings = []setting{
	{"capacity-limit", "capacityLimit", countValue, "the default and greatest capacity of its destinations; 0 is none (default 10,000)"},
	{"auto-create", "autoCreate", switchValue, "create a queue on its first publish"},
}

func projectCommand() *cobra.Command {
	names := byPosition(completing(
		func(ctx context.Context, c call, _ string) iter.Seq2[wire.Project, error] { return c.api.Projects(ctx) },
		func(p wire.Project) string { return p.Name }))
	create := configureProject((*client.Client).PutProject, &cobra.Command{
		Use: "create NAME", Short: "Create a project, or edit it if it exists", Example: "  sluice project create shop --capacity-limit 1000000",
	})
	edit := configureProject((*client.Client).EditProject, &cobra.Command{
		Use: "edit NAME", Short: "Change a project's settings", Example: "  sluice project edit shop --auto-create", ValidArgsFunction: names,
	})
	show := &cobra.Command{
		Use: "show NAME", Short: "Show a project's settings", Example: "  sluice project show shop", Args: takes(1, 1), ValidArgsFunction: names,
		RunE: run(func(ctx context.Context, c call) error { return c.show(c.api.InProject(c.args[0]).Project(ctx)) }),
	}
	remove := destructive(&cobra.Command{
		Use: "delete NAME", Short: "Delete a project that has no queues or topics", Example: "  sluice project delete shop",
		Args: takes(1, 1), ValidArgsFunction: names,
		RunE: run(func(ctx context.Context, c call) error {
			project := c.api.InProject(c.args[0])
			keys, err := client.Collect(project.Keys(ctx))
			if err != nil {
				return err
			}
			thing := "the project " + c.args[0] + ", with its " + output.Count(len(keys), "key")
			return c.remove(ctx, thing, c.args[0], func() error { return project.DeleteProject(ctx) })
		}),
	})
	return parent("project", "Create, list, show, edit and delete projects", create, listProjects(), show, edit, remove)
}

func configureProject(save func(*client.Client, context.Context, client.Patch) (wire.Project, error), cmd *cobra.Command) *cobra.Command {
	buildPatch := patchFlags(cmd, projectSettings)
	cmd.Args = takes(1, 1)
	cmd.RunE = run(func(ctx context.Context, c call) error {
		patch, err := buildPatch()
		if err != nil {
			return err
		}
		project, err := save(c.api.InProject(c.args[0]), ctx, patch)
		if err != nil {
			return err
		}
		return c.Out.Result(project, "Saved the project %s.", project.Name)
	})
	return cmd
}

func listProjects() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the projects that the key can see", Example: "  sluice project list", Args: takes(0, 0),
		RunE: run(func(ctx context.Context, c call) error {
			return printList(c, c.api.Projects(ctx), output.Columns[wire.Project]{
				Header: []string{"NAME", "CAPACITY LIMIT", "AUTO-CREATE", "CREATED"}, Empty: "No projects.",
				Row: func(p wire.Project) []any {
					var limit any = output.Number("none")
					if p.CapacityLimit > 0 {
						limit = p.CapacityLimit
					}
					return []any{p.Name, limit, p.AutoCreate, p.CreatedAt}
				},
			})
		}),
	}
}
