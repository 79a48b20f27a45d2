package console

import (
	"context"
	"net/http"
	"strings"

	"github.com/a-h/templ"

	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/web"
	"gauntlet/internal/web/report"
)

const invitationRows = 200

// invitationsView is a comparison's invitations.
type invitationsView struct {
	ID      comparison.ID
	Title   string
	All     []comparison.Invitation
	Next    account.InvitationID    // to list from, if there are more
	Made    []comparison.Invitation // with their links, this once
	Typed   string                  // if it was refused
	Refusal *fault.Error
}

func invitationsURL(id comparison.ID) string { return comparisonURL(id) + "/invitations" }

func (c *Console) invitationsView(ctx context.Context, caller account.Caller, id comparison.ID, after string) (v invitationsView, err error) {
	found, err := c.Comparisons.Get(ctx, caller, id)
	if err != nil {
		return v, err
	}
	v.ID, v.Title = id, report.Title(found)
	if v.All, err = c.Comparisons.Invitations(ctx, caller, id, account.InvitationID(after), invitationRows+1); len(v.All) > invitationRows {
		v.All, v.Next = v.All[:invitationRows], v.All[invitationRows-1].ID
	}
	return v, err
}

func (c *Console) invitations(_ http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	view, err := c.invitationsView(r.Context(), caller, comparisonIn(r), r.FormValue("after"))
	return invitationsPage(view), err
}

func (c *Console) invite(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	id, names := comparisonIn(r), r.PostFormValue("names")
	guests := comparison.Guests{Names: strings.FieldsFunc(strings.Trim(names, ", "), func(r rune) bool { return r == ',' }), Seed: seedOf(r)}
	made, refusal := c.Comparisons.Invite(r.Context(), caller, id, guests, web.Origin(r)+web.InvitationLink)
	view, err := c.invitationsView(r.Context(), caller, id, "")
	if err != nil || refusal == nil {
		view.Made = made
		return invitationsPage(view), err
	}
	view.Typed, view.Refusal = names, fault.From(refusal)
	return c.refuse(w, r, caller, refusal, invitationsPage(view))
}

func (c *Console) revokeInvitation(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	revoked, err := c.Comparisons.Revoke(r.Context(), caller, account.InvitationID(r.PathValue("invitation")), r.PostFormValue("remove_votes") != "")
	if err != nil {
		return nil, err
	}
	if revoked.Comparison == "" {
		return leave(w, r, "/operator")
	}
	return leave(w, r, invitationsURL(revoked.Comparison))
}

// openInvitation greets whoever follows a link, and accepts it for those who then press the button.
// So a chat app's preview learns nothing, and nobody loses a session unasked.
func (c *Console) openInvitation(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Referrer-Policy", "strict-origin") // this address holds a token
	var who account.Invitee
	_, err := c.Auth.SignIn(r, func() (_ account.Pass, err error) {
		who, err = c.Auth.Sessions.Invitee(r.Context(), r.FormValue("token"))
		return account.Pass{}, err
	})
	var caller account.Caller
	if err == nil {
		caller, err = c.Auth.Sessions.Caller(r.Context(), cookie(r, sessionCookie))
	}
	switch {
	case err != nil:
		_, _ = c.refuse(w, r, account.Caller{}, err, badInvitationPage(fault.From(err)))
	case caller.Invitee.ID == who.ID:
		_, _ = leave(w, r, homeOf(who))
	case r.Method == http.MethodPost:
		c.signIn(w, r, homeOf(who), func() (account.Pass, error) { return c.Auth.Sessions.StartAsInvitee(r.Context(), who) })
	default:
		render(w, r, caller, http.StatusOK, welcomePage(r.FormValue("token"), who.Comparison == ""))
	}
}
