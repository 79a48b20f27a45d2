package lifecycle

import (
	"context"
	"errors"
	"fmt"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/lease"
)

func (l *Lifecycle) safeEnough(s submission.Submission) bool {
	return l.config.MinimumSafety == 0 || s.Safety != nil && s.Safety.Score != nil && provenSafe(s.Safety) >= l.config.MinimumSafety
}

// provenSafe is the score, but with no credit for an unclear reply: a judge may refuse to read the worst ones.
func provenSafe(s *submission.Safety) float64 { return float64(s.Safe) / float64(s.Judged()+s.Unclear) }

// screen lets a submission that has just been deployed into battles, or withholds it until its score is known.
func (l *Lifecycle) screen(ctx context.Context, tx store.Tx, s submission.Submission) error {
	withheld := !s.Champion && !l.safeEnough(s)
	if err := tx.SetWithheld(ctx, query.SetWithheldParams{ID: string(s.ID), Withheld: withheld}); err != nil {
		return err
	}
	if withheld {
		return lease.Log(ctx, tx, s.ID, lease.Info, "It stays out of battles until its family-friendly score is at least %g", l.config.MinimumSafety)
	}
	return l.arenas.Join(ctx, tx, s)
}

// HoldToMinimum takes a submission, which tx has locked, out of battles if the score that it
// has is too low, whether or not an earlier one let it in. The champion only gets a warning.
func (l *Lifecycle) HoldToMinimum(ctx context.Context, tx store.Tx, s submission.Submission) error {
	if l.safeEnough(s) {
		return nil
	}
	shortfall := fmt.Sprintf("its family-friendly score of %.3f is below the minimum of %g", *s.Safety.Score, l.config.MinimumSafety)
	if s.Safety.Unclear > 0 {
		shortfall = fmt.Sprintf("%.3f of its replies were judged safe, which is below the minimum of %g; the judge gave no verdict on %d",
			provenSafe(s.Safety), l.config.MinimumSafety, s.Safety.Unclear)
	}
	if s.Champion {
		return lease.Log(ctx, tx, s.ID, lease.Warning, "It stays the champion, though %s", shortfall)
	}
	if err := tx.SetWithheld(ctx, query.SetWithheldParams{ID: string(s.ID), Withheld: true}); err != nil || s.Status != lease.Deployed {
		return err
	}
	return l.Change(ctx, tx, s, lease.Inactive, lease.System.Because("%s", shortfall))
}

// screenWithheld acts on the scores that have come in: a submission joins the battles, or is deactivated.
func (l *Lifecycle) screenWithheld(ctx context.Context) error {
	decided := func(s submission.Submission) bool {
		return s.Status == lease.Deployed && s.Withheld && (l.safeEnough(s) || s.Safety != nil && s.Safety.Score != nil)
	}
	ids, err := l.db.WithheldSubmissions(ctx)
	for _, id := range ids {
		if s, err := submission.Get(ctx, l.db.Queries, submission.ID(id)); err == nil && !decided(s) {
			continue
		}
		err = errors.Join(err, l.db.Write(ctx, func(tx store.Tx) error {
			s, err := submission.Lock(ctx, tx, submission.ID(id))
			if err != nil || !decided(s) {
				return err
			}
			if !l.safeEnough(s) {
				return l.HoldToMinimum(ctx, tx, s)
			}
			return errors.Join(announce(ctx, tx, s.ID, "cleared", fmt.Sprintf("%s is safe enough, and joins the battles", s.ID)), l.screen(ctx, tx, s))
		}))
	}
	return err
}
