package battle

import (
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
)

// AsVoter returns who the caller battles and votes as. Developers have a stake in
// trials, so they vote as visitors do, and only where visitors may, which is never outside the default arena.
func (bs *Battles) AsVoter(c account.Caller) (account.Caller, error) {
	switch {
	case c.Role != account.Developer:
		return c, nil
	case bs.config.OpenVoting && c.Arena == account.DefaultArena:
		return account.Caller{Arena: c.Arena, Role: account.Visitor}, nil
	}
	return c, fault.New(fault.Forbidden, "wrong_role", "a developer's key cannot vote here").WithHint("sign in with a key that has the role app")
}

// MayVote reports whether the caller may battle and vote.
func (bs *Battles) MayVote(c account.Caller) bool {
	_, err := bs.AsVoter(c)
	return err == nil
}

// Decides reports whether the caller's votes count in trials.
func (bs *Battles) Decides(c account.Caller) bool {
	c, err := bs.AsVoter(c)
	return err == nil && (bs.config.VisitorsDecide || c.Role != account.Visitor)
}
