package command

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/manifest"
	"github.com/sluice/sluice/cmd/sluice/internal/output"
)

type applyOptions struct {
	file         string
	prune, force bool
}

// plan is what apply prints with --json. The first Applied of the changes were made.
type plan struct {
	Changes    []manifest.Change `json:"changes"`
	Applied    int               `json:"applied"`
	Undeclared []manifest.Change `json:"undeclared"`
}

func applyCommand() *cobra.Command {
	var o applyOptions
	cmd := &cobra.Command{
		Use: "apply -f FILE", Short: "Make the project's queues, topics and subscriptions match a file", Args: takes(0, 0),
		Long: `Show a plan, then create and edit queues, topics and subscriptions to match a
YAML file. A setting that the file leaves out returns to its default, except active.
Nothing is deleted without --prune.

  queues:
    billing:
      leaseSeconds: 30
      monitor: {intervalSeconds: 60, backlog: {warn: 100, alert: 1000}}
  topics:
    events:
      subscriptions:
        billing:
          filter: body.total > 0`,
		Example: "  sluice apply -f sluice.yaml --dry-run\n  sluice apply -f sluice.yaml --prune --yes",
		RunE:    run(func(ctx context.Context, c call) error { return apply(ctx, c, o) }),
	}
	cmd.Flags().StringVarP(&o.file, "file", "f", "sluice.yaml", "the `file`; - is standard input")
	cmd.Flags().BoolVar(&o.prune, "prune", false, "also delete what the file does not declare")
	cmd.Flags().BoolVar(&o.force, "force", false, "with --prune: delete even what has messages or subscribers")
	_ = cmd.MarkFlagFilename("file", "yaml", "yml", "json")
	return destructive(cmd)
}

func apply(ctx context.Context, c call, o applyOptions) error {
	input, err := openInput(c, o.file)
	if err != nil {
		return err
	}
	defer input.Close()
	declared, err := manifest.Parse(input)
	if err != nil {
		return fmt.Errorf("%s: %w", o.file, err)
	}
	var p plan
	if p.Changes, p.Undeclared, err = declared.Plan(ctx, c.api); err != nil {
		return err
	}
	if o.prune {
		p.Changes, p.Undeclared = append(p.Changes, p.Undeclared...), nil
	}
	if !c.Out.JSON {
		printPlan(c.Out, p)
	}
	switch {
	case len(p.Changes) == 0:
		return c.Out.Result(p, "Nothing to change.")
	case c.dryRun():
		return c.Out.Result(p, "Planned %s; nothing was changed.", output.Count(len(p.Changes), "change"))
	}
	if err := confirmLosses(ctx, c, p.Changes, o.force); err != nil {
		return err
	}
	for err == nil && p.Applied < len(p.Changes) {
		if err = p.Changes[p.Applied].Apply(ctx, c.api, o.force); err == nil {
			p.Applied++
		}
	}
	if err != nil {
		return errors.Join(err, c.Out.Result(p, "Applied the first %d of %s.", p.Applied, output.Count(len(p.Changes), "change")))
	}
	return c.Out.Result(p, "Applied %s.", output.Count(p.Applied, "change"))
}

func printPlan(out *output.Printer, p plan) {
	signs := map[manifest.Action]string{manifest.Create: "+", manifest.Edit: "~", manifest.Delete: "-"}
	for _, change := range p.Changes {
		_ = out.Line("%s %s %s %s", signs[change.Action], change.Action, change.Kind, change.Name)
		for _, detail := range change.Details {
			_ = out.Line("    %s", detail)
		}
		if change.Holds != "" {
			_ = out.Line("    with its %s", change.Holds)
		}
	}
	for _, change := range p.Undeclared {
		_ = out.Line("  keep %s %s, which is not declared; --prune deletes it", change.Kind, change.Name)
	}
}

func confirmLosses(ctx context.Context, c call, changes []manifest.Change, force bool) error {
	var losses []string
	for _, change := range changes {
		if change.Holds != "" && !force {
			return fmt.Errorf("the %s %s has %s; nothing was changed: declare it, or add --force", change.Kind, change.Name, change.Holds)
		}
		if change.Loss != "" {
			losses = append(losses, change.Loss)
		}
	}
	if len(losses) == 0 {
		return nil
	}
	return c.Confirm(ctx, strings.Join(losses, " and "))
}
