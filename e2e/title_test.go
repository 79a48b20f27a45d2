package e2e

import (
	"net/http"
	"testing"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/serving/lease"
)

func (r remote) wantChampion(id submission.ID) {
	r.t.Helper()
	for _, record := range must(r.List(r.t.Context(), "")) {
		if record.IsChampion != (record.SubmissionID == id) {
			r.t.Errorf("%s is the champion: %t; want %s to be", record.SubmissionID, record.IsChampion, id)
		}
	}
}

func TestAChampionThatIsTakenOutKeepsItsTitleAndItsTrials(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		all, ctx := s.deploy("Good.", "Bad."), t.Context()
		champion := all[0].id
		voteOnce(t, s.Client, liking(all[0]))
		wantInOrder(t, must(s.Succession(ctx, champion)).Teardown, "keeps the title", "requests for champion fail")
		if got := must(s.Succession(ctx, all[1].id)); got.Deactivate != "" || got.Teardown != "" {
			t.Errorf("got %+v for a challenger", got)
		}

		must(s.Deactivate(ctx, champion))
		must(s.Deactivate(ctx, champion))
		s.wantChampion(champion)
		wantInOrder(t, ask(t, s.Client, `"model":"champion"`).Raw, "no_champion")
		must(s.Redeploy(ctx, champion, ""))

		must(s.Teardown(ctx, champion))
		newcomer := s.deploy("New.")[0].id
		s.wantChampion(champion)
		must(s.Redeploy(ctx, champion, "")) // though the newcomer has taken its place under max_deployed
		s.await(champion, lease.Deployed)
		s.wantChampion(champion)
		if old, young := s.record(all[1].id).Trial, s.record(newcomer).Trial; old.State != submission.TrialOpen || old.Losses != 1 || young.Champion != champion {
			t.Errorf("got %+v and %+v, want both trials to go on", old, young)
		}
	}, func(s *settings.Settings) { s.Lifecycle.MaxDeployed = 2 })
}

func TestATeardownGivesTheTitleBackToTheFormerChampionAndSaysSoFirst(t *testing.T) {
	t.Parallel()
	s := start(t)
	all := s.deploy("First.", "Second.", "Unproven.")
	must(s.Promote(t.Context(), all[1].id, false))
	const notice = "takes the title back"
	wantInOrder(t, browserOf(t, s.URL, s.Key).request(http.MethodGet, "/models/"+string(all[1].id), ""), string(all[0].id), notice)
	said := must(home{data: s.data}.command("teardown", string(all[1].id)))
	wantInOrder(t, said, string(all[0].id), notice, "is torndown")
	s.wantChampion(all[0].id)
	if got := ask(t, s.Client, `"model":"champion"`).Get("choices.0.message.content").String(); got != "First." {
		t.Errorf("the champion says %q", got)
	}
}
