package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
)

const short = `generation_params: {max_input_tokens: 128, max_output_tokens: 4}`

func TestQuantizationsAndAdaptersOfOneModelShareItsDownload(t *testing.T) {
	t.Parallel()
	s := start(t, realEngine(t))
	adapter := modeltest.Adapter{Base: tinyRepo}.Write(t)
	s.hub.AddRepo("test/tuned", adapter)
	hold := s.hub.HoldWeights()
	defer hold.Release()
	first := s.submit(`{model_repo: test/tiny, quantization: fp8, ` + short + `}`)
	<-hold.Reached
	second, tuned := s.submit(`{model_repo: test/tiny, quantization: w4a16, `+short+`}`), s.submit(`{model_repo: test/tuned, `+short+`}`)
	s.awaitLog(second, "Waiting for another submission")
	s.awaitLog(tuned, "Waiting for another submission")
	hold.Release()

	base := s.await(first, lease.Deployed)
	if other := s.await(second, lease.Deployed); *base.Quantization != "q8_0" || *other.Quantization != "q4_k_m" {
		t.Errorf("the records say %s and %s, want llama.cpp's nearest types", *base.Quantization, *other.Quantization)
	}
	if r := s.await(tuned, lease.Deployed); *r.BaseRepo != tinyRepo || *r.BaseCommit != *base.Commit || *r.ModelNumParameters != *base.ModelNumParameters {
		t.Errorf("the adapter's base is %s at %s, and it has %d parameters", *r.BaseRepo, *r.BaseCommit, *r.ModelNumParameters)
	}
	want := must(os.Stat(filepath.Join(modeltest.Tiny(t), "model.safetensors"))).Size() + must(os.Stat(filepath.Join(adapter, "adapter_model.safetensors"))).Size()
	if got := s.hub.WeightBytes(); got != want {
		t.Errorf("%d bytes of weights were downloaded, want %d", got, want)
	}
	eventually(t, "the download is removed", func() bool { return len(s.entries("downloads")) == 0 })
}

func TestOnlyAnAdminMayNameABaseOnTheServer(t *testing.T) {
	t.Parallel()
	developer := start(t).as("dev", account.Developer)
	wantProblem(t, errOf(developer.Submit(t.Context(), []byte(`{model_repo: test/tuned, base_repo: /srv/models/secret}`), "")), http.StatusForbidden, "local_path_forbidden")
}

func TestDiskBudgetEvictsWhatNothingHoldsFromTheLongestUnused(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		var ids []submission.ID
		for seed, name := range []string{"held", "recent", "stale"} {
			ids = append(ids, s.await(s.submitModel(name, modeltest.Llama{Seed: uint64(seed)}, "none"), lease.Deployed).SubmissionID)
		}
		must(s.Teardown(t.Context(), ids[2]))
		eventually(t, "the first engine has stopped, which is its weights' last use", func() bool { return len(s.engines()) == 2 })
		must(s.Teardown(t.Context(), ids[1]))
		eventually(t, "one engine is left", func() bool { return len(s.engines()) == 1 })
		for _, c := range []struct {
			budget settings.Bytes
			left   []string
		}{{1e6, []string{"test-held", "test-recent"}}, {0, []string{"test-held"}}} { // each takes 0.43 MB
			s.restart(func(s *settings.Settings) { s.Models.DiskBudget = c.budget })
			eventually(t, "the budget is kept", func() bool { return len(s.entries("artifacts")) == len(c.left) })
			for i, entry := range s.entries("artifacts") {
				wantInOrder(t, entry.Name(), c.left[i])
			}
		}
		must(s.Redeploy(t.Context(), ids[2], ""))
		s.await(ids[2], lease.Deployed)
	}, realEngine(t))
}

func TestALongRateLimitIsWaitedOutAndCostsNoAttempt(t *testing.T) {
	t.Parallel()
	s := start(t, realEngine(t))
	var refused atomic.Int32
	s.hub.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		limited := int(refused.Add(1)) <= 2*s.settings.Pipeline.Attempts
		if limited {
			w.Header().Set("Retry-After", "300")
			w.WriteHeader(http.StatusTooManyRequests)
		}
		return limited
	})
	wantInOrder(t, s.log(s.await(s.submit(tinyRecipe), lease.Deployed).SubmissionID), "Waiting for this to pass", "is limiting Gauntlet's requests")
}
