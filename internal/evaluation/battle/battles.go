// Package battle runs blind battles between deployed submissions, and takes and keeps the votes
// on them. A vote counts in its trial, and adds to the running sums that ratings are fitted from.
package battle

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/leaderboard"
	"gauntlet/internal/evaluation/lifecycle"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/generate"
	"gauntlet/internal/serving/reply"
)

// Config is what the operator decides about battles.
type Config struct {
	BattleShare     float64       // of the requests to [Battles.Serve]
	SecondReplyWait time.Duration // the least that one side of a battle gets once the other has answered
	BattleLife      time.Duration // after which a battle with no vote is deleted
	Retention       time.Duration // after which any battle's text is deleted; zero for never
	UnhealthyLimit  time.Duration // after which a submission that cannot answer is deactivated
	OpenVoting      bool          // people with no key may vote, and so developers may too
	VisitorsDecide  bool          // votes sent with no key count in trials
}

// Counts are of what this process has stored.
type Counts struct{ Battles, Votes atomic.Int64 }

// Battles is the battles and votes of one database.
type Battles struct {
	Counts Counts

	db        *store.DB
	generator generate.Generator
	arenas    *arena.Arenas
	lifecycle *lifecycle.Lifecycle
	board     *leaderboard.Board
	config    Config
	log       *slog.Logger

	rosters    sync.Map // account.Arena to its *roster
	versions   store.Memo[account.Arena, int64]
	health     *healthTracker
	live       liveCounts
	leftOut    sync.Map // what each submission has been told that it lacks
	unscoredAt sync.Map // submission.ID to the minute of its latest note
}

// New returns the battles in the generator's database.
func New(g generate.Generator, arenas *arena.Arenas, l *lifecycle.Lifecycle, board *leaderboard.Board, config Config, log *slog.Logger) *Battles {
	return &Battles{
		db: g.DB, generator: g, arenas: arenas, lifecycle: l, board: board, config: config, log: log,
		health: newHealthTracker(),
	}
}

// Chat answers a conversation with one submission, outside any battle and any live figure.
func (bs *Battles) Chat(ctx context.Context, s submission.Submission, c prompt.Conversation) (reply.Reply, error) {
	return bs.generate(ctx, s, c, func(r *reply.Request) { r.ShowInput = true })
}
