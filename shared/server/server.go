// Package server runs every function of Sluice, and their schedules, in one process.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/sluice/sluice/shared/api"
	"github.com/sluice/sluice/shared/api/edge"
	"github.com/sluice/sluice/shared/api/site"
	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/monitor/notify"
	"github.com/sluice/sluice/shared/queue"
	"github.com/sluice/sluice/shared/sqsapi"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

// Options configure a Server. Table and AdminKey are required.
type Options struct {
	Table    table.Table
	AdminKey string
	// RootSecret seals the secrets that SQS clients sign with. It defaults to
	// AdminKey, and servers that share a table must share it.
	RootSecret    string
	Cipher        queue.Cipher // nil: encrypted destinations are unavailable
	Clock         clock.Clock  // nil: the system's
	Logger        *slog.Logger // nil: discard
	RetentionDays int          // 0: 35
	Limits        edge.Limits
	Topics        notify.Topics // nil: notifications to SNS fail
}

// Server is an http.Handler. Its schedules run only in Serve and Tick.
type Server struct {
	api.Services
	http.Handler
	schedules []schedule
}

// New makes no call to the table.
func New(options Options) (*Server, error) {
	if len(options.AdminKey) < wire.MinAdminKeyLength {
		return nil, fmt.Errorf("the admin key has %d characters and needs at least %d", len(options.AdminKey), wire.MinAdminKeyLength)
	}
	rootSecret := cmp.Or(options.RootSecret, options.AdminKey)
	if len(rootSecret) < wire.MinAdminKeyLength {
		return nil, fmt.Errorf("the root secret has %d characters and needs at least %d", len(rootSecret), wire.MinAdminKeyLength)
	}
	if options.RetentionDays < 0 || options.RetentionDays > api.MaxRetentionDays {
		return nil, fmt.Errorf("retention must be 1 to %d days, not %d", api.MaxRetentionDays, options.RetentionDays)
	}
	services := api.NewServices(api.Config{
		Table: options.Table, AdminKey: auth.Fixed(options.AdminKey), RootSecret: auth.Fixed(rootSecret),
		Cipher: options.Cipher, Clock: options.Clock, Logger: options.Logger, RetentionDays: options.RetentionDays, Limits: options.Limits,
	})
	return &Server{Services: services, Handler: sqsapi.Beside(site.New(services), services), schedules: schedules(services, options.Topics)}, nil
}

// Serve answers requests and runs the schedules until ctx ends. It then stops
// listening, ends long polls, and returns once what was in progress is answered.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	front := &http.Server{
		Handler:           s,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       edge.Timeout + time.Second,
		WriteTimeout:      2 * edge.Timeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(s.Logger.Handler(), slog.LevelWarn),
	}
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	var serveErr error
	running.Go(func() {
		defer stop()
		if err := front.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			serveErr = err
		}
	})
	for _, job := range s.schedules {
		running.Go(func() { s.repeat(ctx, job) })
	}
	<-ctx.Done()
	s.Engine.Drain()
	// The timeouts above bound this wait.
	err := front.Shutdown(context.WithoutCancel(ctx))
	running.Wait()
	return errors.Join(serveErr, err)
}
