package job

import (
	"context"
	"log/slog"
	"strings"

	"gauntlet/internal/platform/store"
)

// riverLog keeps River's routine chatter out of the server's log, and its many reports
// of an outage, which the end of the membership reports once.
type riverLog struct {
	slog.Handler
	membershipEnded <-chan struct{}
}

func (h riverLog) Enabled(ctx context.Context, level slog.Level) bool {
	select {
	case <-h.membershipEnded:
		return false
	default:
		return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
	}
}

func (h riverLog) Handle(ctx context.Context, record slog.Record) error {
	for attr := range record.Attrs {
		if strings.Contains(attr.Value.String(), store.ErrUnreachable.Message) { // River logs an error as its text
			return nil
		}
	}
	return h.Handler.Handle(ctx, record)
}
