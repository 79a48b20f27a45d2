package e2e

import (
	"net/http"
	"testing"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/platform/account"
)

func TestARestoreBringsBackNoForgottenVoterAndNoRevokedLink(t *testing.T) {
	t.Parallel()
	s, ctx := start(t), t.Context()
	s.deploy("One.", "Two.")
	say := func(voter, text string) {
		call(t, s.Client, http.MethodPost, "/v1/chat/completions", `{"model": "arena", "user": "`+voter+`", "messages": [{"role": "user", "content": "`+text+`"}]}`)
	}
	id := s.compare(readyPairs(2, "One.", "Two.")).ID
	kim, lee := s.invite(id, "Kim Kowalski"), s.invite(id, "Lee Lindqvist")
	s.accept(t, kim).submit("winner", "a", "reason", "Kim's reason")
	must(s.Forget(ctx, arena.Voter{App: "admin", Name: "bo"}))
	say("bo", "Bo is back")
	say("ann", "A secret of Ann")
	if !stored(s.data, "A secret of Ann") {
		t.Fatal("there is nothing to forget")
	}
	h := s.home()
	file := h.backUp(t)
	must(s.Forget(ctx, arena.Voter{App: "admin", Name: "ann"}))
	must(s.Forget(ctx, arena.Voter{App: account.InvitedApp, Name: string(kim.ID)}))
	must(s.RevokeInvitation(ctx, lee.ID, false))
	s.stop()

	must(h.command("restore", "--replace", file))
	s.run()
	if all := must(s.Invitations(ctx, id)); all[0].Votes != 1 || all[0].Revoked || !all[1].Revoked {
		t.Errorf("got %+v, want Kim's vote kept and Lee's link revoked", all)
	}
	restored := string(gunzipped(h.backUp(t)))
	wantNone(t, restored, "A secret of Ann", "Kowalski", "Kim's reason")
	wantInOrder(t, restored, "Bo is back")
}

func TestOneNameGetsOneLinkAtATime(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx, id := t.Context(), s.compare(readyPairs(2, "One.", "Two.")).ID
		kim := s.invite(id, "Kim")
		for _, names := range [][]string{{"Lee", " kim"}, {"Lee", "Lee"}} {
			wantProblem(t, errOf(s.Invite(ctx, id, comparison.Guests{Names: names})), http.StatusConflict, "already_invited")
		}
		s.invite("", "Kim")
		must(s.RevokeInvitation(ctx, kim.ID, true))
		must(s.Invite(ctx, id, comparison.Guests{Names: []string{"Kim", "Lee"}, Count: 2}))
	})
}
