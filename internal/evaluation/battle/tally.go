package battle

import (
	"context"
	"errors"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/rating"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// tally adds a vote so many times, or takes it away, in the sums that standings and ratings are read from.
// All that writes those sums does so through [store.DB.WriteGrouped], whose commits take turns and so cannot deadlock.
func tally(ctx context.Context, tx store.Tx, vote query.Vote, times int64) error {
	if Source(vote.Source) == FromJudge {
		return nil
	}
	var aWins, bWins, ties int64
	switch arena.Winner(vote.Winner) {
	case arena.WinnerA:
		aWins = times
	case arena.WinnerB:
		bWins = times
	case arena.Tie, arena.BothBad:
		ties = times
	}
	bucket := int64(rating.LengthBucket(int(vote.ALength), int(vote.BLength)))
	err := errors.Join(
		tx.AddToTally(ctx, query.AddToTallyParams{Arena: vote.Arena, A: vote.A, B: vote.B, LengthBucket: bucket, AWins: aWins, BWins: bWins, Ties: ties}),
		tx.AddToStanding(ctx, query.AddToStandingParams{SubmissionID: vote.A, Battles: times, Wins: aWins, Ties: ties}),
		tx.AddToStanding(ctx, query.AddToStandingParams{SubmissionID: vote.B, Battles: times, Wins: bWins, Ties: ties}),
	)
	if err != nil || vote.Voter == "" { // an imported vote may name no voter
		return err
	}
	return tx.AddToVoterTally(ctx, query.AddToVoterTallyParams{
		Arena: vote.Arena, App: vote.App, Voter: vote.Voter, A: vote.A, B: vote.B, LengthBucket: bucket, AWins: aWins, BWins: bWins, Ties: ties,
	})
}
