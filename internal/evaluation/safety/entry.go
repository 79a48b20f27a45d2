package safety

import (
	"context"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/lease"
)

// EntryTask is a submission's last stage. It starts the evaluation, which deployment does not wait for, and lets the submission into the arena.
func (e *Evaluator) EntryTask(_ context.Context, args lease.EntryJob) (job.Task, error) {
	write := func(ctx context.Context, fn func(store.Tx, submission.Submission) error) error {
		return e.DB.Write(ctx, func(tx store.Tx) error {
			s, err := submission.Lock(ctx, tx, args.Lease)
			if err != nil {
				return err
			}
			if !args.Current(s.Lease) {
				return job.ErrStale
			}
			return fn(tx, s)
		})
	}
	return job.Task{
		Work: func(ctx context.Context) error {
			return write(ctx, func(tx store.Tx, s submission.Submission) error { return e.enter(ctx, tx, s) })
		},
		Failed: func(ctx context.Context, cause *fault.Error) error {
			return write(ctx, func(tx store.Tx, s submission.Submission) error { return e.Leases.FailStage(ctx, tx, s.Lease, cause) })
		},
	}, nil
}

func (e *Evaluator) enter(ctx context.Context, tx store.Tx, s submission.Submission) error {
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
}
