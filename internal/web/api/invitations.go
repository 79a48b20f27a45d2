package api

import (
	"context"

	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/web"
)

func (a *API) invitationRoutes() {
	handle(a, route{"invite", "POST /comparisons/{comparison}/invitations", web.Developers, "Make links that let people vote on your comparison; they are shown this once"}, a.invite)
	handle(a, route{"list-invitations", "GET /comparisons/{comparison}/invitations", web.Developers, "List your comparison's invitations, with their votes"}, a.listInvitations)
	handle(a, route{"invite-to-arena", "POST /invitations", web.Admins, "Make links that let people vote in the arena; they are shown this once"}, a.inviteToArena)
	handle(a, route{"list-arena-invitations", "GET /invitations", web.Admins, "List the arena's invitations, with their votes"}, a.listArenaInvitations)
	handle(a, route{"revoke-invitation", "DELETE /invitations/{invitation}", web.Developers, "End a link and its sessions at once"}, a.revokeInvitation)
	handle(a, route{"get-ballot", "GET /comparisons/{comparison}/ballot", web.Developers, "Get the next blind pair of your comparison to vote on"}, a.ballot)
	handle(a, route{"vote-on-comparison", "POST /comparisons/{comparison}/votes", web.Developers, "Vote on a pair, and get the next; a second vote on one changes nothing"}, a.voteOnComparison)
}

type (
	arenaInviteInput struct {
		Origin
		Body comparison.Guests
	}
	inviteInput struct {
		OfComparison
		Origin
		Body comparison.Guests
	}
	invitationsInput struct {
		OfComparison
		Paging
	}
	revokeInvitationInput struct {
		ID          account.InvitationID `path:"invitation" pattern:"^[\\w-]{1,64}$"`
		RemoveVotes bool                 `query:"remove_votes" doc:"Also delete its votes on the comparison, or void those in the arena."`
	}
	choiceInput struct {
		OfComparison
		Body comparison.Choice
	}
)

func (a *API) invite(ctx context.Context, c account.Caller, in *inviteInput) (Page[comparison.Invitation], error) {
	made, err := a.Comparisons.Invite(ctx, c, in.ID, in.Body, in.origin+web.InvitationLink)
	return Page[comparison.Invitation]{Rows: made}, err
}

func (a *API) inviteToArena(ctx context.Context, c account.Caller, in *arenaInviteInput) (Page[comparison.Invitation], error) {
	return a.invite(ctx, c, &inviteInput{Origin: in.Origin, Body: in.Body})
}

func (a *API) listInvitations(ctx context.Context, c account.Caller, in *invitationsInput) (Page[comparison.Invitation], error) {
	all, err := a.Comparisons.Invitations(ctx, c, in.ID, account.InvitationID(in.Cursor), in.Limit+1)
	return pageOf(all, in.Limit, func(last int) string { return string(all[last].ID) }), err
}

func (a *API) listArenaInvitations(ctx context.Context, c account.Caller, in *Paging) (Page[comparison.Invitation], error) {
	return a.listInvitations(ctx, c, &invitationsInput{Paging: *in})
}

func (a *API) revokeInvitation(ctx context.Context, c account.Caller, in *revokeInvitationInput) (comparison.Invitation, error) {
	return a.Comparisons.Revoke(ctx, c, in.ID, in.RemoveVotes)
}

func (a *API) ballot(ctx context.Context, c account.Caller, in *OfComparison) (comparison.Ballot, error) {
	return a.Comparisons.Ballot(ctx, c, in.ID)
}

func (a *API) voteOnComparison(ctx context.Context, c account.Caller, in *choiceInput) (comparison.Ballot, error) {
	if err := a.Comparisons.Vote(ctx, c, in.ID, in.Body); err != nil {
		return comparison.Ballot{}, err
	}
	return a.Comparisons.Ballot(ctx, c, in.ID)
}
