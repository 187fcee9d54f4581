package command

import (
	"context"
	"iter"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/cmd/sluice/internal/session"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

const (
	completionTimeout = 2 * time.Second
	maxCompletions    = 500
)

// completing offers the names of what the deployment lists.
func completing[T any](list func(ctx context.Context, c call, prefix string) iter.Seq2[T, error], name func(T) string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		s := session.From(cmd)
		api, err := s.Client()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		items, _ := client.Collect(first(list(ctx, call{s, api, cmd, args}, prefix), maxCompletions))
		names := make([]string, len(items))
		for i, item := range items {
			names[i] = output.Safe(name(item))
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

// destinationNames completes names of a kind or, if that is empty, of the kind that --topic picks.
func destinationNames(kind wire.Kind) cobra.CompletionFunc {
	return completing(func(ctx context.Context, c call, prefix string) iter.Seq2[wire.Listed, error] {
		chosen := kind
		if chosen == "" {
			chosen = kindOf(c.cmd)
		}
		return c.api.Destinations(ctx, chosen, wire.ListRequest{Prefix: prefix})
	}, func(d wire.Listed) string { return d.Name })
}

// byPosition completes each argument in its own way, and no more than those.
func byPosition(completions ...cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(completions) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return completions[len(args)](cmd, args, prefix)
	}
}

func firstArgumentName() cobra.CompletionFunc { return byPosition(destinationNames("")) }

func completeFlag(cmd *cobra.Command, flag string, choices ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}
