package arena

import (
	"context"
	"errors"
	"time"

	"gauntlet/internal/account"
	"gauntlet/internal/arena/rating"
	"gauntlet/internal/fault"
	"gauntlet/internal/store"
	"gauntlet/internal/store/query"
	"gauntlet/internal/submission"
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
	err := a.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) (err error) {
		row, err = tx.CastVote(ctx, query.CastVoteParams{ID: string(id), App: c.Owner, Winner: string(winner), VotedAt: time.Now().UnixMilli()})
		if err == nil {
			return count(ctx, tx, row)
		}
		if store.Absent(err) {
			row, err = tx.GetBattle(ctx, query.GetBattleParams{ID: string(id), App: c.Owner})
		}
		if store.Absent(err) {
			return nil // an unknown battle must not cost the group its commit
		}
		return err
	})
	a.refits.request()
	switch {
	case err != nil:
		return Result{}, err
	case row.ID == "":
		return Result{}, errNoBattle
	case Winner(row.Winner) != winner:
		return Result{}, fault.New(fault.Conflict, "already_voted", "this battle already has a different vote").
			WithHint("a vote cannot be changed, so start a new battle")
	}
	return resultOf(row), nil
}

// count adds a vote to the sums that standings and ratings are read from.
func count(ctx context.Context, tx store.Tx, vote query.Battle) error {
	var aWins, bWins, ties int64
	switch Winner(vote.Winner) {
	case WinnerA:
		aWins = 1
	case WinnerB:
		bWins = 1
	case Tie, BothBad:
		ties = 1
	}
	return errors.Join(
		tx.AddToTally(ctx, query.AddToTallyParams{
			A: vote.A, B: vote.B, LengthBucket: int64(rating.LengthBucket(int(vote.ALength), int(vote.BLength))),
			AWins: aWins, BWins: bWins, Ties: ties,
		}),
		tx.AddToVoterTally(ctx, query.AddToVoterTallyParams{
			App: vote.App, Voter: vote.Voter, A: vote.A, B: vote.B, AWins: aWins, BWins: bWins, Ties: ties,
		}),
		tx.AddToStanding(ctx, query.AddToStandingParams{SubmissionID: vote.A, Battles: 1, Wins: aWins, Ties: ties}),
		tx.AddToStanding(ctx, query.AddToStandingParams{SubmissionID: vote.B, Battles: 1, Wins: bWins, Ties: ties}),
	)
}
