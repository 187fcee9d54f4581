package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/bench"
	"github.com/sluice/sluice/cmd/sluice/internal/selfhost"
	"github.com/sluice/sluice/cmd/sluice/internal/session"
	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/crypt"
	"github.com/sluice/sluice/shared/queue"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

type benchOptions struct {
	bench.Options
	features []string
	storage  localOptions
	embedded bool
}

func benchCommand() *cobra.Command {
	var o benchOptions
	cmd := &cobra.Command{
		Use: "bench", Short: "Measure the speed and cost of a full publish, lease and ack", Args: cobra.NoArgs,
		Long: `Publish, lease and ack made-up orders through the HTTP API, check that none is
lost or doubled, and report the speed and the table calls and units per message.

It measures the deployment at SLUICE_URL, on a queue of its own. Without one it
runs a server itself, on a temporary embedded table or with --table on DynamoDB,
and then also reports the cost of erasing.`,
		Example: `  sluice bench --clients 16 --batch 100 --messages 100000
  sluice bench --feature all --table bench --create-table
  sluice bench --rate 200`,
		RunE: func(cmd *cobra.Command, _ []string) error { return runBench(cmd.Context(), session.From(cmd), o) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.IntVar(&o.Messages, "messages", 2000, "how many to measure")
	flags.IntVar(&o.Size, "size", 1000, "the `bytes` of each record")
	flags.BoolVar(&o.Incompressible, "incompressible", false, "send random bytes in place of JSON")
	flags.IntVar(&o.Clients, "clients", 1, "how many call at once")
	flags.IntVar(&o.Batch, "batch", 1, "messages in each request")
	flags.IntVar(&o.Backlog, "backlog", 0, "keep this many more messages waiting throughout")
	flags.IntVar(&o.Rate, "rate", 0, "publish this many a second to waiting consumers, and report the time from publish to lease")
	flags.StringSliceVar(&o.features, "feature", []string{"plain"}, "all, or any of "+strings.Join(bench.Features(), ", "))
	flags.BoolVar(&o.embedded, "embedded", false, "use an embedded table even if SLUICE_URL is set")
	flags.StringVar(&o.storage.Table, "table", "", "use this DynamoDB table, with a server for each client, as on Lambda")
	flags.BoolVar(&o.storage.CreateTable, "create-table", false, "with --table, create the table if it is missing")
	cmd.MarkFlagsMutuallyExclusive("embedded", "table")
	_ = cmd.RegisterFlagCompletionFunc("feature", cobra.FixedCompletions(append(bench.Features(), "all"), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func runBench(ctx context.Context, s *session.Session, o benchOptions) error {
	if len(o.features) == 0 || o.features[0] == "all" {
		o.features = bench.Features()
	}
	for _, o.Feature = range o.features {
		if err := o.Check(); err != nil {
			return err
		}
	}
	target, closeTarget, err := benchTarget(ctx, s, o)
	if err != nil {
		return err
	}
	results := make([]bench.Result, len(o.features))
	for i := 0; err == nil && i < len(results); i++ {
		o.Feature = o.features[i]
		results[i], err = bench.Run(ctx, target, o.Options)
	}
	if err = errors.Join(err, closeTarget()); err != nil {
		return err
	}
	return bench.Print(s.Out, results)
}

func benchTarget(ctx context.Context, s *session.Session, o benchOptions) (bench.Target, func() error, error) {
	if s.ChosenURL() != "" && !o.embedded && o.storage.Table == "" {
		config, err := s.Config()
		return bench.Target{Servers: []client.Config{config}}, func() error { return nil }, err
	}
	folder, err := os.MkdirTemp("", "sluice-bench-")
	if err != nil {
		return bench.Target{}, nil, err
	}
	o.storage.Data, o.storage.KeyFile = folder, filepath.Join(folder, "encryption.key")
	store, err := openStore(ctx, o.storage)
	if err != nil {
		return bench.Target{}, nil, errors.Join(err, os.RemoveAll(folder))
	}
	serving, stop := context.WithCancel(context.WithoutCancel(ctx)) // A run that is interrupted still deletes its queue.
	closeAll := func() error {
		stop()
		return errors.Join(store.close(), os.RemoveAll(folder))
	}
	servers := 1
	if o.storage.Table != "" {
		servers = o.Clients
	}
	target, err := hostBench(serving, store, servers)
	if err != nil {
		return target, nil, errors.Join(err, closeAll())
	}
	if target.Erase == nil {
		s.Out.Note("The table has other queues, so the cost of erasing is not measured.")
	}
	return target, closeAll, nil
}

// hostBench starts servers that each keep their own hints. They run no schedules.
func hostBench(ctx context.Context, store localStore, servers int) (target bench.Target, err error) {
	clock, key := new(selfhost.Clock), auth.NewSecret()
	for range servers {
		hosted, err := server.New(server.Options{Table: store.table, AdminKey: key, Cipher: crypt.New(store.keys, clock), Clock: clock})
		if err != nil {
			return target, err
		}
		url, err := selfhost.Listen(ctx, hosted)
		if err != nil {
			return target, err
		}
		target.Servers = append(target.Servers, client.Config{URL: url, Key: key})
	}
	retention := queue.New(queue.Options{Table: store.table, Clock: clock, Cipher: crypt.New(store.keys, clock)})
	// Retention on a clock that is ahead would expire other people's messages early.
	others, err := retention.List(ctx, catalog.Selection{}, wire.Paging{})
	if err != nil || len(others.Items) > 0 || others.Cursor != "" {
		return target, err
	}
	target.Erase = func(ctx context.Context) (wire.Usage, error) { return erase(ctx, retention, clock) }
	return target, nil
}

func erase(ctx context.Context, retention *queue.Engine, clock *selfhost.Clock) (wire.Usage, error) {
	const pastEveryWindow = 20 * time.Minute
	ctx, meter := table.WithMeter(ctx)
	// One run may only note that a page is finished, and the next erase it.
	for idle := 0; idle < 2; {
		clock.Shift(pastEveryWindow)
		report, err := retention.Maintain(ctx)
		if err != nil {
			return wire.Usage{}, err
		}
		if idle++; !report.Complete || report.PagesErased+report.OrphansErased > 0 {
			idle = 0
		}
	}
	return wire.Usage(meter.Usage()), nil
}
