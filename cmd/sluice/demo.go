package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/cmd/sluice/internal/demo"
	"github.com/sluice/sluice/cmd/sluice/internal/selfhost"
	"github.com/sluice/sluice/cmd/sluice/internal/session"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/crypt"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/table/memory"
	"github.com/sluice/sluice/shared/wire"
)

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "demo", Short: "Run a server with a small shop at work on it, until Ctrl-C", Args: cobra.NoArgs,
		Long: `Run a server with a producer and workers that publish, lease, retry and ack
through the HTTP API. It first plays a week of trade on a fast clock, so the
charts, alerts and dead letters are real. Its table is in memory: nothing is kept.`,
		Example: "  sluice demo\n  sluice demo --listen 127.0.0.1:8000",
	}
	listen := cmd.Flags().String("listen", session.DefaultAddress, "the `address` to listen on")
	past := cmd.Flags().Duration("past", 7*24*time.Hour, "how much trade to play before now")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", *listen)
		if err != nil {
			return fmt.Errorf("%w; choose another address with --listen", err)
		}
		defer listener.Close()
		folder, err := os.MkdirTemp("", "sluice-demo-")
		if err != nil {
			return err
		}
		d := &demoRun{Session: session.From(cmd), listener: listener, url: "http://" + listener.Addr().String(), past: max(*past, 0)}
		return errors.Join(d.run(cmd.Context(), lazyKeyFile(filepath.Join(folder, "encryption.key"))), os.RemoveAll(folder))
	}
	return cmd
}

type demoRun struct {
	*session.Session
	listener net.Listener
	url      string
	past     time.Duration
	clock    selfhost.Clock
	server   *server.Server
}

func (d *demoRun) run(ctx context.Context, keys crypt.KeySource) error {
	adminKey, _, err := localAdminKey()
	if err != nil {
		return err
	}
	d.clock.Shift(-d.past)
	logger := slog.New(slog.NewTextHandler(d.Out.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	d.server, err = server.New(server.Options{Table: memory.New(), AdminKey: adminKey, Cipher: crypt.New(keys, &d.clock), Clock: &d.clock, Logger: logger})
	if err != nil {
		return err
	}
	// The server outlives the workers, so that they can hand back their messages.
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	shop, token, err := d.openShop(ctx, serving, adminKey)
	if err != nil {
		return err
	}
	served := make(chan error, 1)
	go func() { served <- d.server.Serve(serving, d.listener) }()
	if err = d.announce(token); err == nil {
		err = shop.Run(ctx, func(line string) {
			if !d.Out.JSON {
				_ = d.Out.Line("%s", line)
			}
		})
	}
	stop()
	return errors.Join(err, <-served)
}

// openShop plays the past through a port of its own, before the schedules start. It returns a key to show.
func (d *demoRun) openShop(ctx, serving context.Context, adminKey string) (*demo.Shop, string, error) {
	url, listenErr := selfhost.Listen(serving, d.server)
	webhook, hookErr := selfhost.Listen(serving, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	api, err := client.New(client.Config{URL: url, Key: adminKey})
	if err = errors.Join(listenErr, hookErr, err); err != nil {
		return nil, "", err
	}
	shop, err := demo.Open(ctx, api, webhook)
	if err != nil {
		return nil, "", err
	}
	if !d.Out.JSON {
		d.Out.Note("Playing the shop's past…")
	}
	err = shop.Past(ctx, d.past, func(step time.Duration) error {
		d.clock.Shift(step)
		return d.server.Tick(ctx)
	})
	if err != nil {
		return nil, "", err
	}
	// The saved admin key also opens this user's real server, so it is not the one to print.
	key, err := api.CreateKey(ctx, wire.KeyRequest{Name: "demo", Role: wire.RoleAdmin})
	return shop, key.Token, err
}

func (d *demoRun) announce(token string) error {
	shown := struct {
		URL     string `json:"url"`
		Key     string `json:"key"`
		Console string `json:"console"`
		Curl    string `json:"curl"`
		CLI     string `json:"cli"`
	}{
		URL: d.url, Key: token, Console: d.url + "/console/signin#key=" + token,
		Curl: fmt.Sprintf(`curl -sS -H 'Authorization: Bearer %s' -H 'Content-Type: application/json' -d '{"messages":[{"body":{"hello":"curl"}}]}' '%s/v1/projects/default/queues/%s/messages'`,
			token, d.url, demo.Orders),
		CLI: fmt.Sprintf(`SLUICE_URL=%s SLUICE_KEY=%s %s publish %s '{"hello":"cli"}'`, d.url, token, ownCommand(), demo.Orders),
	}
	return d.Out.Result(shown, `Sluice is running at %s. Ctrl-C stops it, and nothing is kept.

Open the console:
  %s

Publish a message, and watch a worker take it:
  %s
  %s
`, shown.URL, shown.Console, shown.Curl, shown.CLI)
}

// ownCommand is what to type in a shell to run this binary.
func ownCommand() string {
	self, err := os.Executable()
	if onPath, _ := exec.LookPath("sluice"); err != nil || onPath == self {
		return "sluice"
	}
	return "'" + strings.ReplaceAll(self, "'", `'\''`) + "'"
}
