package console

import (
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"gauntlet/internal/account"
	"gauntlet/internal/fault"
	"gauntlet/internal/web"
)

const (
	keyCookie   = "gauntlet_key"
	voterCookie = "gauntlet_voter"
)

// admit returns who is signed in. A key that has been revoked since signs them out.
func (c *Console) admit(w http.ResponseWriter, r *http.Request, roles []account.Role) (account.Caller, error) {
	caller, err := c.Door.Admit(r.Context(), cookie(r, keyCookie), roles...)
	if fault.Is(err, "bad_key") {
		setCookie(w, r, keyCookie, "", -time.Second)
		return c.Door.Admit(r.Context(), "", roles...)
	}
	return caller, err
}

// voter names this browser, so that its votes are known to be one person's.
func voter(w http.ResponseWriter, r *http.Request) string {
	name := cookie(r, voterCookie)
	if name == "" {
		name = "browser-" + strings.ToLower(rand.Text())
		setCookie(w, r, voterCookie, name, 365*24*time.Hour)
	}
	return name
}

func (c *Console) loginForm(w http.ResponseWriter, r *http.Request) {
	render(w, r, http.StatusOK, loginPage(""))
}

func (c *Console) login(w http.ResponseWriter, r *http.Request) {
	key := strings.TrimSpace(r.PostFormValue("key"))
	if _, err := c.Door.Keys.Authenticate(r.Context(), key); err != nil {
		problem := web.Report(c.Log, r.Pattern, err)
		render(w, r, problem.Status, loginPage(problem.Detail))
		return
	}
	setCookie(w, r, keyCookie, key, 30*24*time.Hour)
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

func (c *Console) logout(w http.ResponseWriter, r *http.Request) {
	setCookie(w, r, keyCookie, "", -time.Second)
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

func cookie(r *http.Request, name string) string {
	if c, err := r.Cookie(name); err == nil {
		return c.Value
	}
	return ""
}

func setCookie(w http.ResponseWriter, r *http.Request, name, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // Secure follows the scheme, since a laptop serves plain HTTP
		Name: name, Value: value, Path: "/", MaxAge: int(life.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
}
