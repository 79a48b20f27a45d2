package api

import (
	"context"
	"strconv"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/web"
)

func (a *API) voteRoutes() {
	handle(a, route{"import-votes", "POST /votes", web.Admins, "Add votes that were cast elsewhere to the ratings"}, a.importVotes)
	handle(a, route{"list-voters", "GET /voters", web.Admins, "List the voters, the busiest first"}, a.listVoters)
	handle(a, route{"void-voter", "POST /voters/void", web.Admins, "Take a voter's votes out of the ratings and the open trials"}, a.voidVoter)
	handle(a, route{"forget-voter", "POST /voters/forget", web.Admins, "Delete a voter's conversations and reasons; their votes stay"}, a.forgetVoter)
}

// Affected says how many votes were voided, or conversations deleted.
type Affected struct {
	Count int64 `json:"count"`
}

type (
	importInput struct{ Body battle.Batch }
	voterInput  struct{ Body arena.Voter }
	votersInput struct {
		Paging
		App string `query:"app"`
	}
)

func (a *API) importVotes(ctx context.Context, c account.Caller, in *importInput) (battle.Imported, error) {
	return a.Battles.Import(ctx, c, in.Body)
}

func (a *API) listVoters(ctx context.Context, c account.Caller, in *votersInput) (Page[battle.VoterCount], error) {
	offset, err := in.position()
	if err != nil {
		return Page[battle.VoterCount]{}, err
	}
	voters, err := a.Battles.Voters(ctx, c.Arena, in.App, int(offset), in.Limit+1)
	return pageOf(voters, in.Limit, func(int) string { return strconv.Itoa(int(offset) + in.Limit) }), err
}

func (a *API) voidVoter(ctx context.Context, c account.Caller, in *voterInput) (Affected, error) {
	count, err := a.Battles.Void(ctx, c.Arena, in.Body)
	return Affected{count}, err
}

func (a *API) forgetVoter(ctx context.Context, c account.Caller, in *voterInput) (Affected, error) {
	count, err := a.Comparisons.ForgetVoter(ctx, c, in.Body)
	return Affected{count}, err
}
