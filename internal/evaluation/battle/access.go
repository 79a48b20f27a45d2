package battle

import (
	"context"

	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
)

// asVoter returns who the caller battles and votes as. Developers have a stake in
// trials, so they vote as visitors do, and only where visitors may.
func (bs *Battles) asVoter(c account.Caller) (account.Caller, error) {
	switch {
	case c.Role != account.Developer:
		return c, nil
	case bs.config.OpenVoting:
		return account.Caller{Arena: c.Arena, Role: account.Visitor}, nil
	}
	return c, fault.New(fault.Forbidden, "wrong_role", "a developer's key cannot vote here").WithHint("sign in with a key that has the role app")
}

// MayVote reports whether the caller may battle and vote.
func (bs *Battles) MayVote(c account.Caller) bool {
	_, err := bs.asVoter(c)
	return err == nil
}

// Decides reports whether the caller's votes count in trials.
func (bs *Battles) Decides(c account.Caller) bool {
	c, err := bs.asVoter(c)
	return err == nil && (bs.config.VisitorsDecide || c.Role != account.Visitor)
}

// GetOwn reads a battle that this voter started. Their app is not enough to tell, since visitors are all one app.
func (bs *Battles) GetOwn(ctx context.Context, c account.Caller, id ID, voter string) (Battle, error) {
	c, err := bs.asVoter(c)
	if err != nil {
		return Battle{}, err
	}
	b, err := bs.Get(ctx, c, id)
	if fault.From(err).Kind == fault.NotFound || err == nil && b.Voter != voter {
		return Battle{}, fault.New(fault.NotFound, "battle_not_found", "this chat has expired, or is someone else's").WithHint("start a new one")
	}
	return b, err
}
