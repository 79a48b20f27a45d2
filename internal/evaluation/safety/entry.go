package safety

import (
	"context"

	"github.com/riverqueue/river"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/lease"
)

// EntryStage is a submission's last stage. It starts the evaluation, which deployment does not wait for, and lets the submission into the arena.
type EntryStage struct {
	river.WorkerDefaults[lease.EntryJob]
	Evaluator *Evaluator
}

// Work runs the stage, unless it is no longer wanted.
func (w *EntryStage) Work(ctx context.Context, job *river.Job[lease.EntryJob]) error {
	e := w.Evaluator
	return e.DB.Write(ctx, func(tx store.Tx) error {
		s, err := submission.Lock(ctx, tx, job.Args.Lease)
		if err != nil || !job.Args.Current(s.Lease) {
			return err
		}
		skipped, err := e.trigger(ctx, tx, s)
		if err == nil && skipped != "" {
			err = lease.LogSkip(ctx, tx, s.Lease, skipped)
		}
		if err == nil {
			s, err = submission.Get(ctx, tx.Queries, s.ID)
		}
		if err != nil {
			return err
		}
		return e.Lifecycle.Enter(ctx, tx, s)
	})
}
