package reward

import (
	"context"
	"errors"
	"time"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// Status is how far a version has come.
type Status string

// The statuses.
const (
	Training Status = "training"
	Trained  Status = "trained"
	Failed   Status = "failed"
)

// Version is one training, and the reward model that came of it.
type Version struct {
	Number    int64     `json:"version"`
	Name      string    `json:"name" doc:"As a recipe's reward_model."`
	Status    Status    `json:"status" enum:"training,trained,failed"`
	Note      string    `json:"note" doc:"What it is doing, why it failed, or why it was or was not promoted."`
	Default   bool      `json:"default" doc:"Whether reward_model default means it now."`
	Embedder  string    `json:"embedder"`
	StartedAt time.Time `json:"started_at" doc:"It learns from the votes cast before this."`
	Report    *Report   `json:"report,omitempty"`
}

func nameOf(number int64) string { return recipe.Scorer{Learned: number}.String() }

// Get reads one version.
func (t *Trainer) Get(ctx context.Context, in account.Arena, number int64) (Version, error) {
	found, err := t.List(ctx, in, number-1, 1)
	if err != nil {
		return Version{}, err
	}
	if len(found) == 0 || found[0].Number != number {
		return Version{}, fault.New(fault.NotFound, "reward_not_found", "there is no reward model of version %d", number).
			WithHint("`gauntlet reward list` shows those that there are")
	}
	return found[0], nil
}

// List reads the versions after the given one, oldest first.
func (t *Trainer) List(ctx context.Context, in account.Arena, after int64, limit int) ([]Version, error) {
	rows, err := t.DB.ListRewards(ctx, query.ListRewardsParams{Arena: string(in), After: after, RowLimit: int32(limit)})
	current, defaultErr := t.currentDefault(ctx, t.DB.Queries, in)
	versions := make([]Version, len(rows))
	for i, row := range rows {
		var embedder recipe.Scorer
		err = errors.Join(err, store.Decode(row.Embedder, &embedder))
		versions[i] = Version{
			Number: row.Version, Name: nameOf(row.Version), Status: Status(row.Status), Note: row.Note,
			Default: row.Version == current.Learned, Embedder: embedder.String(), StartedAt: time.UnixMilli(row.StartedAt).UTC(),
		}
		err = errors.Join(err, store.Decode(row.Report, &versions[i].Report))
	}
	return versions, errors.Join(err, defaultErr)
}

func (t *Trainer) currentDefault(ctx context.Context, q *query.Queries, in account.Arena) (recipe.Scorer, error) {
	return arena.DefaultReward(ctx, q, in, t.Config.Default)
}
