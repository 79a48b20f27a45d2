package api

import (
	"context"
	"strconv"

	"gauntlet/internal/evaluation/reward"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/web"
)

func (a *API) rewardRoutes() {
	handle(a, route{"train-reward", "POST /rewards", web.Admins, "Start to learn a reward model from the votes, unless one is in training"}, a.trainReward)
	handle(a, route{"list-rewards", "GET /rewards", web.Admins, "List the learned reward models, oldest first"}, a.listRewards)
	handle(a, route{"get-reward", "GET /rewards/{version}", web.Admins, "Read a learned reward model's progress or report"}, a.getReward)
	handle(a, route{"withdraw-reward", "POST /rewards/{version}/withdraw", web.Admins, "Stop a training, or take back a promotion"}, a.withdrawReward)
}

type rewardInput struct {
	Version int64 `path:"version" minimum:"1"`
}

func (a *API) trainReward(ctx context.Context, c account.Caller, _ *struct{}) (reward.Version, error) {
	return a.Rewards.Start(ctx, c.Arena)
}

func (a *API) listRewards(ctx context.Context, c account.Caller, in *Paging) (Page[reward.Version], error) {
	after, err := in.position()
	if err != nil {
		return Page[reward.Version]{}, err
	}
	versions, err := a.Rewards.List(ctx, c.Arena, after, in.Limit+1)
	return pageOf(versions, in.Limit, func(last int) string { return strconv.FormatInt(versions[last].Number, 10) }), err
}

func (a *API) getReward(ctx context.Context, c account.Caller, in *rewardInput) (reward.Version, error) {
	return a.Rewards.Get(ctx, c.Arena, in.Version)
}

func (a *API) withdrawReward(ctx context.Context, c account.Caller, in *rewardInput) (reward.Version, error) {
	return a.Rewards.Withdraw(ctx, c.Arena, in.Version)
}
