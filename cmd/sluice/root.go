package main

import (
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/command"
)

func rootCommand() *cobra.Command {
	return command.Root(serveCommand(), demoCommand(), benchCommand(), importCommand())
}
