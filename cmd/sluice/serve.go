package main

import (
	"errors"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/session"
	"github.com/sluice/sluice/shared/api"
	"github.com/sluice/sluice/shared/app"
)

func serveCommand() *cobra.Command {
	var options localOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the API, the console, the SQS endpoint and the schedules in one process",
		Long: `Run the API, the console, the SQS endpoint and the schedules in one process.

SLUICE_ADMIN_KEY sets the admin key. Without it, the first start makes one and
saves it where the other commands find it. SIGTERM or Ctrl-C finishes the
requests in progress and stops.`,
		Example: `  sluice serve --data ./queues
  sluice serve --table sluice --create-table`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runServe(cmd, options) },
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Listen, "listen", session.DefaultAddress, "the `address` to listen on")
	flags.StringVar(&options.Data, "data", "", "keep the table in this `folder` (default: sluice/data in your configuration folder)")
	flags.StringVar(&options.Table, "table", "", "use the DynamoDB table of this `name`, by the AWS SDK's usual configuration")
	flags.BoolVar(&options.CreateTable, "create-table", false, "with --table, create the table if it is missing")
	flags.StringVar(&options.KeyFile, "key-file", "", "the `file` of keys for encrypted destinations (default: sluice/encryption.key in your configuration folder)")
	flags.IntVar(&options.RetentionDays, "retention-days", api.DefaultRetentionDays, "how long to keep history, alerts and the audit list")
	cmd.MarkFlagsMutuallyExclusive("data", "table")
	return cmd
}

func runServe(cmd *cobra.Command, options localOptions) error {
	if options.CreateTable && options.Table == "" {
		return errors.New("--create-table needs --table NAME")
	}
	level, err := app.LogLevel()
	if err != nil {
		return err
	}
	options.Logger = slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
	local, err := openLocal(cmd.Context(), options)
	if err != nil {
		return err
	}
	started := struct {
		URL      string `json:"url"`
		Storage  string `json:"storage"`
		AdminKey string `json:"adminKeyFrom"`
	}{local.URL, local.storage, local.keyFrom}
	shown := session.From(cmd).Out.Result(started, "Sluice is listening on %s\nStorage:   %s\nAdmin key: %s", started.URL, started.Storage, started.AdminKey)
	return errors.Join(shown, local.Serve(cmd.Context()))
}
