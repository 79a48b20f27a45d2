package arena

import (
	"context"

	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store/query"
)

// DefaultReward returns what reward_model default means in an arena: the operator's setting, or the model learned there that has beaten it.
func DefaultReward(ctx context.Context, q *query.Queries, in account.Arena, setting string) (recipe.Scorer, error) {
	version, err := q.DefaultReward(ctx, query.DefaultRewardParams{Arena: string(in), Setting: setting})
	if err != nil || version > 0 {
		return recipe.Scorer{Learned: version}, err
	}
	return recipe.ParseScorer(setting)
}
