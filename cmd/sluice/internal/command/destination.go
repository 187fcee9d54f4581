package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/manifest"
	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

const defaultMonitorSeconds = 60

var queueSettings = []setting{
	{"lease", "leaseSeconds", secondsValue, "how long a lease lasts (default 70s)"},
	{"delivery", "delivery", textValue, "at-least-once (default) or at-most-once"},
	{"max-deliveries", "maxDeliveries", countValue, "dead-letter after this many deliveries; 0 is no limit (default 10)"},
	{"max-cancels", "maxCancels", countValue, "dead-letter after this many failures"},
	{"backoff-min", "backoffSeconds.min", secondsValue, "the first wait before a retry (default 1s)"},
	{"backoff-max", "backoffSeconds.max", secondsValue, "the longest wait before a retry (default 15m)"},
	{"dead-letter-queue", "deadLetterQueue", textValue, "where dead letters go (default NAME.dead)"},
	{"delay", "delaySeconds", secondsValue, "delay each message that names no delay"},
	{"expire", "expireSeconds", secondsValue, "dead-letter messages of this age"},
	{"max-backlog", "maxBacklog", countValue, "the most that one consumer may hold"},
	{"priority", "priority", textValue, "a CEL expression that gives each message its priority"},
	{"children", "children", countValue, "1, 2, 4, 8, 16, 32 or 64 child queues"},
	{"active", "active", switchValue, "--active=false pauses leasing"},
	{"ordered", "ordered", switchValue, "strict order per key"},
}

var destinationSettings = []setting{
	{"dedup", "dedupSeconds", secondsValue, "how long a dedupId or idempotency key is remembered (default 5m)"},
	{"replay", "replaySeconds", secondsValue, "keep finished messages this long, for replay"},
	{"capacity", "capacity", countValue, "refuse publishes beyond this many pending messages"},
	{"shared", "shared", switchValue, "let other projects' keys publish and consume"},
	{"encrypted", "encrypted", switchValue, "encrypt bodies and attributes at rest"},
	{"team", "team", textValue, "the team that owns it"},
	{"monitor", "monitor.enabled", switchValue, "turn the monitor on, or with =false pause it"},
	{"monitor-interval", "monitor.intervalSeconds", secondsValue, "how often the monitor polls (default 1m)"},
	{"track-history", "monitor.trackHistory", switchValue, "keep each poll, for sluice history"},
	{"backlog-warn", "monitor.backlog.warn", countValue, "warn at this many pending messages"},
	{"backlog-alert", "monitor.backlog.alert", countValue, "alert at this many pending messages"},
	{"age-warn", "monitor.ageSeconds.warn", secondsValue, "warn when the oldest waiting message is this old"},
	{"age-alert", "monitor.ageSeconds.alert", secondsValue, "alert when the oldest waiting message is this old"},
	{"idle-warn", "monitor.idleSeconds.warn", secondsValue, "warn when messages wait this long with no lease"},
	{"idle-alert", "monitor.idleSeconds.alert", secondsValue, "alert when messages wait this long with no lease"},
	{"connection-warn", "monitor.connectionSeconds.warn", secondsValue, "warn when it cannot be read for this long"},
	{"connection-alert", "monitor.connectionSeconds.alert", secondsValue, "alert when it cannot be read for this long"},
}

func destinationCommand(kind wire.Kind) *cobra.Command {
	show := &cobra.Command{
		Use: "show NAME", Short: fmt.Sprintf("Show a %s's settings", kind), Example: fmt.Sprintf("  sluice %s show orders", kind),
		Args: takes(1, 1), ValidArgsFunction: byPosition(destinationNames(kind)),
		RunE: run(func(ctx context.Context, c call) error { return c.show(c.api.Destination(kind, c.args[0]).Get(ctx)) }),
	}
	create := configureDestination(kind, client.Destination.Put, &cobra.Command{
		Use: "create NAME", Short: fmt.Sprintf("Create a %s, or edit it if it exists", kind),
		Example: fmt.Sprintf("  sluice %s create orders --team shop --backlog-alert 1000 --track-history", kind),
	})
	edit := configureDestination(kind, client.Destination.Edit, &cobra.Command{
		Use: "edit NAME", Short: fmt.Sprintf("Change a %s's settings, leaving its messages alone", kind),
		Example:           fmt.Sprintf("  sluice %s edit orders --replay 1d --reset capacity", kind),
		ValidArgsFunction: byPosition(destinationNames(kind)),
	})
	return parent(string(kind), fmt.Sprintf("Create, list, show, edit and delete %ss", kind),
		create, listDestinations(kind), show, edit, deleteDestination(kind))
}

type saveFunc func(client.Destination, context.Context, client.Patch) (wire.Destination, error)

func configureDestination(kind wire.Kind, save saveFunc, cmd *cobra.Command) *cobra.Command {
	settings := destinationSettings
	if kind == wire.Queue {
		settings = slices.Concat(queueSettings, settings)
	}
	buildPatch := patchFlags(cmd, settings)
	cmd.Args = takes(1, 1)
	cmd.RunE = run(func(ctx context.Context, c call) error {
		patch, err := buildPatch()
		if err != nil {
			return err
		}
		destination := c.api.Destination(kind, c.args[0])
		if monitor, given := patch["monitor"].(client.Patch); given && monitor["intervalSeconds"] == nil {
			current, err := destination.Get(ctx)
			if err != nil && !client.Missing(err) {
				return err
			}
			if current.Monitor == nil {
				monitor["intervalSeconds"] = defaultMonitorSeconds
			}
		}
		saved, err := save(destination, ctx, patch)
		if err != nil {
			return err
		}
		return c.Out.Result(saved, "Saved the %s %s.", kind, saved.Name)
	})
	return cmd
}

func listDestinations(kind wire.Kind) *cobra.Command {
	selection := wire.ListRequest{Paging: wire.Paging{Limit: wire.MaxListLimit}}
	var others bool
	cmd := &cobra.Command{
		Use: "list", Short: fmt.Sprintf("List the project's %ss", kind), Args: takes(0, 0),
		Example: fmt.Sprintf("  sluice %s list --prefix orders", kind),
		RunE: run(func(ctx context.Context, c call) error {
			source := c.api.Destinations(ctx, kind, selection)
			if others {
				source = c.api.Shared(ctx)
			}
			all, err := client.Collect(source)
			if err != nil {
				return err
			}
			all = slices.DeleteFunc(all, func(d wire.Listed) bool { return d.Kind != kind || !strings.HasPrefix(d.Name, selection.Prefix) })
			return output.List(c.Out, all, output.Columns[wire.Listed]{
				Header: []string{"NAME", "PROJECT", "SCOPE", "TEAM", "NOTES"}, Row: destinationRow, Empty: fmt.Sprintf("No %ss.", kind),
			})
		}),
	}
	cmd.Flags().StringVar(&selection.Prefix, "prefix", "", "only names that start with this")
	cmd.Flags().BoolVar(&others, "shared", false, "list those that other projects share instead")
	return cmd
}

func destinationRow(d wire.Listed) []any {
	scope := "local"
	if d.Shared {
		scope = "shared"
	}
	var notes []string
	note := func(applies bool, text string) {
		if applies {
			notes = append(notes, text)
		}
	}
	note(d.Kind == wire.Queue && !d.Active, "paused")
	note(d.Base != "", "child of "+d.Base)
	note(d.Base == "" && d.Children > 1, fmt.Sprintf("%d children", d.Children))
	note(d.DeadLetterOf != "", "dead letters of "+d.DeadLetterOf)
	note(d.Ordered, "ordered")
	note(d.Delivery == wire.AtMostOnce, string(d.Delivery))
	note(d.Encrypted, "encrypted")
	note(d.Monitor.On(), "monitored")
	return []any{d.Name, d.Project, scope, d.Team, strings.Join(notes, ", ")}
}

func deleteDestination(kind wire.Kind) *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use: "delete NAME", Short: fmt.Sprintf("Delete a %s", kind), Example: fmt.Sprintf("  sluice %s delete orders --force", kind),
		Args: takes(1, 1), ValidArgsFunction: byPosition(destinationNames(kind)),
		RunE: run(func(ctx context.Context, c call) error {
			name := c.args[0]
			contents, err := describeContents(ctx, c.api, kind, name)
			if err != nil {
				return err
			}
			if contents != "" && !force {
				return errors.New("the " + string(kind) + " " + name + " has " + contents + "; add --force to delete it all the same")
			}
			thing := fmt.Sprintf("the %s %s", kind, name)
			if contents != "" {
				thing += ", with its " + contents
			}
			return c.remove(ctx, thing, name, func() error { return c.api.Destination(kind, name).Delete(ctx, force) })
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "delete it even if it has messages or subscribers")
	return destructive(cmd)
}

// describeContents says what deleting would lose, or "" for nothing.
func describeContents(ctx context.Context, api *client.Client, kind wire.Kind, name string) (string, error) {
	if kind == wire.Topic {
		subscriptions, err := client.Collect(api.Topic(name).Subscriptions(ctx))
		if len(subscriptions) == 0 {
			return "", err
		}
		return output.Count(len(subscriptions), "subscriber"), err
	}
	return manifest.Contents(ctx, api, name)
}
