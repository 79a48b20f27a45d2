package job

import (
	"context"
	"log/slog"
	"strings"

	"gauntlet/internal/platform/store"
)

// quiet keeps River's routine chatter out of the server's log, and its many reports
// of an outage, which the end of the term reports once.
type quiet struct {
	slog.Handler
	leaseEnded <-chan struct{}
}

func (h quiet) Enabled(ctx context.Context, level slog.Level) bool {
	select {
	case <-h.leaseEnded:
		return false
	default:
		return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
	}
}

func (h quiet) Handle(ctx context.Context, record slog.Record) error {
	for attr := range record.Attrs {
		if strings.Contains(attr.Value.String(), store.ErrUnreachable.Message) { // River logs an error as its text
			return nil
		}
	}
	return h.Handler.Handle(ctx, record)
}
