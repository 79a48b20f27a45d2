package lifecycle

import (
	"context"
	"encoding/json"
	"errors"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// PinEndpoints pins the stored submissions that have an endpoint and no pin, as those of format 1 do.
// One whose endpoint is not in the settings is left for a later start.
func (l *Lifecycle) PinEndpoints(ctx context.Context) error {
	ids, err := l.db.UnpinnedSubmissions(ctx)
	if err != nil || len(ids) == 0 {
		return err
	}
	return l.db.Write(ctx, func(tx store.Tx) error {
		for _, id := range ids {
			s, err := submission.Lock(ctx, tx, submission.ID(id))
			if err != nil {
				return err
			}
			if l.pin(s) != nil {
				continue
			}
			if err := savePins(ctx, tx, s); err != nil {
				return err
			}
		}
		return nil
	})
}

// pin fixes each of the submission's endpoints to its settings.
func (l *Lifecycle) pin(s submission.Submission) error {
	for _, e := range s.Endpoints() {
		if err := l.fleet.Pin(e); err != nil {
			return err
		}
	}
	return nil
}

// followEndpoints refuses a submission whose endpoint has changed. Only an admin can say that a new address has the same model.
func (l *Lifecycle) followEndpoints(c account.Caller, s submission.Submission) error {
	if c.Role == account.Admin {
		return l.pin(s)
	}
	for _, e := range s.Endpoints() {
		if _, err := l.fleet.Locate(*e); err != nil {
			return err
		}
	}
	return nil
}

func savePins(ctx context.Context, tx store.Tx, s submission.Submission) error {
	pinned, recipeErr := json.Marshal(s.Recipe)
	reward, rewardErr := json.Marshal(s.Reward)
	members, membersErr := json.Marshal(s.Members)
	if err := errors.Join(recipeErr, rewardErr, membersErr); err != nil {
		return err
	}
	return tx.SetPins(ctx, query.SetPinsParams{ID: string(s.ID), Recipe: string(pinned), Reward: string(reward), Members: string(members)})
}
