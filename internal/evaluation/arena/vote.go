package arena

import (
	"context"
	"time"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// Winner is a voter's choice.
type Winner string

// The choices. BothBad is rated as a tie.
const (
	WinnerA Winner = "a"
	WinnerB Winner = "b"
	Tie     Winner = "tie"
	BothBad Winner = "both_bad"
)

// Result is a vote, and who turned out to be on each side.
type Result struct {
	Winner Winner
	A, B   submission.ID
}

func resultOf(row query.Battle) Result {
	return Result{Winner: Winner(row.Winner), A: submission.ID(row.A), B: submission.ID(row.B)}
}

// Vote casts a battle's one vote, and returns once it is durable. The same vote
// again gets the same result, and counts once; a different one is refused.
func (a *Arena) Vote(ctx context.Context, c account.Caller, id BattleID, winner Winner) (Result, error) {
	if winner != WinnerA && winner != WinnerB && winner != Tie && winner != BothBad {
		return Result{}, fault.New(fault.Invalid, "invalid_vote", "%.20q is not a winner", winner).WithHint("send a, b, tie or both_bad")
	}
	var row query.Battle
	var first, decided bool
	err := a.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) (err error) {
		row, first, decided, err = cast(ctx, tx, query.GetBattleParams{ID: string(id), App: c.App()}, winner)
		return err
	})
	a.nudge()
	switch {
	case err != nil:
		return Result{}, err
	case row.ID == "":
		return Result{}, errNoBattle
	case Winner(row.Winner) != winner:
		return Result{}, fault.New(fault.Conflict, "already_voted", "this battle already has a different vote").
			WithHint("a vote cannot be changed, so start a new battle")
	}
	if first {
		a.Counts.Votes.Add(1)
	}
	if decided {
		// Acting now spends no more battles on a closed trial. If it fails, the lifecycle's own rounds will act.
		_ = a.lifecycle.ApplyVerdicts(ctx)
	}
	return resultOf(row), nil
}

// cast returns the battle as it stands after the vote, or a zero one if there is none:
// an unknown battle must not cost the other votes in its group their commit.
// Only grouped writes change a battle, so no other vote can come between the reading and the writing.
func cast(ctx context.Context, tx store.Tx, battle query.GetBattleParams, winner Winner) (row query.Battle, first, decided bool, err error) {
	if row, err = tx.GetBattle(ctx, battle); store.Absent(err) || err == nil && isLoneReply(row) {
		return query.Battle{}, false, false, nil
	} else if err != nil || row.Winner != "" {
		return row, false, false, err
	}
	row.Winner, row.VotedAt = string(winner), time.Now().UnixMilli()
	err = tx.CastVote(ctx, query.CastVoteParams{ID: row.ID, Winner: row.Winner, VotedAt: row.VotedAt})
	if err == nil && Rated(row.Uncounted) {
		err = tally(ctx, tx, row, 1)
	}
	if err == nil && (row.Uncounted == "" || row.Uncounted == byVisitor) && row.TrialID != 0 {
		decided, err = weigh(ctx, tx, row)
	}
	return row, true, decided, err
}
