package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/web/api"
)

func invitationsTo(id comparison.ID) string {
	if id == "" {
		return "/invitations"
	}
	return ofComparison(id, "/invitations")
}

// Invite makes links for voting on a comparison, or in the arena if the id is empty.
func (c Client) Invite(ctx context.Context, id comparison.ID, guests comparison.Guests) ([]comparison.Invitation, error) {
	made, err := call[api.Page[comparison.Invitation]](ctx, c, request{method: http.MethodPost, path: invitationsTo(id), body: guests})
	return made.Rows, err
}

// Invitations lists those of a comparison, or of the arena if the id is empty.
func (c Client) Invitations(ctx context.Context, id comparison.ID) ([]comparison.Invitation, error) {
	return all[comparison.Invitation](ctx, c, invitationsTo(id), nil)
}

// RevokeInvitation ends a link and its sessions.
func (c Client) RevokeInvitation(ctx context.Context, id account.InvitationID, removeVotes bool) (comparison.Invitation, error) {
	return call[comparison.Invitation](ctx, c, request{
		method: http.MethodDelete, path: "/invitations/" + url.PathEscape(string(id)), query: url.Values{"remove_votes": {strconv.FormatBool(removeVotes)}},
	})
}

// Ballot gets the next pair of a comparison to vote on.
func (c Client) Ballot(ctx context.Context, id comparison.ID) (comparison.Ballot, error) {
	return call[comparison.Ballot](ctx, c, request{method: http.MethodGet, path: ofComparison(id, "/ballot")})
}

// VoteOnComparison votes on a pair, and gets the next.
func (c Client) VoteOnComparison(ctx context.Context, id comparison.ID, choice comparison.Choice) (comparison.Ballot, error) {
	return call[comparison.Ballot](ctx, c, request{method: http.MethodPost, path: ofComparison(id, "/votes"), body: choice})
}
