package settings

import (
	"net/netip"
	"net/url"
	"os"
	"strings"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/web"
	"gauntlet/internal/web/openid"
)

// OIDC is the identity provider that people may sign in to the console through.
type OIDC struct {
	Issuer          string   `toml:"issuer" comment:"An OpenID Connect provider, exactly as its tokens name it. Empty means that people sign in only with keys."`
	ClientID        string   `toml:"client_id" comment:"What the provider calls Gauntlet."`
	ClientSecretEnv string   `toml:"client_secret_env" comment:"The variable that holds the client's secret. Empty means a public client."`
	PublicURL       string   `toml:"public_url" comment:"Where browsers reach Gauntlet. Register this + /login/oidc/callback with the provider."`
	Admins          []string `toml:"admins" comment:"Each is a verified e-mail address, @DOMAIN or group:NAME. The first list that has a person gives their role."`
	Developers      []string `toml:"developers" comment:"Likewise. They submit, and manage their own submissions."`
	Voters          []string `toml:"voters" comment:"Likewise. They battle and vote, with the role app."`
	VoteOnly        []string `toml:"vote_only" comment:"Likewise. They have the role voter: they vote in the arena, and see no leaderboard. Anyone on no list is refused."`
	GroupsClaim     string   `toml:"groups_claim" comment:"The claim that lists a person's groups."`
	Scopes          []string `toml:"scopes" comment:"Asked for besides openid and email, and groups if a list needs it and the provider offers it."`
}

// Config returns the provider, with its secret from the environment.
func (o OIDC) Config() openid.Config {
	return openid.Config{
		Issuer: o.Issuer, ClientID: o.ClientID, ClientSecret: os.Getenv(o.ClientSecretEnv), PublicURL: o.PublicURL, Scopes: o.Scopes,
		GroupsClaim: o.GroupsClaim, RoleRules: openid.RoleRules{Admins: o.Admins, Developers: o.Developers, Voters: o.Voters, VoteOnly: o.VoteOnly},
	}
}

func (o OIDC) check(need needFunc) {
	listed := len(o.Admins)+len(o.Developers)+len(o.Voters)+len(o.VoteOnly) > 0
	if o.Issuer == "" {
		need(o.ClientID == "" && !listed, "oidc.issuer", "is needed with the other settings of [oidc]")
		return
	}
	issuer, public := plainURL(o.Issuer), plainURL(o.PublicURL)
	need(issuer != nil && (issuer.Scheme == "https" || isLoopback(issuer.Hostname())), "oidc.issuer", "must be an https:// address, or http:// on loopback")
	need(public != nil && strings.Trim(public.Path, "/") == "", "oidc.public_url", "must be where browsers reach Gauntlet, with no path, as in https://gauntlet.example.com")
	need(o.ClientID != "", "oidc.client_id", "is needed")
	need(listed, "oidc", "lets nobody in: fill in admins, developers or voters")
	checkList := func(name string, entries []string) {
		for _, entry := range entries {
			need(openid.ValidEntry(entry), name, "%q is not an e-mail address, @DOMAIN or group:NAME", entry)
		}
	}
	checkList("oidc.admins", o.Admins)
	checkList("oidc.developers", o.Developers)
	checkList("oidc.voters", o.Voters)
	checkList("oidc.vote_only", o.VoteOnly)
}

// checkSecret leaves the variable unnamed, in case the secret itself was written there.
func (o OIDC) checkSecret() []fault.Problem {
	if o.Issuer == "" || o.ClientSecretEnv == "" || o.Config().ClientSecret != "" {
		return nil
	}
	return []fault.Problem{{Field: "oidc.client_secret_env", Message: "names a variable that is not set"}}
}

// plainURL returns an HTTP address that has no user, query or fragment, or else nil.
func plainURL(text string) *url.URL {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.User != nil || strings.ContainsAny(text, "?#") || (u.Scheme != "http" && u.Scheme != "https") {
		return nil
	}
	return u
}

func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return host == "localhost" || address.IsLoopback()
}

// Proxies returns the trusted proxies' networks, and the entries that name none.
func (s Server) Proxies() (proxies web.Proxies, unreadable []string) {
	for _, entry := range s.TrustedProxies {
		if network, err := netip.ParsePrefix(entry); err == nil {
			proxies = append(proxies, network)
		} else if address, err := netip.ParseAddr(entry); err == nil {
			proxies = append(proxies, netip.PrefixFrom(address, address.BitLen()))
		} else {
			unreadable = append(unreadable, entry)
		}
	}
	return proxies, unreadable
}
