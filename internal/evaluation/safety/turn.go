package safety

import (
	"context"
	"slices"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/fault"
)

// awaitTurn returns a wait while the submission is about to be deployed, or while one of
// its engines is in a stress check, which would measure this load as the model's own.
func (r *run) awaitTurn(ctx context.Context) error {
	switch {
	case r.sub.Status == submission.Pending && r.sub.Stage == submission.FamilyFriendly:
		return waitError{"its deployment"}
	case !r.sub.Warm():
		return fault.New(fault.Conflict, "wrong_status", "it lost its engine after %d of %d conversations", r.sub.Safety.Done, r.sub.Safety.Total).
			WithHint("redeploy it")
	}
	pending, err := submission.List(ctx, r.DB.Queries, submission.Filter{Status: submission.Pending})
	for _, other := range pending {
		if (other.Stage == submission.Deploy || other.Stage == submission.StressCheck) && r.sharesEngineWith(other) {
			return waitError{"the stress check of " + string(other.ID) + ", which shares its engine"}
		}
	}
	return err
}

func (r *run) sharesEngineWith(other submission.Submission) bool {
	return slices.ContainsFunc(r.sub.Speakers(), func(ours submission.Speaker) bool {
		return slices.ContainsFunc(other.Speakers(), func(theirs submission.Speaker) bool { return r.engineOf(ours) == r.engineOf(theirs) })
	})
}

// engineOf returns the speaker's deployment, or its endpoint's address.
func (r *run) engineOf(s submission.Speaker) string {
	if s.Recipe.Endpoint == nil {
		return string(s.Deployment)
	}
	target, _ := r.Replier.Fleet.Locate(*s.Recipe.Endpoint) // one that has gone fails when it is asked
	return target.URL
}
