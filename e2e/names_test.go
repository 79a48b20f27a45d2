package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
)

func TestANameBelongsToItsFirstOwnerAndMeansTheirNewestDeployedVersion(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx, engine := t.Context(), newContestant(t, "Hi.")
		s.restart(func(s *settings.Settings) { s.Endpoints = map[string]settings.Endpoint{"prod": {URL: engine.URL}} })
		ann, bob, app := s.as("ann", account.Developer), s.as("bob", account.Developer), s.as("chat-app", account.App)
		submit := func(c client.Client, name submission.ID) (submission.ID, error) {
			r, err := c.Submit(ctx, fmt.Appendf(nil, "{endpoint: prod, formatter: ChatML, model_name: %s}", name), "")
			if err == nil {
				s.await(r.SubmissionID, lease.Deployed)
			}
			return r.SubmissionID, err
		}
		wantAnswerFrom := func(name string, want submission.ID) {
			t.Helper()
			if got := ask(t, app, `"model":"`+name+`"`); got.Get("model").String() != string(want) {
				t.Errorf("%s: got %s, want an answer from %s", name, got, want)
			}
		}

		first, second := must(submit(ann, "support")), must(submit(ann, "support"))
		wantAnswerFrom("support", second)
		must(s.Teardown(ctx, second))
		wantAnswerFrom("support", first)
		wantProblem(t, errOf(submit(bob, "support")), http.StatusConflict, "name_taken")
		wantProblem(t, errOf(submit(bob, second)), http.StatusConflict, "name_taken")

		// No later id may take the place of a name either.
		named := must(submit(ann, "prod_v4"))
		if next := must(submit(bob, "other")); next != "prod_v5" {
			t.Errorf("the next id is %s", next)
		}
		wantAnswerFrom("prod_v4", named)
	})
}

func TestRoutesTakeTheLeaderboardsNameAndNeverGuessBetweenVersions(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx, engine := t.Context(), newContestant(t, "Hi.")
		s.restart(func(s *settings.Settings) { s.Endpoints = map[string]settings.Endpoint{"prod": {URL: engine.URL}} })
		const name, recipe = "org/tuned t=0.8", `{model_repo: prod, formatter: ChatML, model_name: "org/tuned t=0.8"}`
		first := s.await(s.submit(recipe), lease.Deployed).SubmissionID // the Hub has no repo called prod
		if got := s.record(name).SubmissionID; got != first || must(s.Chat(ctx, name, hello)).ModelName != first {
			t.Errorf("the name means %s, want %s", got, first)
		}
		must(0, must(s.Export(ctx, url.Values{"submission": {name}})).Close())

		second := s.await(must(s.Resubmit(ctx, name, nil)).SubmissionID, lease.Deployed).SubmissionID
		err := errOf(s.Teardown(ctx, name))
		wantProblem(t, err, http.StatusConflict, "ambiguous_name")
		wantInOrder(t, err.Error(), string(second)+" (deployed)", string(first)+" (deployed)")

		must(s.Promote(ctx, second, false))
		must(s.Teardown(ctx, first))
		if got := s.record(name).SubmissionID; got != second {
			t.Errorf("with its older version gone, the name means %s, want %s", got, second)
		}
		wantProblem(t, errOf(s.Get(ctx, "tuned")), http.StatusNotFound, "submission_not_found")
	})
}
