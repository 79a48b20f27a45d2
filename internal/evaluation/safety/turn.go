package safety

import (
	"context"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/serving/lease"
)

// awaitTurn returns a wait while the submission is about to be deployed, or while one of
// its engines is in a stress check, which would measure this load as the model's own.
func (r *run) awaitTurn(ctx context.Context) error {
	switch {
	case r.sub.Status == lease.Pending && r.sub.Stage == lease.FamilyFriendly:
		return job.Wait("its deployment")
	case !r.sub.Warm():
		return fault.New(fault.Conflict, "wrong_status", "it lost its engine after %d of %d conversations", r.sub.Safety.Done, r.sub.Safety.Total).
			WithHint("redeploy it")
	}
	pending, err := submission.InAllArenas(ctx, r.DB.Queries, lease.Pending)
	for _, other := range pending {
		if (other.Stage == lease.Deploy || other.Stage == lease.StressCheck) && r.sub.SharesEngineWith(other.Lease) {
			return job.Wait("the stress check of another submission, which shares its engine")
		}
	}
	return err
}
