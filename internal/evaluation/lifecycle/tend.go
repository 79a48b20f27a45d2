package lifecycle

import (
	"context"
	"errors"
	"time"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/lease"
)

// Tend makes the changes that nobody asks for: Chaiverse's DeploymentManager. It is called a few times a second.
func (l *Lifecycle) Tend(ctx context.Context) error {
	return errors.Join(l.ApplyVerdicts(ctx), l.closeArenas(ctx), l.deactivateStranded(ctx), l.screenWithheld(ctx), l.endGracePeriods(ctx), l.leases.SettleScorers(ctx))
}

// deactivateStranded takes out of battles the submissions whose engine the fleet has given up on.
func (l *Lifecycle) deactivateStranded(ctx context.Context) error {
	stranded, err := l.db.ContestantsOnFailedDeployments(ctx)
	for _, row := range stranded {
		err = errors.Join(err, l.DeactivateUnhealthy(ctx, submission.ID(row.ID), row.Run, "its engine keeps dying; redeploy it once this is fixed: "+row.LastWords))
	}
	return err
}

// DeactivateUnhealthy takes a deployed submission out of battles because it cannot answer
// them, unless its status has changed since the run in which that was seen.
func (l *Lifecycle) DeactivateUnhealthy(ctx context.Context, id submission.ID, run int64, why string) error {
	return l.db.Write(ctx, func(tx store.Tx) error {
		s, err := submission.Lock(ctx, tx, id)
		if err != nil || s.Run != run {
			return err
		}
		return l.Change(ctx, tx, s, lease.Inactive, lease.System.Because("%s", why))
	})
}

// endGracePeriods tears down the submissions that have been inactive for long enough.
func (l *Lifecycle) endGracePeriods(ctx context.Context) error {
	cutoff := time.Now().Add(-l.config.GracePeriod)
	due, err := l.db.InactiveSince(ctx, cutoff.UnixMilli())
	for _, id := range due {
		err = errors.Join(err, l.db.Write(ctx, func(tx store.Tx) error {
			s, err := submission.Lock(ctx, tx, submission.ID(id))
			if err != nil || s.Status != lease.Inactive || s.ChangedAt.After(cutoff) {
				return err
			}
			return l.Change(ctx, tx, s, lease.Torndown, lease.Manager.Because("its grace period of %s ended", l.config.GracePeriod))
		}))
	}
	return err
}
