package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"gauntlet/internal/evaluation/reward"
)

// TrainReward starts to learn a reward model from the votes, or returns the one that is in training.
func (c Client) TrainReward(ctx context.Context) (reward.Version, error) {
	return call[reward.Version](ctx, c, request{method: http.MethodPost, path: "/rewards"})
}

// Rewards lists the learned reward models, oldest first.
func (c Client) Rewards(ctx context.Context) ([]reward.Version, error) {
	return all[reward.Version](ctx, c, "/rewards", url.Values{})
}

// Reward reads one learned reward model.
func (c Client) Reward(ctx context.Context, version int64) (reward.Version, error) {
	return call[reward.Version](ctx, c, request{method: http.MethodGet, path: fmt.Sprintf("/rewards/%d", version)})
}

// WithdrawReward stops a version's training, or takes back its promotion.
func (c Client) WithdrawReward(ctx context.Context, version int64) (reward.Version, error) {
	return call[reward.Version](ctx, c, request{method: http.MethodPost, path: fmt.Sprintf("/rewards/%d/withdraw", version)})
}
