package command

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/shared/wire"
)

var notificationSettings = []setting{
	{"webhook", "webhook", textValue, "POST each alert, signed, to this URL"},
	{"sns-topic", "snsTopic", textValue, "publish each alert to the SNS topic with this ARN"},
	{"queues", "queues", textValue, "only queues and topics that fit this pattern"},
	{"team", "team", textValue, "only this team's"},
	{"levels", "levels", listValue, "only these of ok, warning and alert"},
}

func notificationCommand() *cobra.Command {
	names := byPosition(completing(
		func(ctx context.Context, c call, _ string) iter.Seq2[wire.NotificationRule, error] {
			return c.api.NotificationRules(ctx)
		},
		func(r wire.NotificationRule) string { return r.Name }))
	create := configureNotification(false, &cobra.Command{
		Use: "create NAME", Short: "Create a rule, and print a webhook's signing secret once",
		Example: "  sluice notification create on-call --levels alert,ok --webhook https://example.com/hook",
	})
	edit := configureNotification(true, &cobra.Command{
		Use: "edit NAME", Short: "Change a rule", Example: "  sluice notification edit on-call --team shop --reset levels", ValidArgsFunction: names,
	})
	show := &cobra.Command{
		Use: "show NAME", Short: "Show a rule", Example: "  sluice notification show on-call", Args: takes(1, 1), ValidArgsFunction: names,
		RunE: run(func(ctx context.Context, c call) error { return c.show(c.api.NotificationRule(ctx, c.args[0])) }),
	}
	remove := destructive(&cobra.Command{
		Use: "delete NAME", Short: "Delete a rule", Example: "  sluice notification delete on-call", Args: takes(1, 1), ValidArgsFunction: names,
		RunE: run(func(ctx context.Context, c call) error {
			name := c.args[0]
			if _, err := c.api.NotificationRule(ctx, name); err != nil {
				return err
			}
			return c.remove(ctx, "the notification rule "+name, name, func() error { return c.api.DeleteNotificationRule(ctx, name) })
		}),
	})
	return parent("notification", "Set the rules that send alerts to a webhook or SNS", create, listNotifications(), show, edit, remove)
}

func configureNotification(mustExist bool, cmd *cobra.Command) *cobra.Command {
	buildPatch := patchFlags(cmd, notificationSettings)
	cmd.Args = takes(1, 1)
	cmd.RunE = run(func(ctx context.Context, c call) error {
		patch, err := buildPatch()
		if err == nil && mustExist {
			_, err = c.api.NotificationRule(ctx, c.args[0])
		}
		if err != nil {
			return err
		}
		return c.show(c.api.PutNotificationRule(ctx, c.args[0], patch))
	})
	return cmd
}

func listNotifications() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the project's rules", Example: "  sluice notification list", Args: takes(0, 0),
		RunE: run(func(ctx context.Context, c call) error {
			return printList(c, c.api.NotificationRules(ctx), output.Columns[wire.NotificationRule]{
				Header: []string{"NAME", "QUEUES", "TEAM", "LEVELS", "TARGET"}, Empty: "No notification rules.",
				Row: func(r wire.NotificationRule) []any {
					levels := cmp.Or(strings.Trim(fmt.Sprint(r.Levels), "[]"), "all")
					return []any{r.Name, cmp.Or(r.Queues, "*"), r.Team, levels, cmp.Or(r.Webhook, r.SNSTopic)}
				},
			})
		}),
	}
}
