package arena

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"gauntlet/internal/evaluation/rating"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// Why a vote is left out of its trial.
const (
	byVisitor    = "visitor"
	pastVoterCap = "voter_cap"
	afterTrial   = "trial_over"
	voided       = "voided"
	unscored     = "unscored"
)

// Rated reports whether a vote that its trial left out for this reason, or for none, is in the
// ratings. It is not if it was voided, or if a reward model was down.
func Rated(uncounted string) bool { return uncounted != voided && uncounted != unscored }

// tally adds a vote so many times, or takes it away, in the sums that standings and ratings are read from.
// All that writes those sums does so through [store.DB.WriteGrouped], whose commits take turns and so cannot deadlock.
func tally(ctx context.Context, tx store.Tx, vote query.Battle, times int64) error {
	var aWins, bWins, ties int64
	switch Winner(vote.Winner) {
	case WinnerA:
		aWins = times
	case WinnerB:
		bWins = times
	case Tie, BothBad:
		ties = times
	}
	bucket := int64(rating.LengthBucket(int(vote.ALength), int(vote.BLength)))
	err := errors.Join(
		tx.AddToTally(ctx, query.AddToTallyParams{A: vote.A, B: vote.B, LengthBucket: bucket, AWins: aWins, BWins: bWins, Ties: ties}),
		tx.AddToStanding(ctx, query.AddToStandingParams{SubmissionID: vote.A, Battles: times, Wins: aWins, Ties: ties}),
		tx.AddToStanding(ctx, query.AddToStandingParams{SubmissionID: vote.B, Battles: times, Wins: bWins, Ties: ties}),
	)
	if err != nil || vote.Voter == "" { // an imported vote may name no voter
		return err
	}
	return tx.AddToVoterTally(ctx, query.AddToVoterTallyParams{
		App: vote.App, Voter: vote.Voter, A: vote.A, B: vote.B, LengthBucket: bucket, AWins: aWins, BWins: bWins, Ties: ties,
	})
}

// Unnamed is the voter of an app that does not say who votes.
const Unnamed = "(unnamed)"

// Decides reports whether the caller's votes count in trials.
func (a *Arena) Decides(c account.Caller) bool {
	return a.config.VisitorsDecide || c.Role != account.Visitor
}

// weigh adds a vote to its trial, and reports whether it was the one that decided it.
func weigh(ctx context.Context, tx store.Tx, vote query.Battle) (decided bool, err error) {
	t, err := lockOpenTrial(ctx, tx, vote.TrialID)
	if store.Absent(err) {
		return false, tx.SetUncounted(ctx, query.SetUncountedParams{ID: vote.ID, Uncounted: cmp.Or(vote.Uncounted, afterTrial)})
	}
	if err != nil {
		return false, err
	}
	if vote.Uncounted == byVisitor {
		t.Score = t.Score.Skip(trial.Visitors)
		return false, saveScore(ctx, tx, t)
	}
	if err := addToTrial(ctx, tx, t, vote); err != nil {
		return false, err
	}
	return decide(ctx, tx, t)
}

// addToTrial changes t's score, and stores it.
func addToTrial(ctx context.Context, tx store.Tx, t *submission.Trial, vote query.Battle) error {
	voter := Voter{App: vote.App, Name: vote.Voter}
	before, since, err := readTally(ctx, tx, t, voter)
	if err != nil {
		return err
	}
	after, withinLimit := t.Rule.Add(before, trial.Vote{
		Outcome: outcomeFor(t.Challenger, vote), Left: Winner(vote.Winner) == WinnerA, Unnamed: vote.Voter == Unnamed,
	})
	if !withinLimit {
		err = tx.SetUncounted(ctx, query.SetUncountedParams{ID: vote.ID, Uncounted: pastVoterCap})
	}
	v := after.Voter
	return errors.Join(err, saveTally(ctx, tx, t, voter, since, before, after), tx.PutTrialVoter(ctx, query.PutTrialVoterParams{
		TrialID: int64(t.ID), App: voter.App, Voter: voter.Name, Wins: v.Wins, Losses: v.Losses, Ties: v.Ties, Lefts: v.Lefts, Rights: v.Rights, Since: since,
	}))
}

// readTally also returns the trial's count of battles at the voter's first vote.
func readTally(ctx context.Context, tx store.Tx, t *submission.Trial, v Voter) (_ trial.Tally, since int64, _ error) {
	tally := trial.Tally{Trial: t.Score}
	app, err := tx.GetTrialApp(ctx, query.GetTrialAppParams{TrialID: int64(t.ID), App: v.App})
	if err == nil {
		err = json.Unmarshal([]byte(app), &tally.App)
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
	if err := errors.Join(saveScore(ctx, tx, t), saveAppScore(ctx, tx, t, v.App, after.App)); err != nil {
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

// decide gives a trial its verdict, if its score has one. The lifecycle acts on that afterwards.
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

func outcomeFor(challenger submission.ID, vote query.Battle) trial.Outcome {
	switch winner := Winner(vote.Winner); {
	case winner == Tie || winner == BothBad:
		return trial.Tie
	case (winner == WinnerA) == (vote.A == string(challenger)):
		return trial.Win
	default:
		return trial.Loss
	}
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
	encoded, err := json.Marshal(t.Score)
	if err != nil {
		return err
	}
	return tx.SetTrialScore(ctx, query.SetTrialScoreParams{ID: int64(t.ID), Score: string(encoded)})
}

// saveAppScore keeps no row for an app with no votes, since its name may be a person's.
func saveAppScore(ctx context.Context, tx store.Tx, t *submission.Trial, app string, score trial.Score) error {
	if score == (trial.Score{}) {
		return tx.DeleteTrialApp(ctx, query.DeleteTrialAppParams{TrialID: int64(t.ID), App: app})
	}
	encoded, err := json.Marshal(score)
	if err != nil {
		return err
	}
	return tx.PutTrialApp(ctx, query.PutTrialAppParams{TrialID: int64(t.ID), App: app, Score: string(encoded)})
}
