// Package leaderboard keeps the ratings and ranks. A vote only adds to a few running sums;
// ratings are fitted from those in the background, so neither waits for the other.
package leaderboard

import (
	"log/slog"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/store"
)

// Board is the leaderboards of one database's arenas.
type Board struct {
	db          *store.DB
	eligibility submission.Eligibility
	log         *slog.Logger
	nudged      chan struct{}
}

// New returns a leaderboard. Its ratings move only while [Board.KeepRatings] runs on some replica.
func New(db *store.DB, eligibility submission.Eligibility, log *slog.Logger) *Board {
	return &Board{db: db, eligibility: eligibility, log: log, nudged: make(chan struct{}, 1)}
}
