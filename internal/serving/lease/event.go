package lease

import (
	"context"
	"time"

	"gauntlet/internal/platform/activity"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// Event is a change that others act on: webhooks, the operator's page, and each replica's list of contestants.
type Event struct {
	About   ID
	Kind    string
	Message string
	Trial   int64 // that it concerns, if any
}

// Announce stores an event, and adds its message to the log.
func Announce(ctx context.Context, tx store.Tx, e Event) error {
	level := Info
	if e.Kind == string(Failed) {
		level = Error
	}
	if err := Log(ctx, tx, e.About, level, "%s", e.Message); err != nil {
		return err
	}
	id, err := tx.NextNumber(ctx, activity.Counter)
	if err != nil {
		return err
	}
	return tx.InsertEvent(ctx, query.InsertEventParams{
		ID: id, HappenedAt: time.Now().UnixMilli(), SubmissionID: string(e.About), Kind: e.Kind, Message: e.Message, TrialID: e.Trial,
	})
}
