package lease

import (
	"context"

	"gauntlet/internal/platform/fault"
)

// CheckUnchanged refuses a lease whose recipe would now give another model. A commit on the Hub cannot change, but an endpoint,
// a folder and a bucket can.
func (ls *Leases) CheckUnchanged(ctx context.Context, l Lease) error {
	if l.Weights == nil || l.Recipe.OnHub() {
		return ls.CheckPins(l)
	}
	commit, err := ls.config.Places("").Commit(ctx, l.Recipe.ModelRepo, "")
	if err != nil {
		return err
	}
	if commit != l.Weights.Commit {
		return fault.New(fault.Conflict, "model_changed", "the files of %s have changed since it was measured", l.Recipe.ModelRepo).
			WithHint("compare it again, or submit it as it is now with `gauntlet submit`")
	}
	return ls.CheckPins(l)
}

// Moved reports whether the folder, bucket or branch that a lease was made from is known to hold other weights by now.
func (ls *Leases) Moved(ctx context.Context, l Lease, revision, hubToken string) bool {
	if l.Weights == nil {
		return false
	}
	commit, err := ls.config.Places(hubToken).Commit(ctx, l.Recipe.ModelRepo, revision)
	return err == nil && commit != l.Weights.Commit
}
