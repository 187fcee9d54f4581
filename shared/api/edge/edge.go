// Package edge does what every HTTP request needs, whatever its protocol: an id,
// a deadline, a bounded share of memory, and one log line.
package edge

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

// Timeout ends a request just before API Gateway would.
const Timeout = 28 * time.Second

// Exchange is one request with its answer. It notes what the log line will say.
type Exchange struct {
	http.ResponseWriter
	Request *http.Request
	// Operation and KeyID are for the log, once they are known.
	Operation, KeyID string
	// ShowUsage adds the request's table usage to a 2xx answer.
	ShowUsage bool

	id     string
	meter  *table.Meter
	status int
	code   problem.Code
	cause  error
	room   Room
}

type (
	exchangeKey  struct{}
	requestIDKey struct{}
)

// WithRequestID adopts an id that a gateway has already given the request.
func WithRequestID(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, requestIDKey{}, id)
}

// RequestID is empty outside a request.
func RequestID(ctx context.Context) string {
	id, _ := ctx.Value(requestIDKey{}).(string)
	return id
}

// From returns the exchange whose Request has this context, or one derived from it.
func From(ctx context.Context) *Exchange {
	exchange, _ := ctx.Value(exchangeKey{}).(*Exchange)
	return exchange
}

// Serve runs serve and logs how it went. If serve returns an error or panics,
// refuse answers in the protocol's own form.
func Serve(logger *slog.Logger, w http.ResponseWriter, r *http.Request, serve func(*Exchange) error, refuse func(*Exchange, error)) {
	started := time.Now()
	ctx, cancel := context.WithTimeout(r.Context(), Timeout)
	defer cancel()
	x := &Exchange{ResponseWriter: w, id: RequestID(ctx)}
	defer x.room.Shrink(0)
	if x.id == "" {
		x.id = rand.Text()
		ctx = WithRequestID(ctx, x.id)
	}
	ctx, x.meter = table.WithMeter(ctx)
	x.Request = r.WithContext(context.WithValue(ctx, exchangeKey{}, x))
	w.Header().Set(wire.HeaderRequestID, x.id)
	if err := x.guard(serve); err != nil {
		refuse(x, err)
	}
	x.log(logger, time.Since(started))
}

func (x *Exchange) guard(serve func(*Exchange) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return serve(x)
}

// ID is the request's id.
func (x *Exchange) ID() string { return x.id }

// Unwrap lets http.ResponseController reach the connection.
func (x *Exchange) Unwrap() http.ResponseWriter { return x.ResponseWriter }

// WriteHeader notes the status, and adds the headers that depend on it.
func (x *Exchange) WriteHeader(status int) {
	x.status = status
	switch {
	case status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable:
		x.Header().Set("Retry-After", "1")
	case status < http.StatusMultipleChoices && x.ShowUsage:
		x.Header().Set(wire.HeaderUsage, wire.Usage(x.meter.Usage()).String())
	}
	x.ResponseWriter.WriteHeader(status)
}

// Answer sends a whole reply.
func (x *Exchange) Answer(status int, contentType string, body []byte) {
	if status >= http.StatusBadRequest {
		x.discardBody()
	}
	header := x.Header()
	header.Set("Content-Type", contentType)
	header.Set("Content-Length", strconv.Itoa(len(body)))
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	x.WriteHeader(status)
	_, _ = x.Write(body) // A caller that has gone cannot be told.
}

// Explain turns any error into one that is safe to show, and keeps the cause for the log.
func (x *Exchange) Explain(err error) *problem.Error {
	refusal := x.classify(err)
	x.code = refusal.Code
	if refusal.Code.Retryable() {
		x.cause = err
	}
	return refusal
}

func (x *Exchange) classify(err error) *problem.Error {
	const retry = "send it again, with the same Idempotency-Key if it had one"
	if refusal, ok := problem.As(err); ok {
		return refusal
	}
	switch {
	case errors.Is(err, table.ErrThrottled):
		return problem.New(problem.Unavailable, "the table is throttling requests; wait and %s", retry)
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return problem.New(problem.Unavailable, "the request ran out of time; %s", retry)
	case errors.Is(err, table.ErrNewerFormat):
		return problem.New(problem.Internal, "the data was written by a newer version of Sluice and is untouched; upgrade this server")
	}
	return problem.New(problem.Internal, "the request failed, and the server's log has the cause under %s; %s", x.id, retry)
}

// log leaves out a refusal's detail and the query, which can quote a message.
func (x *Exchange) log(logger *slog.Logger, took time.Duration) {
	ctx, level := x.Request.Context(), slog.LevelDebug
	switch {
	case errors.Is(x.cause, context.Canceled):
	case x.code == problem.Overloaded:
		level = slog.LevelWarn
	case x.cause != nil:
		level = slog.LevelError
	case x.status >= http.StatusBadRequest:
		level = slog.LevelInfo
	}
	if !logger.Enabled(ctx, level) {
		return
	}
	attrs := []slog.Attr{
		slog.String("operation", cmp.Or(x.Operation, x.Request.Method)),
		slog.String("path", fmt.Sprintf("%.400s", x.Request.URL.Path)),
		slog.Int("status", cmp.Or(x.status, http.StatusOK)),
		slog.String("key", x.KeyID),
		slog.Float64("ms", float64(took.Microseconds())/1000),
		slog.Int("tableCalls", x.meter.Usage().Calls),
	}
	if x.code != "" {
		attrs = append(attrs, slog.String("code", string(x.code)))
	}
	if x.cause != nil {
		attrs = append(attrs, slog.String("error", x.cause.Error()))
	}
	logger.LogAttrs(ctx, level, "request", attrs...)
}
