package arena

import (
	"context"
	"errors"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/lease"
)

// RejudgeTrials gives each open trial of an earlier [trial.Version] the server's rule, and
// judges it again from its votes. A server calls it before it takes a vote. Only the default arena is old enough to have one.
func (a *Arenas) RejudgeTrials(ctx context.Context) error {
	open, err := a.db.TrialsInState(ctx, string(submission.TrialOpen))
	if err != nil {
		return err
	}
	for _, row := range open {
		t, err := submission.TrialFromRow(row)
		if err == nil && t.Rule.Version < trial.Version {
			err = a.db.Write(ctx, func(tx store.Tx) error { return rejudge(ctx, tx, row.ID, a.rule.For(1)) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func rejudge(ctx context.Context, tx store.Tx, id int64, rule trial.Rule) error {
	if err := lease.LockAll(ctx, tx); err != nil {
		return err
	}
	if err := tx.Lock(ctx, store.Groups); err != nil {
		return err
	}
	t, err := lockOpenTrial(ctx, tx, id)
	if store.Absent(err) || err == nil && t.Rule.Version == trial.Version {
		return nil // another replica came first
	}
	if err != nil {
		return err
	}
	votes, err := tx.CountedVotes(ctx, query.CountedVotesParams{Arena: string(account.DefaultArena), TrialID: id, Since: t.OpenedAt.UnixMilli()})
	if err != nil {
		return err
	}

	t.Score = trial.Score{}
	err = errors.Join(
		setRule(ctx, tx, t, rule), saveScore(ctx, tx, t), tx.DeleteTrialVoters(ctx, id),
		tx.DeleteTrialPointsSince(ctx, query.DeleteTrialPointsSinceParams{TrialID: id}),
		lease.Log(ctx, tx, t.Challenger, lease.Info, "The trial is judged again from its %d votes, by %s", len(votes), rule),
	)
	if err != nil {
		return err
	}
	for _, row := range votes {
		uncounted, err := addVoteToTrial(ctx, tx, t, Vote{Voter: Voter{row.App, row.Voter}, A: submission.ID(row.A), Winner: Winner(row.Winner)})
		if err == nil && uncounted != "" {
			err = tx.SetUncounted(ctx, query.SetUncountedParams{ID: row.ID, Arena: row.Arena, Uncounted: uncounted})
		}
		if err != nil {
			return err
		}
	}
	_, err = decide(ctx, tx, t)
	return err
}
