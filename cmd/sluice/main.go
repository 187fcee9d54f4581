// Command sluice is the command line of the Sluice message queue, and its local server.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/sluice/sluice/cmd/sluice/internal/command"
	"github.com/sluice/sluice/cmd/sluice/internal/session"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	ctx = session.With(ctx, session.Environment{Getenv: os.Getenv, SavedKey: savedAdminKey, SettingsDir: func() (string, error) { return settingsPath("") }})
	os.Exit(command.Execute(ctx, rootCommand()))
}
