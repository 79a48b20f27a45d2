package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/lease"
)

// newEchoingHost is a hosted API whose every model answers with its own name.
func newEchoingHost(t *testing.T) (url string) {
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Model string }
		must(0, json.NewDecoder(r.Body).Decode(&request))
		must(w.Write([]byte(`{"choices":[{"message":{"content":"` + request.Model + `"},"finish_reason":"stop"}]}`)))
	}))
	t.Cleanup(host.Close)
	return host.URL
}

func hostedAt(url, model string) option {
	return func(s *settings.Settings) {
		s.Endpoints = map[string]settings.Endpoint{"hosted": {URL: url, Model: model, Dialect: "openai"}}
	}
}

func TestASubmissionKeepsTheModelThatItsEndpointWasSetTo(t *testing.T) {
	t.Parallel()
	url := newEchoingHost(t)
	s := start(t, hostedAt(url, "old"))
	old := s.await(s.submit("endpoint: hosted"), lease.Deployed).SubmissionID
	s.restart(hostedAt(url+"/v1/", "new"))
	next := s.await(s.submit("endpoint: hosted"), lease.Deployed)
	if was, is := must(s.Chat(t.Context(), old, hello)), must(s.Chat(t.Context(), next.SubmissionID, hello)); was.ModelOutput != "old" || is.ModelOutput != "new" {
		t.Errorf("they answer as %s and %s", was.ModelOutput, is.ModelOutput)
	}
	if next.Trial == nil || next.Trial.Champion != old {
		t.Errorf("got %+v, want a trial of the new model against the old", next.Trial)
	}
}

func TestAnEndpointAtANewAddressInheritsNothingUntilAnAdminVouchesForIt(t *testing.T) {
	t.Parallel()
	s, ctx := start(t, hostedAt(newEchoingHost(t), "old")), t.Context()
	key := s.as("dev", account.Developer).Key
	dev := s.Client
	dev.Key = key
	id := s.await(must(dev.Submit(ctx, []byte("endpoint: hosted"), "")).SubmissionID, lease.Deployed).SubmissionID

	moved := newEchoingHost(t)
	s.restart(hostedAt(moved, "new"))
	wantProblem(t, errOf(s.Battle(ctx, saying("v", "Hi."), "")), http.StatusServiceUnavailable, "no_contestants")
	s.awaitLog(id, "status is now inactive due to system request: the endpoint hosted has another address")
	wantProblem(t, errOf(s.Redeploy(ctx, id, "")), http.StatusConflict, "endpoint_changed")

	s.restart(hostedAt(moved, "old"))
	dev.URL = s.URL
	wantProblem(t, errOf(dev.Redeploy(ctx, id, "")), http.StatusConflict, "endpoint_changed")
	must(s.Redeploy(ctx, id, ""))
	if got := must(s.Chat(ctx, id, hello)).ModelOutput; got != "old" {
		t.Errorf("it answers as %s", got)
	}
}

func TestAServerThatSwapsItsOnlyModelLosesItsSubmission(t *testing.T) {
	t.Parallel()
	var serving atomic.Pointer[enginetest.Server]
	serving.Store(enginetest.VLLM("tune-1", enginetest.ContextTokens))
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serving.Load().ServeHTTP(w, r) }))
	t.Cleanup(host.Close)
	s := start(t, func(s *settings.Settings) { s.Endpoints = map[string]settings.Endpoint{"prod": {URL: host.URL}} })
	id := s.await(s.submit("{endpoint: prod, formatter: ChatML}"), lease.Deployed).SubmissionID

	serving.Store(enginetest.VLLM("tune-2", enginetest.ContextTokens))
	s.restart()
	s.awaitLog(id, "status is now inactive due to system request: the endpoint serves another model")
}
