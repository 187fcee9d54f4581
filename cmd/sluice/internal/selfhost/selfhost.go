// Package selfhost runs the throwaway servers of the demo and the benchmark.
package selfhost

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

// Clock runs at the speed of the system's, and can be set back or ahead of it.
type Clock struct{ offset atomic.Int64 }

// Now returns the shifted time in UTC.
func (c *Clock) Now() time.Time { return time.Now().Add(time.Duration(c.offset.Load())).UTC() }

// After fires once d has really passed.
func (*Clock) After(d time.Duration) <-chan time.Time { return time.After(d) }

// Shift moves the clock by d.
func (c *Clock) Shift(d time.Duration) { c.offset.Add(int64(d)) }

// Listen serves a handler on a free loopback port until ctx ends, and returns its URL.
func Listen(ctx context.Context, handler http.Handler) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	context.AfterFunc(ctx, func() { _ = server.Close() })
	return "http://" + listener.Addr().String(), nil
}
