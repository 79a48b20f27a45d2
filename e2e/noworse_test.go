package e2e

import (
	"net/http"
	"testing"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web/api"
)

func TestOnlyAnAdminCrownsAModelThatIsNoWorseAndNeverTwoInARow(t *testing.T) {
	t.Parallel()
	ctx, cheap := t.Context(), newContestant(t, "Cheap.")
	s := start(t, quickTrials, autoPromotion, func(s *settings.Settings) { s.Endpoints = map[string]settings.Endpoint{"cheap": {URL: cheap.URL}} })
	s.deploy("Dear.")
	dev := s.as("dev", account.Developer)
	submit := func(temperature string) submission.Record {
		recipe := `{endpoint: cheap, goal: No-Worse, generation_params: {temperature: ` + temperature + `}}`
		return s.await(must(dev.Submit(ctx, []byte(recipe), "")).SubmissionID, lease.Deployed)
	}
	cheap.id = submit("1").SubmissionID

	var votes int
	r := s.decide(cheap, func(b api.Battle) api.Vote {
		if votes++; votes%2 == 0 {
			return voteFor("Dear.", b)
		}
		return voteFor("Cheap.", b)
	})
	if *r.Trial.Verdict != trial.NoWorse || r.Trial.WinRate.Lower <= 0.3 || r.Status != lease.Deployed || r.IsChampion {
		t.Fatalf("got %s, champion %t and %s; want it no worse, deployed and waiting", r.Status, r.IsChampion, asJSON(r.Trial))
	}
	wantInOrder(t, s.log(cheap.id), "calls a win rate of 0.3 no worse", "the verdict no_worse", "an admin may make it the champion")
	wantProblem(t, errOf(dev.Promote(ctx, cheap.id, false)), http.StatusForbidden, "not_proven")

	cheaper := submit("0.5")
	if cheaper.Trial.Rule.Goal != trial.NoWorse || !must(s.Promote(ctx, cheap.id, false)).IsChampion {
		t.Fatalf("got %s, or an admin could not promote", asJSON(cheaper.Trial))
	}
	if next := s.record(cheaper.SubmissionID).Trial; next.Champion != cheap.id || next.Rule.Goal != "" {
		t.Errorf("got %s, want an ordinary trial against the new champion", asJSON(next))
	}
	wantInOrder(t, s.log(cheaper.SubmissionID), "Its goal is better in place of no_worse")
}
