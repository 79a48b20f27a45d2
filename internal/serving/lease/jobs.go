package lease

import (
	"context"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
)

// FailStage fails a lease, which tx must have locked, in the stage that it is at.
func (ls *Leases) FailStage(ctx context.Context, tx store.Tx, l Lease, cause *fault.Error) error {
	return ls.Change(ctx, tx, l, Failed, Manager.Because("%s failed: %v", l.StageName(), cause))
}

// AwaitScorer makes a job's wait of the fault that a scorer is starting. It returns any other error as it is.
func AwaitScorer(err error) error {
	if fault.Is(err, CodeScorerStarting) {
		return job.Wait(fault.From(err).Message)
	}
	return err
}
