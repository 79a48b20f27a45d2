package arena

import (
	"context"
	"fmt"
	"time"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/lease"
)

// openTrial starts the challenger's trial against the champion, in place of any that it had.
func (a *Arenas) openTrial(ctx context.Context, tx store.Tx, challenger, champion submission.Submission) error {
	if err := abandonTrial(ctx, tx, challenger); err != nil {
		return err
	}
	if challenger.Fingerprint() == champion.Fingerprint() { // a copy would spend the longest of trials to be called even
		return setTrial(ctx, tx, 0, lease.Event{About: challenger.ID, Kind: "no_trial", Message: fmt.Sprintf("No trial is opened: it is a copy of the champion, %s", champion.ID)})
	}
	id, err := tx.NextNumber(ctx, "trials")
	if err != nil {
		return err
	}
	members, err := tx.SweepSize(ctx, string(challenger.ID))
	if err != nil {
		return err
	}
	in, err := a.Read(ctx, tx.Queries, challenger.Arena)
	if err != nil {
		return err
	}
	rule := in.Rule.For(int(members))
	if rule.Goal, err = goalOf(ctx, tx, challenger, champion); err != nil {
		return err
	}
	err = tx.InsertTrial(ctx, query.InsertTrialParams{
		ID: id, Challenger: string(challenger.ID), Champion: string(champion.ID), Rule: store.Encode(rule), OpenedAt: time.Now().UnixMilli(),
	})
	if err != nil {
		return err
	}
	return setTrial(ctx, tx, id, lease.Event{About: challenger.ID, Kind: "trial", Message: fmt.Sprintf("Trial opened against %s: %s", champion.ID, rule)})
}

// goalOf grants a recipe's wish to be judged as no worse, unless the champion was itself let in that way.
// Each such step may lose up to the margin, so a chain of them could take the title down without limit.
func goalOf(ctx context.Context, tx store.Tx, challenger, champion submission.Submission) (trial.Verdict, error) {
	switch {
	case challenger.Recipe.Goal != recipe.NoWorse:
		return "", nil
	case champion.Trial != nil && champion.Trial.Verdict == trial.NoWorse:
		return "", lease.Log(ctx, tx, challenger.ID, lease.Warning,
			"Its goal is better in place of no_worse, since the champion %s was itself shown only to be no worse than %s", champion.ID, champion.Trial.Champion)
	}
	return trial.NoWorse, nil
}

// setTrial makes a trial, or none for 0, the latest of the challenger that the event is about.
func setTrial(ctx context.Context, tx store.Tx, id int64, e lease.Event) error {
	if err := tx.SetTrialID(ctx, query.SetTrialIDParams{ID: string(e.About), TrialID: id}); err != nil {
		return err
	}
	return lease.Announce(ctx, tx, e)
}

func setRule(ctx context.Context, tx store.Tx, t *submission.Trial, rule trial.Rule) error {
	t.Rule = rule
	return tx.SetTrialRule(ctx, query.SetTrialRuleParams{ID: int64(t.ID), Rule: store.Encode(rule)})
}

// CountBattle notes a battle that was drawn for a trial, and whether the challenger failed to answer it.
func CountBattle(ctx context.Context, tx store.Tx, id submission.TrialID, challengerFailed bool) error {
	battle := query.AddTrialBattleParams{ID: int64(id)}
	if challengerFailed {
		battle.Failures = 1
	}
	return tx.AddTrialBattle(ctx, battle)
}

// abandonTrial ends the submission's trial with no verdict, if it is open.
func abandonTrial(ctx context.Context, tx store.Tx, s submission.Submission) error {
	if !s.Trial.IsOpen() {
		return nil
	}
	ended, err := endTrial(ctx, tx, s.Trial, submission.TrialAbandoned, time.Now())
	if err != nil || !ended {
		return err
	}
	return lease.Log(ctx, tx, s.ID, lease.Info, "Trial against %s ended with no verdict after %d counted votes", s.Trial.Champion, s.Trial.Score.Total())
}

// endTrial reports whether the trial was still in the state that it was read in.
func endTrial(ctx context.Context, tx store.Tx, t *submission.Trial, state submission.TrialState, at time.Time) (bool, error) {
	// A group of votes locks trials in another order than a new champion does.
	if err := tx.Lock(ctx, store.Groups); err != nil {
		return false, err
	}
	changed, err := tx.CloseTrial(ctx, query.CloseTrialParams{
		ID: int64(t.ID), FromState: string(t.State), State: string(state), Verdict: string(t.Verdict), ClosedAt: at.UnixMilli(),
	})
	if err != nil || changed == 0 {
		return false, err
	}
	if err := tx.DeleteTrialVoters(ctx, int64(t.ID)); err != nil {
		return false, err
	}
	return true, tx.DeleteTrialApps(ctx, int64(t.ID))
}

// Decided returns the trials that have a verdict, and have yet to be closed.
func (a *Arenas) Decided(ctx context.Context) ([]*submission.Trial, error) {
	rows, err := a.db.TrialsInState(ctx, string(submission.TrialDecided))
	decided := make([]*submission.Trial, len(rows))
	for i, row := range rows {
		if decided[i], err = submission.TrialFromRow(row); err != nil {
			return nil, err
		}
	}
	return decided, err
}

// Close announces a decided trial's verdict. It reports true only once, to the caller who must act on that verdict in tx.
func Close(ctx context.Context, tx store.Tx, t *submission.Trial) (bool, error) {
	if ended, err := endTrial(ctx, tx, t, submission.TrialClosed, t.ClosedAt); err != nil || !ended {
		return false, err
	}
	line := fmt.Sprintf("Trial against %s ended with the verdict %s: %s", t.Champion, t.Verdict, t.Rule.Explain(t.Score))
	return true, lease.Announce(ctx, tx, lease.Event{About: t.Challenger, Kind: "verdict", Message: line, Trial: int64(t.ID)})
}
