package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
)

func TestABlendDrawsEachReplyFromAMemberByWeightAndIsRankedApart(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		members := s.deploy("Often.", "Seldom.")
		recipe := fmt.Sprintf(`{submission_type: blend, submissions: [%s, %s], weights: [3, 1]}`, members[0].id, members[1].id)
		blend := s.await(s.submit(recipe), lease.Deployed)
		if blend.SubmissionType != "blend" || blend.RankingGroup != "blended" || blend.RewardModel != "random" ||
			blend.LanguageModel != fmt.Sprint(members[0].id, ",", members[1].id) || blend.Trial == nil {
			t.Errorf("got %+v", blend)
		}
		said := map[string]int{}
		for range 300 {
			said[must(s.Chat(t.Context(), blend.SubmissionID, hello)).ModelOutput]++
		}
		if often := said["Often."]; often < 185 || often > 265 || len(said) != 2 { // 225, give or take five deviations
			t.Errorf("it said %v", said)
		}
		if rows := must(s.Leaderboard(t.Context(), url.Values{"ranking_group": {"blended"}})); len(rows) != 1 || rows[0].SubmissionID != blend.SubmissionID {
			t.Errorf("the blended group has %d rows", len(rows))
		}

		refused := func(recipe string) error { return errOf(s.Submit(t.Context(), []byte(recipe), "")) }
		wantProblem(t, errOf(s.as("stranger", account.Developer).Submit(t.Context(), []byte(recipe), "")), http.StatusForbidden, "not_owner")
		wantProblem(t, refused(fmt.Sprintf(`{submissions: [%s, %s]}`, blend.SubmissionID, members[0].id)), http.StatusUnprocessableEntity, "blend_member_unfit")
		wantInOrder(t, refused(`{submission_type: function, function: "def f(): pass"}`).Error(), "never does", "endpoint")
		must(s.Teardown(t.Context(), members[1].id))
		wantProblem(t, refused(recipe), http.StatusConflict, "blend_member_unfit")
	})
}

func TestABlendHoldsItsMembersEngines(t *testing.T) {
	t.Parallel()
	s := start(t, realEngine(t))
	one, two := s.submitModel("one", modeltest.Llama{Seed: 1}, "none"), s.submitModel("two", modeltest.Llama{Seed: 2}, "none")
	blend := s.await(s.submit(fmt.Sprintf(`{submissions: [%s, %s]}`, one, two)), lease.Deployed).SubmissionID
	must(s.Teardown(t.Context(), one))
	must(s.Teardown(t.Context(), two))

	s.restart()
	eventually(t, "both engines are back", func() bool { return len(s.engines()) == 2 && errOf(s.Chat(t.Context(), blend, hello)) == nil })
	must(s.Teardown(t.Context(), blend))
	s.awaitNoEngine()
}
