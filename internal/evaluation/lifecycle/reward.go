package lifecycle

import (
	"context"
	"errors"

	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/scorer"
)

// chooseReward says what a recipe's reward_model means now. That is kept, so that
// a later default cannot change what a rating stands for. One sample needs no scorer.
func (l *Lifecycle) chooseReward(ctx context.Context, c account.Caller, r recipe.Recipe) (recipe.Scorer, error) {
	if r.GenerationParams.BestOf <= 1 {
		return recipe.Scorer{}, nil
	}
	if r.RewardModel == recipe.DefaultReward {
		return scorer.DefaultReward(ctx, l.db.Queries, l.config.Reward)
	}
	reward, err := recipe.ParseScorer(r.RewardModel)
	if err == nil && reward.Learned > 0 {
		_, err = scorer.GetLearned(ctx, l.db.Queries, reward.Learned)
	}
	return reward, errors.Join(err, l.checkReach(c, reward.Endpoint, reward.Repo))
}
