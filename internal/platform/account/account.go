// Package account says who is calling. A key has an owner and a role; only its
// hash is stored, so the key itself is shown once, when it is made. A browser
// holds a session instead, which stands for a key, a person or an invitation.
package account

import (
	"slices"

	"gauntlet/internal/platform/fault"
)

// Role is what a key may do.
type Role string

// The roles. A Visitor is a caller with no key, where the operator lets visitors vote.
const (
	Admin     Role = "admin"
	Developer Role = "developer"
	App       Role = "app"
	Voter     Role = "voter" // votes in the console's arena, and does nothing else
	Visitor   Role = "visitor"
	// ComparisonVoter is a voter who was invited to one comparison. As a role apart, it is refused wherever it is not named.
	ComparisonVoter Role = "comparison voter"
	// Operator is nobody's role. [Caller.Require] takes it to mean [Caller.Operator].
	Operator Role = "operator"
)

// Caller is the person or program behind a request.
type Caller struct {
	Arena    Arena
	Owner    string // empty for a Visitor or an Invitee
	Role     Role
	Internal bool
	Key      KeyID    // empty for a Visitor or a Person
	Person   PersonID // set for someone who signed in through the identity provider
	Invitee  Invitee  // set for someone who came by an invitation
	Limits   Limits
	// Pseudonyms stand in for the names that the caller may not read.
	Pseudonyms Pseudonyms

	visiting bool // an operator, in another arena
}

// The apps that are no key's owner. An owner's name cannot start with a bracket.
const (
	VisitorsApp = "(visitors)"
	InvitedApp  = "(invited)"
	ImportApp   = "(import)"
)

// App is the scope of the caller's voters and battles.
func (c Caller) App() string {
	if c.Role == Visitor {
		return VisitorsApp
	}
	if c.Invitee.ID != "" {
		return InvitedApp
	}
	return c.Owner
}

// Manages reports whether c may read the log of, and change, what belongs to owner in c's arena.
func (c Caller) Manages(owner string) bool {
	return c.Role == Admin || (c.Role == Developer && c.Owner == owner)
}

// ErrNoKey answers a caller who sent no key where one is needed.
var ErrNoKey = fault.New(fault.Unauthenticated, "key_required", "this needs a key").
	WithHint("send the header Authorization: Bearer KEY, or set GAUNTLET_KEY")

// Require returns a fault unless c has one of the roles. An admin has them all but [Operator].
func (c Caller) Require(roles ...Role) error {
	forOperators := slices.Contains(roles, Operator)
	switch {
	case forOperators && c.Role == Admin && !c.Operator():
		return fault.New(fault.Forbidden, "wrong_role", "this concerns the whole server, and you are an admin of the arena %s", c.Arena).
			WithHint("ask an admin of the arena default")
	case c.Role == Admin || slices.Contains(roles, c.Role):
		return nil
	case c.Role == Visitor:
		return ErrNoKey
	case c.Invitee.ID != "":
		return fault.New(fault.Forbidden, "wrong_role", "your invitation is only for voting").WithHint("go back to the ballot")
	}
	needed := Admin
	if len(roles) > 0 && !forOperators {
		needed = roles[0]
	}
	if c.Person != "" {
		return fault.New(fault.Forbidden, "wrong_role", "someone with the role %s may not do this", c.Role).
			WithHint("ask the operator for the role %s", needed)
	}
	return fault.New(fault.Forbidden, "wrong_role", "a key with the role %s may not do this", c.Role).
		WithHint("use a key with the role %s", needed)
}
