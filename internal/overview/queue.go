package overview

import (
	"context"

	"gauntlet/internal/evaluation/submission"
)

// Pending is a lease in the pipeline.
type Pending struct {
	Named  Named
	Record submission.Submission
}

func (r Reader) queue(ctx context.Context) ([]Pending, error) {
	ids, err := r.DB.PendingLeases(ctx, maxQueue)
	queue := make([]Pending, len(ids))
	for i, id := range ids {
		if queue[i].Record, err = submission.GetOrLease(ctx, r.DB.Queries, submission.ID(id)); err != nil {
			return nil, err
		}
		if queue[i].Named, err = r.lease(ctx, id); err != nil {
			return nil, err
		}
	}
	return queue, err
}
