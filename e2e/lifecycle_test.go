package e2e

import (
	"net"
	"net/http"
	"sync"
	"testing"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
)

// closedPort returns the address of a port on this machine that nothing listens on.
func closedPort() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return "http://" + listener.Addr().String()
}

func TestASubmissionGoesThroughItsStatusesWithReasons(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx, c := t.Context(), newContestant(t, "Hi.")
		s.restart(func(s *settings.Settings) { s.Endpoints = map[string]settings.Endpoint{"prod": {URL: c.URL}} })
		dev := s.as("dev", account.Developer)
		id := must(dev.Submit(ctx, []byte(`{endpoint: prod, formatter: ChatML}`), "")).SubmissionID
		s.await(id, lease.Deployed)
		want := func(r submission.Record, status lease.Status, reason string) {
			t.Helper()
			if wantInOrder(t, r.StatusReason, reason); r.Status != status {
				t.Fatalf("it is %s, want %s", r.Status, status)
			}
		}

		wantProblem(t, errOf(dev.Redeploy(ctx, id, "")), http.StatusConflict, "wrong_status")
		want(must(dev.Deactivate(ctx, id)), lease.Inactive, "developer request: deactivated by dev")
		want(must(s.Deactivate(ctx, id)), lease.Inactive, "developer request")
		want(must(dev.Redeploy(ctx, id, "")), lease.Deployed, "on its running engine")
		want(must(s.Teardown(ctx, id)), lease.Torndown, "admin request")
		wantProblem(t, errOf(dev.Deactivate(ctx, id)), http.StatusConflict, "wrong_status")
		wantProblem(t, errOf(dev.Chat(ctx, id, hello)), http.StatusConflict, "not_deployed")
		want(must(dev.Redeploy(ctx, id, "")), lease.Pending, "developer request")
		s.await(id, lease.Deployed)

		again := must(dev.Resubmit(ctx, id, []string{"temperature=0.25"}))
		if again.SubmissionID != "prod_v2" || *again.GenerationParams.Temperature != 0.25 || *s.record(id).GenerationParams.Temperature != 1 {
			t.Errorf("got %+v, want a second version with the change, and the first as it was", again)
		}
	})
}

func TestConcurrentSubmissionsGetTheirOwnIdsAndRepeatsGetOne(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		recipe := []byte(newContestant(t, "Hi.").recipe())
		var wg sync.WaitGroup
		for range 5 {
			wg.Go(func() { must(s.Submit(t.Context(), recipe, "")) })
			wg.Go(func() { must(s.Submit(t.Context(), recipe, "once")) })
		}
		wg.Wait()
		if all := must(s.List(t.Context(), "")); len(all) != 6 || all[0].SubmissionID != "fake-model_v6" {
			t.Errorf("got %d submissions up to %s, want 6 up to fake-model_v6", len(all), all[0].SubmissionID)
		}
		wantProblem(t, errOf(s.Submit(t.Context(), []byte(tinyRecipe), "once")), http.StatusConflict, "idempotency_key_reused")
	})
}

func TestReposWithLikeNamesNeverShareAnId(t *testing.T) {
	t.Parallel()
	s := start(t)
	if first, second := s.submit("model_repo: a/b.c"), s.submit("model_repo: A/b-c"); first != "a-b-c_v1" || second != "a-b-c_v2" {
		t.Errorf("got %s and %s", first, second)
	}
}

func TestARecipeThatCannotRunHereIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	s := start(t)
	dev := s.as("dev", account.Developer)
	refused := func(recipe string) error { return errOf(dev.Submit(t.Context(), []byte(recipe), "")) }

	wantProblem(t, refused(`{endpoint: {url: "`+s.hub.URL+`"}}`), http.StatusForbidden, "endpoint_url_forbidden")
	wantProblem(t, refused(`model_repo: `+s.data), http.StatusForbidden, "local_path_forbidden")
	wantProblem(t, refused(`endpoint: prod`), http.StatusUnprocessableEntity, "unknown_endpoint")
	wantProblem(t, refused(`{model_repo: a/b, cluster: amd}`), http.StatusUnprocessableEntity, "unknown_cluster")
	wantInOrder(t, refused(`{model_repo: a/b, generation_params: {best_of: 17, max_input_tokens: 8000, max_output_tokens: 64}}`).Error(), "runtime.slots", "runtime.context_tokens")
	wantInOrder(t, refused(`{model_repo: a/b, generation_params: {temprature: 1, top_p: 2}}`).Error(), "generation_params.")

	s.restart(func(s *settings.Settings) { s.Runtime.Kind = settings.NoRuntime })
	wantProblem(t, errOf(s.Submit(t.Context(), []byte(tinyRecipe), "")), http.StatusUnprocessableEntity, "no_runtime")
	if all := must(s.List(t.Context(), "")); len(all) > 0 {
		t.Errorf("refused recipes left %v", all)
	}
}
