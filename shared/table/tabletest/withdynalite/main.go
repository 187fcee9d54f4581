// Withdynalite runs a command beside one DynamoDB emulator that all its tests share.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/sluice/sluice/shared/table/tabletest/dynalite"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "withdynalite:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 0 {
		return errors.New("usage: withdynalite COMMAND [ARGUMENT...]")
	}
	server, err := dynalite.Start(context.Background())
	if err != nil {
		return err
	}
	command := exec.Command(args[0], args[1:]...)
	command.Env = append(os.Environ(), dynalite.EndpointVariable+"="+server.URL)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	return errors.Join(command.Run(), server.Stop())
}
