package pipeline

import (
	"context"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/store"
)

// triggerFamilyFriendly starts the evaluation, which deployment does not wait for.
func (r *run) triggerFamilyFriendly(ctx context.Context) error {
	var skipped string
	err := r.write(ctx, func(tx store.Tx, s submission.Submission) (err error) {
		skipped, err = r.Evaluator.Trigger(ctx, tx, s)
		return err
	})
	if err != nil || skipped == "" {
		return err
	}
	return r.skip(ctx, skipped)
}
