package pipeline

import (
	"context"
	"encoding/json"
	"errors"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// awaitReward pins the submission's reward model, holds it, and waits until it runs. It comes
// before the model's own download, which would be wasted if the reward model cannot be used.
func (r *run) awaitReward(ctx context.Context) error {
	reward := r.sub.Reward
	if !reward.NeedsScorer() || reward.Endpoint != nil {
		return nil
	}
	token, err := r.DB.GetHubToken(ctx, string(r.sub.ID))
	if err == nil && reward.Runner == nil {
		reward, err = r.Lifecycle.PinScorer(ctx, reward.Scorer, checkpoint.Classify, r.sub.Recipe.Cluster, token)
	}
	if err != nil {
		return within("its reward model cannot be used", err)
	}
	err = r.write(ctx, func(tx store.Tx, s submission.Submission) error {
		if s.Reward.Runner == nil {
			encoded, err := json.Marshal(reward)
			if err := errors.Join(err, tx.SetReward(ctx, query.SetRewardParams{ID: string(s.ID), Reward: string(encoded)}),
				submission.Log(ctx, tx, s.ID, submission.Info, "Pinned the reward model %s", reward)); err != nil {
				return err
			}
		}
		return r.Lifecycle.HoldScorer(ctx, tx, string(s.ID), reward, token)
	})
	if err != nil {
		return err
	}
	runner, err := r.deployedScorer(ctx, reward)
	if err != nil || reward.Learned > 0 {
		return err
	}
	return runner.Model.Scoring.CheckReward()
}

// deployedScorer returns a scorer's own submission, or a wait until that is deployed.
func (r *run) deployedScorer(ctx context.Context, s submission.Scorer) (submission.Submission, error) {
	runner, err := r.Replier.Runner(ctx, s)
	if fault.Is(err, submission.CodeScorerStarting) {
		err = waitError{fault.From(err).Message}
	}
	return runner, err
}
