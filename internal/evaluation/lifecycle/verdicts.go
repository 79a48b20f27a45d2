package lifecycle

import (
	"context"
	"errors"
	"fmt"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/lease"
)

// ApplyVerdicts acts on the trials that votes have decided, each once.
func (l *Lifecycle) ApplyVerdicts(ctx context.Context) error {
	decided, err := l.arenas.Decided(ctx)
	for _, t := range decided {
		err = errors.Join(err, l.db.Write(ctx, func(tx store.Tx) error {
			s, err := submission.Lock(ctx, tx, t.Challenger)
			if err != nil {
				return err
			}
			if closed, err := arena.Close(ctx, tx, t); err != nil || !closed {
				return err
			}
			return l.applyVerdict(ctx, tx, s, t)
		}))
	}
	return err
}

func (l *Lifecycle) applyVerdict(ctx context.Context, tx store.Tx, s submission.Submission, t *submission.Trial) error {
	verdict := fmt.Sprintf("its verdict against %s is %s", t.Champion, t.Verdict)
	note := func(format string, args ...any) error {
		return lease.Log(ctx, tx, s.ID, lease.Info, format, args...)
	}
	in, err := l.arenas.Read(ctx, tx.Queries, s.Arena)
	switch {
	case err != nil:
		return err
	case s.Status != lease.Deployed || s.Champion || s.Trial == nil || s.Trial.ID != t.ID:
		return note("The verdict changes nothing, since the submission or the champion changed first")
	case l.config.DryRun:
		return note("The verdict changes nothing, since trial.dry_run is on")
	case !t.Verdict.Passes():
		return l.Change(ctx, tx, s, lease.Inactive, lease.Verdict.Because("%s", verdict))
	case !t.Reliable():
		return lease.Log(ctx, tx, s.ID, lease.Warning, "It is not promoted, because it %s", unreliability(t))
	case t.Verdict == trial.NoWorse: // a near copy earns this, so whether it is cheaper or faster is for an admin to weigh
		return note("It stays deployed, and an admin may make it the champion with `gauntlet promote %s`", s.ID)
	case in.Trial.AutoPromotes(l.config.AutoPromote):
		return l.crown(ctx, tx, s, lease.Manager.Because("%s", verdict))
	default:
		return note("It stays deployed, and `gauntlet promote %s` makes it the champion", s.ID)
	}
}
