package console

import (
	"net/http"
	"strings"

	"github.com/a-h/templ"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/overview"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
)

const keyRows = 50

// operatorView is the operator's page.
type operatorView struct {
	overview.Overview
	Queued []submission.Record

	Keys     []account.Key
	NextKeys account.KeyID
	Asked    account.NewKey // if it was refused
	Refusal  *fault.Error
	Made     account.Key // with its secret, this once
}

func (c *Console) operatorView(r *http.Request, caller account.Caller) (v operatorView, err error) {
	if v.Overview, err = c.Overview.Read(r.Context()); err != nil {
		return v, err
	}
	v.Queued = submission.Records(v.Queue, c.Eligibility, caller)
	v.Keys, err = c.Auth.Keys.List(r.Context(), caller, account.KeyID(r.URL.Query().Get("after")), keyRows+1)
	if len(v.Keys) > keyRows {
		v.Keys, v.NextKeys = v.Keys[:keyRows], v.Keys[keyRows-1].ID
	}
	return v, err
}

func (c *Console) operator(_ http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	view, err := c.operatorView(r, caller)
	return operatorPage(view), err
}

func (c *Console) createKey(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	asked := account.NewKey{Owner: strings.TrimSpace(r.PostFormValue("owner")), Role: account.Role(r.PostFormValue("role"))}
	made, refusal := c.Auth.Keys.Create(r.Context(), caller, asked, r.PostFormValue("once"))
	view, err := c.operatorView(r, caller)
	if err != nil || refusal == nil {
		view.Made = made
		return operatorPage(view), err
	}
	view.Asked, view.Refusal = asked, fault.From(refusal)
	return c.refuse(w, r, caller, refusal, operatorPage(view))
}

func (c *Console) revokeKey(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	if err := c.Auth.Keys.Revoke(r.Context(), caller, account.KeyID(r.PathValue("id"))); err != nil {
		return nil, err
	}
	return leave(w, r, "/operator#keys")
}
