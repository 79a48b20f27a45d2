package arena

import (
	"cmp"
	"context"
	"database/sql"
	"time"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// CountVote adds a vote to its trial, within a grouped write. It returns why the vote
// was left out, if it was, and whether it was the one that decided the trial.
func CountVote(ctx context.Context, tx store.Tx, id submission.TrialID, vote Vote) (uncounted string, decided bool, err error) {
	t, err := lockOpenTrial(ctx, tx, int64(id))
	if store.Absent(err) {
		return cmp.Or(vote.Uncounted, AfterTrial), false, nil
	}
	if err != nil {
		return "", false, err
	}
	if vote.Uncounted == ByVisitor {
		t.Score = t.Score.Skip(trial.Visitors)
		return ByVisitor, false, saveScore(ctx, tx, t)
	}
	// Swipes make any gap look smaller, by as much as people regenerate regardless of the reply. So they cannot show that it is small.
	if vote.Swipe && t.Rule.Goal == trial.NoWorse {
		t.Score = t.Score.Skip(trial.Swipes)
		return BySwipe, false, saveScore(ctx, tx, t)
	}
	if uncounted, err = addVoteToTrial(ctx, tx, t, vote); err != nil {
		return "", false, err
	}
	decided, err = decide(ctx, tx, t)
	return uncounted, decided, err
}

// addVoteToTrial changes t's score, and stores it.
func addVoteToTrial(ctx context.Context, tx store.Tx, t *submission.Trial, vote Vote) (uncounted string, err error) {
	before, since, err := readTally(ctx, tx, t, vote.Voter)
	if err != nil {
		return "", err
	}
	after, withinLimit := t.Rule.Add(before, trial.Vote{
		Outcome: vote.OutcomeFor(t.Challenger), Left: vote.Winner == WinnerA, Swipe: vote.Swipe, Unnamed: vote.Voter.Name == Unnamed,
	})
	if !withinLimit {
		uncounted = PastVoterCap
	}
	if err := saveTally(ctx, tx, t, vote.Voter, since, before, after); err != nil {
		return "", err
	}
	v := after.Voter
	return uncounted, tx.PutTrialVoter(ctx, query.PutTrialVoterParams{
		TrialID: int64(t.ID), App: vote.Voter.App, Voter: vote.Voter.Name, Wins: v.Wins, Losses: v.Losses, Ties: v.Ties, Lefts: v.Lefts, Rights: v.Rights, Since: since,
	})
}

// readTally also returns the trial's count of battles at the voter's first vote.
func readTally(ctx context.Context, tx store.Tx, t *submission.Trial, v Voter) (_ trial.Tally, since int64, _ error) {
	tally := trial.Tally{Trial: t.Score}
	app, err := tx.GetTrialApp(ctx, query.GetTrialAppParams{TrialID: int64(t.ID), App: v.App})
	if err == nil {
		err = store.Decode(app, &tally.App)
	}
	var row query.GetTrialVoterRow
	if err == nil {
		row, err = tx.GetTrialVoter(ctx, query.GetTrialVoterParams{TrialID: int64(t.ID), App: v.App, Voter: v.Name})
	}
	if store.Absent(err) {
		return tally, t.Battles, nil
	}
	tally.Voter = trial.Voter{Votes: trial.Votes{Wins: row.Wins, Losses: row.Losses, Ties: row.Ties}, Sides: trial.Sides{Lefts: row.Lefts, Rights: row.Rights}}
	return tally, row.Since, err
}

// saveTally stores the trial's new score and the app's, and keeps the path true to them.
func saveTally(ctx context.Context, tx store.Tx, t *submission.Trial, v Voter, since int64, before, after trial.Tally) error {
	t.Score = after.Trial
	if err := saveScore(ctx, tx, t); err != nil {
		return err
	}
	if err := saveAppScore(ctx, tx, t, v.App, after.App); err != nil {
		return err
	}
	switch added := after.Trial.Total() - before.Trial.Total(); {
	case after.App.OneSided() != before.App.OneSided():
		return cutPath(ctx, tx, t, 0)
	case added < 0 || added > 1:
		return cutPath(ctx, tx, t, since)
	case added == 1 && onPath(t.Score.Total()):
		return markPath(ctx, tx, t)
	}
	return nil
}

// decide gives a trial its verdict, if its score has one. [Close] follows in another transaction, so that votes never wait for the leases' lock.
func decide(ctx context.Context, tx store.Tx, t *submission.Trial) (decided bool, err error) {
	verdict := t.Rule.Verdict(t.Score)
	if verdict == trial.Open {
		return false, nil
	}
	_, err = tx.CloseTrial(ctx, query.CloseTrialParams{
		ID: int64(t.ID), FromState: string(submission.TrialOpen), State: string(submission.TrialDecided),
		Verdict: string(verdict), ClosedAt: time.Now().UnixMilli(),
	})
	return true, err
}

func lockOpenTrial(ctx context.Context, tx store.Tx, id int64) (*submission.Trial, error) {
	if err := tx.LockTrial(ctx, id); err != nil {
		return nil, err
	}
	row, err := tx.GetTrial(ctx, id)
	if err == nil && row.State != string(submission.TrialOpen) {
		err = sql.ErrNoRows
	}
	if err != nil {
		return nil, err
	}
	return submission.TrialFromRow(row)
}

func saveScore(ctx context.Context, tx store.Tx, t *submission.Trial) error {
	return tx.SetTrialScore(ctx, query.SetTrialScoreParams{ID: int64(t.ID), Score: store.Encode(t.Score)})
}

// saveAppScore keeps no row for an app with no votes, since its name may be a person's.
func saveAppScore(ctx context.Context, tx store.Tx, t *submission.Trial, app string, score trial.Score) error {
	if score == (trial.Score{}) {
		return tx.DeleteTrialApp(ctx, query.DeleteTrialAppParams{TrialID: int64(t.ID), App: app})
	}
	return tx.PutTrialApp(ctx, query.PutTrialAppParams{TrialID: int64(t.ID), App: app, Score: store.Encode(score)})
}
