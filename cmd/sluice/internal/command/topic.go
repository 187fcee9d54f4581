package command

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

func topicCommand() *cobra.Command {
	cmd := destinationCommand(wire.Topic)
	cmd.Short += ", and subscribe queues to them"
	cmd.AddCommand(subscribeCommand(), unsubscribeCommand(), subscriptionsCommand())
	return cmd
}

// onSubscription makes a command take a topic and a queue.
func onSubscription(cmd *cobra.Command, body func(ctx context.Context, c call, topic client.Topic, queue string) error) *cobra.Command {
	queueProject := cmd.Flags().String("queue-project", "", "for the deployment's admin: the queue's project, if not the topic's")
	cmd.Args, cmd.ValidArgsFunction = takes(2, 2), byPosition(destinationNames(wire.Topic), destinationNames(wire.Queue))
	cmd.RunE = run(func(ctx context.Context, c call) error {
		return body(ctx, c, c.api.Topic(c.args[0]).ForQueuesOf(*queueProject), c.args[1])
	})
	return cmd
}

func subscribeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "subscribe TOPIC QUEUE", Short: "Send a topic's messages to a queue, or replace the filter",
		Example: "  sluice topic subscribe events billing --filter 'body.total > 0'\n  sluice topic subscribe 'orders.*' archive",
	}
	filter := cmd.Flags().String("filter", "", "a CEL expression that a message must match")
	return onSubscription(cmd, func(ctx context.Context, c call, topic client.Topic, queue string) error {
		subscription, err := topic.Subscribe(ctx, queue, *filter)
		if err != nil {
			return err
		}
		return c.Out.Result(subscription, "Subscribed %s to %s.", queue, topic.Name())
	})
}

func unsubscribeCommand() *cobra.Command {
	cmd := destructive(&cobra.Command{
		Use: "unsubscribe TOPIC QUEUE", Short: "Stop sending a topic's messages to a queue", Example: "  sluice topic unsubscribe events billing",
	})
	return onSubscription(cmd, func(ctx context.Context, c call, topic client.Topic, queue string) error {
		if _, err := topic.Subscription(ctx, queue); err != nil {
			return err
		}
		thing := fmt.Sprintf("the subscription of %s to %s", queue, topic.Name())
		return c.remove(ctx, thing, queue, func() error { return topic.Unsubscribe(ctx, queue) })
	})
}

func subscriptionsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "subscriptions TOPIC", Short: "List a topic's subscribers with their backlogs", Example: "  sluice topic subscriptions events",
		Args: takes(1, 1), ValidArgsFunction: byPosition(destinationNames(wire.Topic)),
		RunE: run(func(ctx context.Context, c call) error {
			return printList(c, c.api.Topic(c.args[0]).Subscriptions(ctx), output.Columns[wire.Subscription]{
				Header: []string{"QUEUE", "PROJECT", "THROUGH", "PENDING", "FILTER"}, Empty: "No subscribers.",
				Row: func(s wire.Subscription) []any {
					var pending any = ""
					if s.Pending != nil {
						pending = *s.Pending
					}
					return []any{s.Queue, s.Project, s.Topic, pending, s.Filter}
				},
			})
		}),
	}
}
