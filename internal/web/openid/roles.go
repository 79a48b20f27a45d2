package openid

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
)

// RoleRules says who gets which role. An entry is an e-mail address, @DOMAIN or group:NAME.
type RoleRules struct{ Admins, Developers, Voters, VoteOnly []string }

const groupPrefix = "group:"

var entryPattern = regexp.MustCompile(`^(` + groupPrefix + `.+|[^@\s*]*@[^@\s*,]+)$`)

// ValidEntry reports whether a [RoleRules] can hold the text.
func ValidEntry(text string) bool { return entryPattern.MatchString(text) }

func (r RoleRules) hasGroups() bool {
	return slices.ContainsFunc(slices.Concat(r.Admins, r.Developers, r.Voters, r.VoteOnly), func(entry string) bool { return strings.HasPrefix(entry, groupPrefix) })
}

// roleOf returns the first of admin, developer, app and voter whose list has the person.
func (r RoleRules) roleOf(who identity) (account.Role, error) {
	switch {
	case slices.ContainsFunc(r.Admins, who.matches):
		return account.Admin, nil
	case slices.ContainsFunc(r.Developers, who.matches):
		return account.Developer, nil
	case slices.ContainsFunc(r.Voters, who.matches):
		return account.App, nil
	case slices.ContainsFunc(r.VoteOnly, who.matches):
		return account.Voter, nil
	case who.email != "" && !who.verified:
		return "", fault.New(fault.Forbidden, "email_unverified", "your provider has not verified the address %s", who.email).
			WithHint("verify it there, or ask the operator to let one of your groups in")
	}
	return "", fault.New(fault.Forbidden, "not_invited", "%s has no access to this Gauntlet", cmp.Or(who.email, "your account")).
		WithHint("ask its operator to add you, or switch accounts at your provider and try again")
}

func (i identity) matches(entry string) bool {
	if group, ok := strings.CutPrefix(entry, groupPrefix); ok {
		return slices.Contains(i.groups, group)
	}
	if strings.HasPrefix(entry, "@") {
		return strings.HasSuffix(i.verifiedEmail(), foldEmail(entry))
	}
	return i.verifiedEmail() == foldEmail(entry)
}
