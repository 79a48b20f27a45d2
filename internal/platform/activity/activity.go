// Package activity records what only operators are told: changes of keys, and trouble with engines.
// These events belong to no arena. They reach the operator's page and the server's log, and no webhook.
package activity

import (
	"context"
	"log/slog"
	"time"

	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// Counter names the counter that numbers events of every kind, the lifecycle's too.
const Counter = "events"

// Kind is what happened.
type Kind string

// The kinds.
const (
	Key      Kind = "key"      // a key was made or revoked
	Crash    Kind = "crash"    // an engine that Gauntlet runs died, hung or did not start
	Outage   Kind = "outage"   // a deployed submission stopped answering
	Recovery Kind = "recovery" // and answers again
)

// Level returns how the server's log reports a kind. It is false for the lifecycle's kinds.
func (k Kind) Level() (slog.Level, bool) {
	switch k {
	case Crash, Outage:
		return slog.LevelWarn, true
	case Key, Recovery:
		return slog.LevelInfo, true
	}
	return 0, false
}

// Record stores an event about the key, engine or submission with that id.
// It locks [Counter], so it comes last in a transaction, and in none that has locked what the lifecycle does.
func Record(ctx context.Context, tx store.Tx, kind Kind, about, message string) error {
	id, err := tx.NextNumber(ctx, Counter)
	if err != nil {
		return err
	}
	return tx.InsertActivity(ctx, query.InsertActivityParams{ID: id, HappenedAt: time.Now().UnixMilli(), About: about, Kind: string(kind), Message: message})
}
