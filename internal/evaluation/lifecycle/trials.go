package lifecycle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/lease"
)

// Rule returns the rule of the trials that open now.
func (l *Lifecycle) Rule() trial.Rule { return l.config.Rule }

// openTrial starts the challenger's trial against the champion, in place of any that it had.
func (l *Lifecycle) openTrial(ctx context.Context, tx store.Tx, challenger, champion submission.Submission) error {
	if err := abandonTrial(ctx, tx, challenger); err != nil {
		return err
	}
	if challenger.Fingerprint() == champion.Fingerprint() {
		// A copy would spend the longest of trials to be called even.
		return errors.Join(
			tx.SetTrialID(ctx, query.SetTrialIDParams{ID: string(challenger.ID)}),
			announce(ctx, tx, challenger.ID, "no_trial", fmt.Sprintf("No trial is opened: it is a copy of the champion, %s", champion.ID)),
		)
	}
	id, err := tx.NextNumber(ctx, "trials")
	if err != nil {
		return err
	}
	members, err := tx.SweepSize(ctx, string(challenger.ID))
	if err != nil {
		return err
	}
	rule := l.config.Rule.For(int(members))
	encoded, err := json.Marshal(rule)
	if err != nil {
		return err
	}
	return errors.Join(
		tx.InsertTrial(ctx, query.InsertTrialParams{
			ID: id, Challenger: string(challenger.ID), Champion: string(champion.ID), Rule: string(encoded), OpenedAt: time.Now().UnixMilli(),
		}),
		tx.SetTrialID(ctx, query.SetTrialIDParams{ID: string(challenger.ID), TrialID: id}),
		announce(ctx, tx, challenger.ID, "trial", fmt.Sprintf("Trial opened against %s: %s", champion.ID, rule)),
	)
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
	return true, errors.Join(tx.DeleteTrialVoters(ctx, int64(t.ID)), tx.DeleteTrialApps(ctx, int64(t.ID)))
}

// ApplyVerdicts acts on the trials that votes have decided, each once.
func (l *Lifecycle) ApplyVerdicts(ctx context.Context) error {
	decided, err := l.db.TrialsInState(ctx, string(submission.TrialDecided))
	for _, row := range decided {
		err = errors.Join(err, l.db.Write(ctx, func(tx store.Tx) error {
			s, err := submission.Lock(ctx, tx, submission.ID(row.Challenger))
			if err != nil {
				return err
			}
			t, err := submission.TrialFromRow(row)
			if err != nil {
				return err
			}
			if ended, err := endTrial(ctx, tx, t, submission.TrialClosed, t.ClosedAt); err != nil || !ended {
				return err
			}
			return l.applyVerdict(ctx, tx, s, t)
		}))
	}
	return err
}

func (l *Lifecycle) applyVerdict(ctx context.Context, tx store.Tx, s submission.Submission, t *submission.Trial) error {
	verdict := fmt.Sprintf("its verdict against %s is %s", t.Champion, t.Verdict)
	line := fmt.Sprintf("Trial against %s ended with the verdict %s: %s", t.Champion, t.Verdict, t.Rule.Explain(t.Score))
	if err := lease.Announce(ctx, tx, lease.Event{About: s.ID, Kind: "verdict", Message: line, Trial: int64(t.ID)}); err != nil {
		return err
	}
	note := func(format string, args ...any) error {
		return lease.Log(ctx, tx, s.ID, lease.Info, format, args...)
	}
	switch {
	case s.Status != lease.Deployed || s.Champion || s.Trial == nil || s.Trial.ID != t.ID:
		return note("The verdict changes nothing, since the submission or the champion changed first")
	case l.config.DryRun:
		return note("The verdict changes nothing, since trial.dry_run is on")
	case t.Verdict != trial.Better:
		return l.Change(ctx, tx, s, lease.Inactive, lease.Verdict.Because("%s", verdict))
	case !t.Reliable():
		return lease.Log(ctx, tx, s.ID, lease.Warning, "It is not promoted, because it %s", unreliability(t))
	case l.config.AutoPromote:
		return l.crown(ctx, tx, s, lease.Manager.Because("%s", verdict))
	default:
		return note("It stays deployed, and `gauntlet promote %s` makes it the champion", s.ID)
	}
}
