package web

import (
	"net/http"
	"strings"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/platform/account"
)

// LinkPath is where a sign-in link leads. The API makes them, and the console takes them.
const LinkPath = "/login/link"

// InvitationPath is where an invitation's link leads, and InvitationLink all of that link between the origin and the token.
const (
	InvitationPath = "/invitation"
	InvitationLink = InvitationPath + "?token="
)

// ArenaHeader names the arena that a request is for. Only an operator may name any but their own.
const ArenaHeader = "Gauntlet-Arena"

// NamedArena returns the arena in the request's [ArenaHeader], if any.
func NamedArena(r *http.Request) account.Arena { return account.Arena(r.Header.Get(ArenaHeader)) }

// Origin returns the scheme and host at which the request reached this server.
func Origin(r *http.Request) string {
	if OverTLS(r) {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// Who may use a route, besides an admin.
var (
	Admins     []account.Role
	Operators  = []account.Role{account.Operator} // of the admins, only the default arena's
	Developers = []account.Role{account.Developer}
	Voters     = []account.Role{account.App, account.Visitor}
	KeyHolders = []account.Role{account.Developer, account.App}
	Everyone   = []account.Role{account.Developer, account.App, account.Visitor}
	// InArena may use the console's arena, and AtBallot a comparison's ballot.
	InArena  = []account.Role{account.App, account.Developer, account.Visitor, account.Voter}
	AtBallot = []account.Role{account.Developer, account.ComparisonVoter}
)

// Auth tells who is behind a request, and holds them to their rate.
type Auth struct {
	Keys          *account.Keys
	Sessions      *account.Sessions
	Arenas        *arena.Arenas
	AddressLimits *account.AddressLimiter
	Proxies       Proxies
	Pseudonyms    account.Pseudonyms
	// OpenVoting lets a caller with no key in as a visitor.
	OpenVoting bool
}

// Admit returns the holder of key, which may be empty, if they have one of the roles
// and are within their rate, in the arena that the request names. Call it once for a request.
func (d Auth) Admit(r *http.Request, key string, roles ...account.Role) (caller account.Caller, err error) {
	if key == "" {
		caller.Arena, caller.Role = account.DefaultArena, account.Visitor
	} else if caller, err = d.Keys.Authenticate(r.Context(), key); err != nil {
		return account.Caller{}, err
	}
	caller.Pseudonyms = d.Pseudonyms.In(caller.Arena)
	if err := d.allow(caller, roles); err != nil {
		return caller, err
	}
	if err := d.spend(r, caller); err != nil || NamedArena(r) == "" {
		return caller, err
	}
	return d.Arenas.Visit(r.Context(), caller, NamedArena(r))
}

// AdmitSession is [Auth.Admit] for a browser. Reading is free, since pages refresh themselves.
func (d Auth) AdmitSession(r *http.Request, token string, roles ...account.Role) (account.Caller, error) {
	caller, err := d.Sessions.Caller(r.Context(), token)
	caller.Pseudonyms = d.Pseudonyms.In(caller.Arena)
	if err == nil {
		err = d.allow(caller, roles)
	}
	if err != nil || r.Method == http.MethodGet || r.Method == http.MethodHead {
		return caller, err
	}
	return caller, d.spend(r, caller)
}

// SignIn runs attempt, unless too many from the request's address have failed.
func (d Auth) SignIn(r *http.Request, attempt func() (account.Pass, error)) (account.Pass, error) {
	return d.AddressLimits.SignIn(d.Proxies.Client(r), attempt)
}

func (d Auth) allow(caller account.Caller, roles []account.Role) error {
	if caller.Role == account.Visitor && !d.OpenVoting {
		return account.ErrNoKey
	}
	return caller.Require(roles...)
}

func (d Auth) spend(r *http.Request, caller account.Caller) error {
	if caller.Role == account.Visitor {
		return d.AddressLimits.Spend(d.Proxies.Client(r))
	}
	return d.Keys.Spend(caller)
}

// BearerKey returns the key in the request's Authorization header, if any.
func BearerKey(r *http.Request) string {
	header := strings.TrimSpace(r.Header.Get("Authorization"))
	if scheme, key, _ := strings.Cut(header, " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(key)
	}
	return header
}
