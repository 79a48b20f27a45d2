package console

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
	"time"

	"gauntlet/internal/platform/account"
	"gauntlet/internal/web"
)

const (
	sessionCookie = "gauntlet_session"
	attemptCookie = "gauntlet_attempt"
	voterCookie   = "gauntlet_voter"
)

// voter names the person, or else this browser, so that their votes are known to be one person's.
func voter(w http.ResponseWriter, r *http.Request, caller account.Caller) string {
	if caller.Person != "" {
		return string(caller.Person)
	}
	if caller.Role == account.Voter || caller.Role == account.Developer { // such a key is one person's
		return cmp.Or(string(caller.Invitee.ID), string(caller.Key))
	}
	name := browserName(r)
	if name == "" {
		name = browserPrefix + strings.ToLower(rand.Text())
		setCookie(w, r, voterCookie, name, 365*24*time.Hour)
	}
	return name
}

const browserPrefix = "browser-"

// browserName is "" for a name that no browser was given, or a cookie could pass for a person, and read their chats.
func browserName(r *http.Request) string {
	if name := cookie(r, voterCookie); strings.HasPrefix(name, browserPrefix) {
		return name
	}
	return ""
}

func cookie(r *http.Request, name string) string {
	if c, err := r.Cookie(cookieName(r, name)); err == nil {
		return c.Value
	}
	return ""
}

func setCookie(w http.ResponseWriter, r *http.Request, name, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // Secure follows the scheme, since a laptop serves plain HTTP
		Name: cookieName(r, name), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: web.OverTLS(r),
	})
}

func dropCookie(w http.ResponseWriter, r *http.Request, name string) {
	setCookie(w, r, name, "", -time.Second)
}

// cookieName adds the port, which browsers ignore, so that two servers on one host do not sign
// each other out; and over HTTPS the prefix that keeps other subdomains from setting the cookie.
func cookieName(r *http.Request, name string) string {
	if port := (&url.URL{Host: r.Host}).Port(); port != "" {
		name += "_" + port
	}
	if web.OverTLS(r) {
		return "__Host-" + name
	}
	return name
}
