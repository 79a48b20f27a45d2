package console

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/web"
	"gauntlet/internal/web/openid"
)

// attemptLife is how long someone may spend at the provider.
const attemptLife = 15 * time.Minute

// signInView is the sign-in page.
type signInView struct {
	Next     string // where to go afterwards
	Refusal  *fault.Error
	Provider *openid.Provider
}

func (v signInView) providerURL() string {
	return v.Provider.StartURL() + "?" + url.Values{"next": {v.Next}}.Encode()
}

func (c *Console) signInRoutes(mux *web.Mux) {
	mux.HandleFunc("GET /login", c.signInForm)
	mux.HandleFunc("POST /login", c.signInWithKey)
	mux.HandleFunc("GET "+web.LinkPath, c.signInWithLink)
	mux.HandleFunc("GET "+web.InvitationPath, c.openInvitation)
	mux.HandleFunc("POST "+web.InvitationPath, c.openInvitation)
	mux.HandleFunc("POST /logout", c.signOut)
	if c.Provider != nil {
		mux.HandleFunc("GET "+openid.StartPath, c.leaveForProvider)
		mux.HandleFunc("GET "+openid.CallbackPath, c.returnFromProvider)
	}
}

func (c *Console) signInForm(w http.ResponseWriter, r *http.Request) {
	render(w, r, account.Caller{}, http.StatusOK, loginPage(signInView{Next: localPath(r.FormValue("next")), Provider: c.Provider}))
}

func (c *Console) signInWithKey(w http.ResponseWriter, r *http.Request) {
	c.signIn(w, r, r.FormValue("next"), func() (account.Pass, error) {
		return c.Auth.Sessions.StartWithKey(r.Context(), strings.TrimSpace(r.PostFormValue("key")))
	})
}

func (c *Console) signInWithLink(w http.ResponseWriter, r *http.Request) {
	// A link checker, or a browser that fetches ahead, must not use the link up.
	if r.Method == http.MethodHead || r.Header.Get("Sec-Purpose") != "" {
		w.WriteHeader(http.StatusPreconditionFailed)
		return
	}
	c.signIn(w, r, r.FormValue("next"), func() (account.Pass, error) {
		return c.Auth.Sessions.StartWithLink(r.Context(), r.FormValue("token"))
	})
}

func (c *Console) leaveForProvider(w http.ResponseWriter, r *http.Request) {
	next := localPath(r.FormValue("next"))
	attempt, page, err := c.Provider.Start(r.Context())
	if err != nil {
		c.refuseSignIn(w, r, next, err)
		return
	}
	kept := url.Values{"state": {attempt.State}, "nonce": {attempt.Nonce}, "verifier": {attempt.Verifier}, "next": {next}}
	setCookie(w, r, attemptCookie, kept.Encode(), attemptLife)
	http.Redirect(w, r, page, http.StatusSeeOther)
}

func (c *Console) returnFromProvider(w http.ResponseWriter, r *http.Request) {
	kept, _ := url.ParseQuery(cookie(r, attemptCookie)) // a damaged one fails as an absent one does
	attempt := openid.Attempt{State: kept.Get("state"), Nonce: kept.Get("nonce"), Verifier: kept.Get("verifier")}
	if attempt.State == r.FormValue("state") { // or else it is another tab's
		dropCookie(w, r, attemptCookie)
	}
	c.signIn(w, r, kept.Get("next"), func() (account.Pass, error) {
		person, err := c.Provider.Finish(r.Context(), attempt, r.URL.Query())
		if err != nil {
			return account.Pass{}, err
		}
		return c.Auth.Sessions.StartAs(r.Context(), person)
	})
}

// signIn gives the browser the session that start returns, in place of any that it had, and sends it on.
func (c *Console) signIn(w http.ResponseWriter, r *http.Request, next string, start func() (account.Pass, error)) {
	// This address may hold a token. With no-referrer, the form's Origin would be null, and it would be refused.
	w.Header().Set("Referrer-Policy", "strict-origin")
	next = localPath(next)
	pass, err := c.Auth.SignIn(r, start)
	if err == nil {
		err = c.Auth.Sessions.End(r.Context(), cookie(r, sessionCookie))
	}
	if err != nil {
		c.refuseSignIn(w, r, next, err)
		return
	}
	if cookie(r, arenaCookie) != "" {
		dropCookie(w, r, arenaCookie)
	}
	setCookie(w, r, sessionCookie, pass.Token, time.Until(pass.ExpiresAt))
	http.Redirect(w, r, next, http.StatusSeeOther) //nolint:gosec // localPath has kept it on this site
}

func (c *Console) refuseSignIn(w http.ResponseWriter, r *http.Request, next string, err error) {
	if f := fault.From(err); f.Kind != fault.Internal && errors.Unwrap(f) != nil {
		c.Log.Warn("a sign-in failed", "code", f.Code, "err", errors.Unwrap(f))
	}
	_, _ = c.refuse(w, r, account.Caller{}, err, loginPage(signInView{Next: next, Refusal: fault.From(err), Provider: c.Provider}))
}

func (c *Console) signOut(w http.ResponseWriter, r *http.Request) {
	if err := c.Auth.Sessions.End(r.Context(), cookie(r, sessionCookie)); err != nil {
		c.fail(w, r, account.Caller{}, err)
		return
	}
	dropCookie(w, r, sessionCookie)
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

// localPath returns next if it stays on this site and fits in a cookie, and else the front page.
// Browsers read a backslash as a slash, and skip tabs and line breaks.
func localPath(next string) string {
	const longest = 1000
	odd := func(r rune) bool { return r == '\\' || unicode.IsControl(r) }
	if !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.ContainsFunc(next, odd) || len(next) > longest {
		return "/"
	}
	return next
}
