package lifecycle

import (
	"context"
	"errors"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/scorer"
)

// chooseReward says what a recipe's reward_model means now. That is kept, so that
// a later default cannot change what a rating stands for. One sample needs no scorer.
func (l *Lifecycle) chooseReward(ctx context.Context, c account.Caller, r recipe.Recipe) (recipe.Scorer, error) {
	if r.GenerationParams.BestOf <= 1 {
		return recipe.Scorer{}, nil
	}
	if r.RewardModel == recipe.DefaultReward {
		return arena.DefaultReward(ctx, l.db.Queries, c.Arena, l.config.Reward)
	}
	reward, err := recipe.ParseScorer(r.RewardModel)
	if err == nil && reward.Learned > 0 {
		err = l.checkLearned(ctx, c.Arena, reward.Learned)
	}
	return reward, errors.Join(err, l.checkReach(c, reward.Endpoint, reward.Repo))
}

// checkLearned refuses a version that is not trained, or that was learned from another arena's votes.
func (l *Lifecycle) checkLearned(ctx context.Context, in account.Arena, version int64) error {
	row, err := l.db.GetReward(ctx, version)
	if store.Absent(err) || err == nil && (row.Head == "" || row.Arena != string(in)) {
		return scorer.NotLearned(version)
	}
	return err
}
