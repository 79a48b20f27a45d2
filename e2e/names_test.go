package e2e

import (
	"fmt"
	"net/http"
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
