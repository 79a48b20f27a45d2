package console

import (
	"net/http"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
)

const keyRows = 25

// keysView is the keys on the operator's page.
type keysView struct {
	Search  string
	Found   int
	Rows    []account.Key
	Next    account.KeyID  // to list from, if there are more
	Asked   account.NewKey // if it was refused
	Refusal *fault.Error
	Made    account.Key // with its secret, this once
}

func (c *Console) keysView(r *http.Request, caller account.Caller) (keysView, error) {
	search, after := r.URL.Query().Get("q"), account.KeyID(r.URL.Query().Get("after"))
	found, err := c.Auth.Keys.Search(r.Context(), caller, search)
	v := keysView{Search: search, Found: len(found), Rows: found[1+slices.IndexFunc(found, func(k account.Key) bool { return k.ID == after }):]}
	if len(v.Rows) > keyRows {
		v.Rows, v.Next = v.Rows[:keyRows], v.Rows[keyRows-1].ID
	}
	return v, err
}

// seedOf is the same only for one form, filled in alike and sent again in the same session.
func seedOf(r *http.Request) account.Seed {
	if r.PostFormValue("once") == "" {
		return ""
	}
	return account.Seed(strings.Join([]string{cookie(r, sessionCookie), r.URL.RequestURI(), r.PostForm.Encode()}, "\n"))
}

func (c *Console) createKey(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	asked := account.NewKey{Owner: strings.TrimSpace(r.PostFormValue("owner")), Role: account.Role(r.PostFormValue("role")), Seed: seedOf(r)}
	made, refusal := c.Auth.Keys.Create(r.Context(), caller, asked, "")
	view, err := c.operatorView(r, caller)
	if err != nil || refusal == nil {
		view.Keys.Made = made
		return operatorPage(view), err
	}
	view.Keys.Asked, view.Keys.Refusal = asked, fault.From(refusal)
	return c.refuse(w, r, caller, refusal, operatorPage(view))
}

func (c *Console) revokeKey(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	if err := c.Auth.Keys.Revoke(r.Context(), caller, account.KeyID(r.PathValue("id"))); err != nil {
		return nil, err
	}
	return leave(w, r, "/operator#keys")
}
