package edge

import (
	"context"
	"log/slog"
)

// Logger adds the request id, where the context has one, to each line of base.
func Logger(base *slog.Logger) *slog.Logger { return slog.New(identified{base.Handler()}) }

type identified struct{ slog.Handler }

func (h identified) Handle(ctx context.Context, record slog.Record) error {
	if id := RequestID(ctx); id != "" {
		record.AddAttrs(slog.String("requestId", id))
	}
	return h.Handler.Handle(ctx, record)
}

func (h identified) WithAttrs(attrs []slog.Attr) slog.Handler {
	return identified{h.Handler.WithAttrs(attrs)}
}

func (h identified) WithGroup(name string) slog.Handler { return identified{h.Handler.WithGroup(name)} }
