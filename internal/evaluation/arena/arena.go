// Package arena runs blind battles between deployed submissions, takes the votes
// on them, and keeps the leaderboard. A vote adds to its trial and to a few running
// sums; ratings are fitted from those sums in the background, so neither waits for the other.
package arena

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"gauntlet/internal/evaluation/lifecycle"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/generate"
	"gauntlet/internal/serving/reply"
)

// Config is what the operator decides about the arena.
type Config struct {
	BattleShare     float64       // of the requests to [Arena.Serve]
	SecondReplyWait time.Duration // the least that one side of a battle gets once the other has answered
	BattleLife      time.Duration // after which a battle with no vote is deleted
	Retention       time.Duration // after which any battle's text is deleted; zero for never
	UnhealthyLimit  time.Duration // after which a submission that cannot answer is deactivated
	VisitorsDecide  bool          // votes sent with no key count in trials
	Eligibility     submission.Eligibility
}

// Counts are of what this process has stored.
type Counts struct{ Battles, Votes atomic.Int64 }

// Arena is the battles, votes and ratings of one database.
type Arena struct {
	Counts Counts

	db        *store.DB
	generator generate.Generator
	lifecycle *lifecycle.Lifecycle
	config    Config
	log       *slog.Logger

	roster     atomic.Pointer[roster]
	counters   store.Memo[string, int64]
	health     *healthTracker
	nudged     chan struct{}
	unscoredAt sync.Map // submission.ID to the minute of its latest note
}

// New returns an arena. Its ratings move only while [Arena.KeepRatings] runs on some replica.
func New(r generate.Generator, l *lifecycle.Lifecycle, config Config, log *slog.Logger) *Arena {
	return &Arena{db: r.DB, generator: r, lifecycle: l, config: config, log: log, health: newHealthTracker(), nudged: make(chan struct{}, 1)}
}

// Chat answers a conversation with one submission, outside any battle.
func (a *Arena) Chat(ctx context.Context, s submission.Submission, c prompt.Conversation) (reply.Reply, error) {
	return a.Ask(ctx, s, c, nil)
}
