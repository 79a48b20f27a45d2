package lifecycle

import (
	"context"
	"errors"

	"gauntlet/internal/store"
	"gauntlet/internal/submission"
)

// Tend makes the changes that nobody asks for. It is called about once a second.
func (l *Lifecycle) Tend(ctx context.Context) error {
	return l.deactivateStranded(ctx)
}

// deactivateStranded takes out of battles the submissions whose engine the fleet has given up on.
func (l *Lifecycle) deactivateStranded(ctx context.Context) error {
	stranded, err := l.db.SubmissionsOnFailedDeployments(ctx)
	for _, row := range stranded {
		err = errors.Join(err, l.db.Write(ctx, func(tx store.Tx) error {
			s, err := submission.Lock(ctx, tx, submission.ID(row.ID))
			if err != nil || s.Status != submission.Deployed {
				return err
			}
			return l.Change(ctx, tx, s, submission.Inactive,
				System.Because("its engine keeps dying; redeploy it once this is mended: %s", row.LastWords))
		}))
	}
	return err
}
