package scorer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/scorer/preference"
)

// Learned is a reward model that was fitted to people's votes.
type Learned struct {
	Embedder recipe.Scorer // at its commit
	head     preference.Head
}

// GetLearned reads a version whose training has succeeded.
func GetLearned(ctx context.Context, q *query.Queries, version int64) (l Learned, err error) {
	row, err := q.GetReward(ctx, version)
	if store.Absent(err) || err == nil && row.Head == "" {
		return l, NotLearned(version)
	}
	if err != nil {
		return l, err
	}
	err = errors.Join(json.Unmarshal([]byte(row.Embedder), &l.Embedder), json.Unmarshal([]byte(row.Head), &l.head))
	return l, err
}

// NotLearned is the fault for a version that cannot be used.
func NotLearned(version int64) error {
	return fault.New(fault.Invalid, "reward_not_found", "there is no trained reward model of version %d", version).
		WithHint("an admin's `gauntlet reward list` shows those that there are")
}

// Score gives each reply its reward. embedder must be the engine of [Learned.Embedder].
func (l Learned) Score(ctx context.Context, embedder Model, c prompt.Conversation, replies []string, p engine.Priority) ([]float64, error) {
	features, err := embedder.Features(ctx, c, replies, p)
	if err != nil {
		return nil, err
	}
	rewards := make([]float64, len(features))
	for i, f := range features {
		if len(f) != len(l.head) {
			return nil, fault.New(fault.Blocked, "embedder_changed", "%s is not the embedder that the reward model was trained on", l.Embedder.Repo).
				WithHint("run `gauntlet reward train` again")
		}
		rewards[i] = l.head.Reward(f)
	}
	return rewards, nil
}

// Features describes replies for a preference head, in one batch. m must be an embedder.
func (m Model) Features(ctx context.Context, c prompt.Conversation, replies []string, p engine.Priority) ([]preference.Features, error) {
	embeddings, err := m.Embed(ctx, append(slices.Clip(replies), lastTurn(c)), p)
	if err != nil {
		return nil, err
	}
	features := make([]preference.Features, len(replies))
	for i, reply := range replies {
		features[i] = preference.Describe(reply, embeddings[i], embeddings[len(replies)])
	}
	return features, nil
}

// lastTurn is what a reply follows, and is never blank.
func lastTurn(c prompt.Conversation) string {
	for _, m := range slices.Backward(c.ChatHistory) {
		if strings.TrimSpace(m.Message) != "" {
			return m.Message
		}
	}
	return cmp.Or(strings.TrimSpace(c.Prompt), strings.TrimSpace(c.Memory), c.BotName)
}
