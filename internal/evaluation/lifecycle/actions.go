package lifecycle

import (
	"context"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
)

// Actions says which changes a caller may ask of a submission. One may still be refused for a cause that its error explains, such as a quota.
type Actions struct{ Promote, Redeploy, Deactivate, Teardown, Resubmit bool }

// Actions returns those that c may ask of s as it is now. It may ask an endpoint, so no transaction may be open.
func (l *Lifecycle) Actions(ctx context.Context, c account.Caller, s submission.Submission) (Actions, error) {
	if !c.Manages(s.Owner) || s.Kind != submission.Basic && s.Kind != submission.Blend {
		return Actions{}, nil
	}
	var champion *submission.Submission
	if s.Trial != nil {
		opponent, err := submission.Get(ctx, l.db.Queries, s.Trial.Champion)
		if err != nil {
			return Actions{}, err
		}
		if opponent.Champion {
			champion = &opponent
		}
	}
	return Actions{
		Promote:    !s.Champion && mayPromote(c, s, champion, false) == nil && (s.Status == lease.Deployed || l.warm(ctx, s)),
		Redeploy:   s.Status.CanBecome(lease.Pending),
		Deactivate: s.Status.CanBecome(lease.Inactive),
		Teardown:   s.Status.CanBecome(lease.Torndown),
		Resubmit:   true,
	}, nil
}
