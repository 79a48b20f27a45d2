package battle

import (
	"testing"

	"gauntlet/internal/platform/account"
)

func TestADeveloperVotesOnlyAsAVisitorWould(t *testing.T) {
	open, deciding := Config{OpenVoting: true}, Config{OpenVoting: true, VisitorsDecide: true}
	for _, tc := range []struct {
		role           account.Role
		config         Config
		votes, decides bool
	}{
		{account.App, Config{}, true, true},
		{account.Admin, Config{}, true, true},
		{account.Developer, Config{}, false, false},
		{account.Developer, Config{VisitorsDecide: true}, false, false},
		{account.Developer, open, true, false},
		{account.Developer, deciding, true, true},
		{account.Visitor, open, true, false},
		{account.Visitor, deciding, true, true},
	} {
		bs, c := &Battles{config: tc.config}, account.Caller{Arena: account.DefaultArena, Role: tc.role}
		if bs.MayVote(c) != tc.votes || bs.Decides(c) != tc.decides {
			t.Errorf("%s under %+v: may vote %t, and decides %t", tc.role, tc.config, bs.MayVote(c), bs.Decides(c))
		}
	}
	if bs := (&Battles{config: open}); bs.MayVote(account.Caller{Arena: "spring", Role: account.Developer}) {
		t.Error("a developer may vote in a competition, which no visitor can reach")
	}
}
