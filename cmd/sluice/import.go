package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/cmd/sluice/internal/session"
	"github.com/sluice/sluice/shared/sqsapi"
	"github.com/sluice/sluice/shared/sqsapi/drain"
)

const maxImportWorkers = 256

func importCommand() *cobra.Command {
	var options drain.Options
	fromSQS := &cobra.Command{
		Use:   "sqs URL QUEUE",
		Short: "Move the backlog of an SQS queue into a queue",
		Long: `Move the backlog of an SQS queue into a queue, which must exist.

Each message is deleted from SQS only once Sluice has stored it, so the command
is safe to interrupt and to run again. It stops when SQS has nothing more to
hand out. The AWS SDK's usual configuration supplies the credentials for URL.`,
		Example: "  sluice import sqs https://sqs.eu-west-1.amazonaws.com/123456789012/orders orders",
		Args:    cobra.ExactArgs(2),
		RunE:    func(cmd *cobra.Command, args []string) error { return runImport(cmd, args[0], args[1], options) },
	}
	fromSQS.Flags().IntVar(&options.Workers, "workers", 16, "how many batches of 10 to move at once")
	fromSQS.Flags().BoolVar(&options.Unordered, "unordered", false, "move a FIFO queue into one that is not ordered")
	cmd := &cobra.Command{Use: "import", Short: "Move messages in from another service", Example: fromSQS.Example}
	cmd.AddCommand(fromSQS)
	return cmd
}

func runImport(cmd *cobra.Command, queueURL, name string, options drain.Options) error {
	if options.Workers < 1 || options.Workers > maxImportWorkers {
		return fmt.Errorf("--workers must be 1 to %d", maxImportWorkers)
	}
	s := session.From(cmd)
	c, err := s.PatientClient()
	if err != nil {
		return err
	}
	if strings.HasPrefix(queueURL, c.URL()+sqsapi.Path+"/") && strings.HasSuffix(queueURL, "/"+c.ProjectName()+"/"+name) {
		return errors.New("the source and the target are the same queue")
	}
	source, err := drain.Open(cmd.Context(), queueURL)
	if err != nil {
		return err
	}
	report, err := source.Into(cmd.Context(), c.Queue(name), options)
	if err != nil {
		return fmt.Errorf("moved %s, and the rest are still in SQS: %w", output.Count(report.Moved, "message"), err)
	}
	return s.Out.Result(report, "Moved %s to %s. SQS still counts about %d in flight and %d delayed.", output.Count(report.Moved, "message"), name, report.InFlight, report.Delayed)
}
