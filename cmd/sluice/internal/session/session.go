// Package session holds what every command shares: the root flags, the client and the printer.
package session

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/shared/client"
)

// Where sluice serve listens by default.
const (
	DefaultAddress = "127.0.0.1:7450"
	DefaultURL     = "http://" + DefaultAddress
)

// A person waits for most commands, so they give up soon. Long jobs outlast a restart of the server.
const (
	briefRetry   = 3 * time.Second
	patientRetry = time.Minute
)

// Environment is what a command takes from outside its arguments.
type Environment struct {
	// Getenv is os.Getenv.
	Getenv func(name string) string
	// SavedKey returns the admin key of this user's local server, or "".
	SavedKey func() (string, error)
	// SettingsDir returns the folder for this user's journals.
	SettingsDir func() (string, error)
}

type environmentKey struct{}

// With makes an environment available to the commands that run under ctx.
func With(ctx context.Context, environment Environment) context.Context {
	return context.WithValue(ctx, environmentKey{}, environment)
}

// AddFlags gives the root command the flags that From reads.
func AddFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.Bool("json", false, "print JSON")
	flags.String("url", "", "the deployment (default $SLUICE_URL, else "+DefaultURL+")")
	flags.String("project", "", "the project (default $SLUICE_PROJECT, else default)")
	flags.BoolP("yes", "y", false, "do not ask before anything destructive")
}

// Session is one run of a command.
type Session struct {
	Environment
	Out *output.Printer
	cmd *cobra.Command
}

// From reads a command's flags and environment.
func From(cmd *cobra.Command) *Session {
	none := func() (string, error) { return "", errors.ErrUnsupported }
	s := &Session{cmd: cmd, Environment: Environment{Getenv: os.Getenv, SavedKey: none, SettingsDir: none}}
	if ctx := cmd.Context(); ctx != nil {
		if given, ok := ctx.Value(environmentKey{}).(Environment); ok {
			s.Environment = given
		}
	}
	s.Out = &output.Printer{Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(), JSON: s.flag("json") == "true"}
	return s
}

func (s *Session) flag(name string) string {
	if flag := s.cmd.Flag(name); flag != nil {
		return flag.Value.String()
	}
	return ""
}

// Confirmed reports whether Confirm will pass without asking.
func (s *Session) Confirmed() bool { return s.flag("yes") == "true" }

// Stdin is the command's standard input.
func (s *Session) Stdin() io.Reader { return s.cmd.InOrStdin() }

// ChosenURL is the deployment that the user named, or "".
func (s *Session) ChosenURL() string { return cmp.Or(s.flag("url"), s.Getenv("SLUICE_URL")) }

// Config says how to reach the deployment.
func (s *Session) Config() (client.Config, error) {
	config := client.Config{
		URL: cmp.Or(s.ChosenURL(), DefaultURL), Key: s.Getenv("SLUICE_KEY"),
		Project: cmp.Or(s.flag("project"), s.Getenv("SLUICE_PROJECT")), RetryFor: briefRetry,
	}
	// The local server's key must not travel to another machine.
	if config.Key == "" && isLoopback(config.URL) {
		saved, _ := s.SavedKey() // One that cannot be read is as good as none.
		config.Key = cmp.Or(s.Getenv("SLUICE_ADMIN_KEY"), saved)
	}
	if config.Key == "" {
		return config, fmt.Errorf("no key for %s: set SLUICE_KEY, or start a local server with sluice serve", config.URL)
	}
	return config, nil
}

// Client returns a client that gives up on a failing call within seconds.
func (s *Session) Client() (*client.Client, error) { return s.client(briefRetry) }

// PatientClient returns a client for a long job.
func (s *Session) PatientClient() (*client.Client, error) { return s.client(patientRetry) }

func (s *Session) client(retryFor time.Duration) (*client.Client, error) {
	config, err := s.Config()
	if err != nil {
		return nil, err
	}
	config.RetryFor = retryFor
	return client.New(config)
}

func isLoopback(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, err := netip.ParseAddr(parsed.Hostname())
	return parsed.Hostname() == "localhost" || err == nil && ip.IsLoopback()
}

// Confirm asks before an action, such as "delete the queue orders", and returns nil for a yes.
func (s *Session) Confirm(ctx context.Context, action string) error {
	if s.Confirmed() {
		return nil
	}
	if !output.IsTerminal(s.Stdin()) {
		return fmt.Errorf("this would %s, and there is no terminal to ask on; nothing was changed: add --yes to go ahead", action)
	}
	_, _ = fmt.Fprintf(s.Out.Stderr, "This will %s. Go ahead? [y/N] ", output.Safe(action))
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(s.Stdin()).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("nothing was changed")
}
