package command

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

func keyCommand() *cobra.Command {
	list := &cobra.Command{
		Use: "list", Short: "List the project's keys", Example: "  sluice key list", Args: takes(0, 0),
		RunE: run(func(ctx context.Context, c call) error {
			return printList(c, c.api.Keys(ctx), output.Columns[wire.Key]{
				Header: []string{"ID", "NAME", "ROLE", "QUEUES", "CREATED"}, Empty: "No keys.",
				Row: func(k wire.Key) []any { return []any{k.ID, k.Name, k.Role, cmp.Or(k.Queues, "*"), k.CreatedAt} },
			})
		}),
	}
	show := onKey(&cobra.Command{
		Use: "show [ID|NAME]", Short: "Show a key, or the one in use", Example: "  sluice key show\n  sluice key show shop-worker",
	}, func(_ context.Context, c call, key wire.Key) error { return c.Out.Fields(key) })
	show.Args = takes(0, 1)
	remove := onKey(destructive(&cobra.Command{
		Use: "delete ID|NAME", Aliases: []string{"revoke"}, Short: "Revoke a key", Example: "  sluice key delete shop-worker",
	}), func(ctx context.Context, c call, key wire.Key) error {
		thing := fmt.Sprintf("the %s key %s (%s)", key.Role, key.Name, key.ID)
		return c.remove(ctx, thing, key.ID, func() error { return c.api.RevokeKey(ctx, key.ID) })
	})
	return parent("key", "Create, list, show, edit and revoke keys", createKey(), list, show, editKey(), remove)
}

func keyFlags(cmd *cobra.Command) (role, queues *string) {
	role = cmd.Flags().String("role", "", "admin, publisher, consumer or viewer")
	queues = cmd.Flags().String("queues", "", "limit it to names that fit this `pattern`, in which * matches anything")
	completeFlag(cmd, "role", "admin", "publisher", "consumer", "viewer")
	return role, queues
}

func createKey() *cobra.Command {
	cmd := &cobra.Command{
		Use: "create NAME --role ROLE", Short: "Create a key, and print its secret once", Args: takes(1, 1),
		Example: "  sluice key create shop-worker --role consumer --queues 'orders*'",
	}
	role, queues := keyFlags(cmd)
	_ = cmd.MarkFlagRequired("role")
	cmd.RunE = run(func(ctx context.Context, c call) error {
		err := c.show(c.api.CreateKey(ctx, wire.KeyRequest{Name: c.args[0], Role: wire.Role(*role), Queues: *queues}))
		if err == nil && !c.Out.JSON {
			c.Out.Note("Keep these now; they cannot be shown again. The token is SLUICE_KEY; an SQS client takes the id and secret.")
		}
		return err
	})
	return cmd
}

func editKey() *cobra.Command {
	cmd := &cobra.Command{Use: "edit ID|NAME", Short: "Change a key's role or pattern", Example: "  sluice key edit shop-worker --role viewer"}
	role, queues := keyFlags(cmd)
	cmd.MarkFlagsOneRequired("role", "queues")
	return onKey(cmd, func(ctx context.Context, c call, key wire.Key) error {
		return c.show(c.api.EditKey(ctx, key.ID, wire.KeyEdit{Role: wire.Role(*role), Queues: ifGiven(cmd, "queues", *queues)}))
	})
}

func onKey(cmd *cobra.Command, body func(context.Context, call, wire.Key) error) *cobra.Command {
	cmd.Args = takes(1, 1)
	cmd.ValidArgsFunction = byPosition(completing(
		func(ctx context.Context, c call, _ string) iter.Seq2[wire.Key, error] { return c.api.Keys(ctx) },
		func(k wire.Key) string { return k.Name }))
	cmd.RunE = run(func(ctx context.Context, c call) error {
		key, err := findKey(ctx, c)
		if err != nil {
			return err
		}
		return body(ctx, c, key)
	})
	return cmd
}

func findKey(ctx context.Context, c call) (wire.Key, error) {
	if len(c.args) == 0 {
		return c.api.WhoAmI(ctx)
	}
	keys, err := client.Collect(c.api.Keys(ctx))
	if err != nil {
		return wire.Key{}, err
	}
	keys = slices.DeleteFunc(keys, func(k wire.Key) bool { return k.ID != c.args[0] && k.Name != c.args[0] })
	if len(keys) != 1 {
		return wire.Key{}, fmt.Errorf("%d keys have that id or name; give an id from sluice key list", len(keys))
	}
	return keys[0], nil
}
