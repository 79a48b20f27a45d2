package arena

import (
	"context"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// VoidVoter takes a voter's votes out of the open trials.
func VoidVoter(ctx context.Context, tx store.Tx, in account.Arena, v Voter) error {
	return eachTrialOf(ctx, tx, in, v, func(t *submission.Trial, tally trial.Tally, since int64) error {
		if err := saveTally(ctx, tx, t, v, since, tally, tally.With(trial.Voter{})); err != nil {
			return err
		}
		if err := tx.DeleteTrialVoter(ctx, query.DeleteTrialVoterParams{TrialID: int64(t.ID), App: v.App, Voter: v.Name}); err != nil {
			return err
		}
		_, err := decide(ctx, tx, t) // the votes that are left may suffice
		return err
	})
}

// MoveVoter counts a voter's votes in the open trials under another app, which must have no other voter.
func MoveVoter(ctx context.Context, tx store.Tx, in account.Arena, v Voter, newApp string) error {
	err := eachTrialOf(ctx, tx, in, v, func(t *submission.Trial, tally trial.Tally, _ int64) error {
		left := tally.With(trial.Voter{})
		joined := trial.Tally{Trial: left.Trial}.With(tally.Voter)
		t.Score = joined.Trial
		if err := saveScore(ctx, tx, t); err != nil {
			return err
		}
		if err := saveAppScore(ctx, tx, t, v.App, left.App); err != nil {
			return err
		}
		return saveAppScore(ctx, tx, t, newApp, joined.App)
	})
	if err != nil {
		return err
	}
	return tx.MoveVotersTrials(ctx, query.MoveVotersTrialsParams{Arena: string(in), App: v.App, Voter: v.Name, NewApp: newApp})
}

// eachTrialOf calls change for each open trial that a voter has voted in, with what [readTally] gives.
func eachTrialOf(ctx context.Context, tx store.Tx, in account.Arena, v Voter, change func(t *submission.Trial, tally trial.Tally, since int64) error) error {
	open, err := tx.OpenTrialsIn(ctx, string(in))
	if err != nil {
		return err
	}
	for _, id := range open {
		t, err := lockOpenTrial(ctx, tx, id)
		if store.Absent(err) {
			continue
		}
		if err != nil {
			return err
		}
		tally, since, err := readTally(ctx, tx, t, v)
		if err == nil && tally.Voter.Total() > 0 {
			err = change(t, tally, since)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
