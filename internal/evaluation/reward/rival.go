package reward

import (
	"context"
	"math"
	"time"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/export"
	"gauntlet/internal/model"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/engine"
)

// rival is the default reward model, which a new version must beat.
type rival struct {
	name   string
	scorer model.Scorer
	// trainedAt is set if it was learned here. It has seen the votes before that, so they cannot judge it.
	trainedAt time.Time
}

func (r *run) rival(ctx context.Context) (rival, error) {
	current, err := r.currentDefault(ctx, r.DB.Queries, r.arena)
	if err != nil {
		return rival{}, err
	}
	found := rival{name: current.String()}
	if found.scorer, err = r.hold(ctx, current, checkpoint.Classify, "scorers.reward"); err != nil || current.Learned == 0 {
		return found, err
	}
	learned, err := r.DB.GetReward(ctx, current.Learned) // the setting may name another arena's
	found.trainedAt = time.UnixMilli(learned.StartedAt)
	return found, err
}

// attempt is one more than the versions that have been tested against the rival.
func (r *run) attempt(ctx context.Context, rival string) (int, error) {
	versions, err := r.List(ctx, r.arena, 0, math.MaxInt32)
	attempt := 1
	for _, v := range versions {
		if v.Report != nil && v.Report.Rival == rival && v.Report.Default != nil {
			attempt++
		}
	}
	return attempt, err
}

// margin is the rival's reward for the chosen reply, less that for the other.
func (r *run) margin(ctx context.Context, rival rival, p export.Pair) (float64, error) {
	if !rival.scorer.NeedsScorer() {
		return r.likelihoodMargin(ctx, p.Battle)
	}
	rewards, err := r.Generator.Score(ctx, rival.scorer, nil, p.Conversation, []string{p.Chosen, p.Rejected}, engine.Background)
	if err != nil {
		return 0, err
	}
	return rewards[0] - rewards[1], nil
}

// likelihoodMargin is NaN unless both replies were picked by likelihood.
func (r *run) likelihoodMargin(ctx context.Context, id battle.ID) (float64, error) {
	battle, err := r.DB.GetBattleText(ctx, string(id))
	switch {
	case store.Absent(err):
		return math.NaN(), nil
	case err != nil || !battle.ALikelihood.Valid || !battle.BLikelihood.Valid:
		return math.NaN(), err
	case arena.Winner(battle.Winner) == arena.WinnerA:
		return battle.ALikelihood.Float64 - battle.BLikelihood.Float64, nil
	default:
		return battle.BLikelihood.Float64 - battle.ALikelihood.Float64, nil
	}
}
