package pipeline

import (
	"context"

	"gauntlet/internal/model"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/lease"
)

// awaitReward pins the submission's reward model, holds it, and waits until it runs. It comes
// before the model's own download, which would be wasted if the reward model cannot be used.
func (r *run) awaitReward(ctx context.Context) error {
	reward := r.lease.Reward
	if !reward.NeedsScorer() || reward.Endpoint != nil {
		return nil
	}
	token, err := r.DB.GetHubToken(ctx, string(r.lease.ID))
	if err == nil && reward.Runner == nil {
		reward, err = r.Leases.PinScorer(ctx, reward.Scorer, checkpoint.Classify, r.lease.Recipe.Cluster, token)
	}
	if err != nil {
		return fault.Prefix("its reward model cannot be used", err)
	}
	err = r.write(ctx, func(tx store.Tx, l lease.Lease) error {
		if l.Reward.Runner == nil {
			l.Reward = reward
			if err := lease.SaveModel(ctx, tx, l); err != nil {
				return err
			}
			if err := lease.Log(ctx, tx, l.ID, lease.Info, "Pinned the reward model %s", reward); err != nil {
				return err
			}
		}
		return r.Leases.HoldScorer(ctx, tx, string(l.ID), reward, token)
	})
	if err != nil {
		return err
	}
	runner, err := r.deployedScorer(ctx, reward)
	if err != nil || reward.Learned > 0 {
		return err
	}
	return runner.Weights.Scoring.CheckReward()
}

// deployedScorer returns a scorer's lease, or a wait until that is deployed.
func (r *run) deployedScorer(ctx context.Context, s model.Scorer) (lease.Lease, error) {
	runner, err := lease.OfScorer(ctx, r.DB.Queries, s)
	return runner, lease.AwaitScorer(err)
}
