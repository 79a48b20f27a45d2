package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"gauntlet/internal/app"
	"gauntlet/internal/app/settings"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/lease"
)

func TestAModelBringsItsOwnTemplateAndSampling(t *testing.T) {
	t.Parallel()
	s := start(t, realEngine(t), func(s *settings.Settings) { s.Stress.Count = 1 })
	withTemplate := func(repo, template string) {
		dir := modeltest.Tiny(t)
		modeltest.SetJSON(t, dir, "tokenizer_config.json", "chat_template", template)
		s.hub.AddRepo(repo, dir)
	}
	tuned := modeltest.Tiny(t)
	must(0, os.WriteFile(filepath.Join(tuned, "generation_config.json"), []byte(`{"temperature": 0.6, "top_k": 20, "repetition_penalty": 1.1}`), 0o600))
	s.hub.AddRepo("test/tuned", tuned)
	withTemplate("test/base", `""`)
	withTemplate("test/broken", `"{% if %} {{ broken"`)

	r := s.await(s.submit(`{model_repo: test/tuned, generation_params: {top_k: off, seed: 1, dry_multiplier: 0.8, xtc_probability: 0.5}}`), lease.Deployed)
	wantInOrder(t, asJSON(r), `"temperature":0.6,"top_p":1,"min_p":0,"top_k":0`, `"repetition_penalty":1.1`, `"stopping_words":[]`, `"formatter":null`, `"preset":"native"`)
	if want := (prompt.Abilities{JSON: true}); *r.Abilities != want || r.MaxOutputTokens < 256 || r.MaxInputTokens != 3*r.MaxOutputTokens {
		t.Errorf("got %+v, and limits of %d and %d; want JSON alone, and the context split 3 to 1", *r.Abilities, r.MaxInputTokens, r.MaxOutputTokens)
	}

	base := s.await(s.submit(`{model_repo: test/base, generation_params: {max_input_tokens: 128}}`), lease.Deployed)
	wantInOrder(t, s.log(base.SubmissionID), "has no chat template", "Pygmalion")
	wantInOrder(t, s.await(s.submit(`{model_repo: test/base, formatter: native}`), lease.Failed).StatusReason, "no chat template")
	wantInOrder(t, s.await(s.submit(`{model_repo: test/broken}`), lease.Failed).StatusReason, "cannot read the model's chat template")
}

func TestAnEndpointIsSentOnlyWhatItsRecipeSetsAndIsCheckedCheaply(t *testing.T) {
	t.Parallel()
	s := start(t, func(s *settings.Settings) { s.Stress.Count = 30 })
	for dialect, penalty := range map[engine.Dialect]string{engine.VLLM: "repetition_penalty", engine.LlamaCpp: "repeat_penalty"} {
		var mu sync.Mutex
		var bodies []gjson.Result
		fake := enginetest.New(t, dialect)
		fake.SetReply(func(call enginetest.Call) enginetest.Answer {
			mu.Lock()
			defer mu.Unlock()
			bodies = append(bodies, gjson.ParseBytes(call.Body))
			return enginetest.Answer{}
		})
		s.await(s.submit(fmt.Sprintf(`{endpoint: {url: %q, dialect: %s}, generation_params: {repetition_penalty: 1.2, extra: {topA: 3}}}`, fake.URL, dialect)), lease.Deployed)
		mu.Lock()
		if len(bodies) < 10 || len(bodies) > 13 {
			t.Errorf("%s got %d requests, want a warm-up, 10 and the probes", dialect, len(bodies))
		}
		for _, b := range bodies {
			if b.Get(penalty).Num != 1.2 || b.Get("topA").Num != 3 || b.Get("max_tokens").Num != 64 || b.Get("[temperature,top_p,top_k,min_p,stop,seed]").Raw != "[]" {
				t.Errorf("%s got %.400s", dialect, b.Raw)
			}
		}
		mu.Unlock()
	}
}

func TestASamplerThatTheEngineLacksIsRefused(t *testing.T) {
	t.Parallel()
	s := start(t)
	for field, dialect := range map[string]string{"dry_multiplier": "vllm", "xtc_probability": "vllm", "repetition_penalty": "openai", "min_p": "openai"} {
		_, err := s.Submit(t.Context(), fmt.Appendf(nil, `{endpoint: {url: %q, model: m, dialect: %s}, generation_params: {%s: 0.5}}`, newContestant(t, "Hi.").URL, dialect, field), "")
		wantProblem(t, err, http.StatusUnprocessableEntity, "invalid_recipe")
		wantInOrder(t, err.Error(), "generation_params."+field)
	}
}

func TestAChangeOfSamplingSharesTheEngineWhateverAutoWouldPickNow(t *testing.T) {
	t.Parallel()
	model := modeltest.Llama{Hidden: 256}
	s := start(t, realEngine(t), func(s *settings.Settings) { s.Stress.Count, s.Runtime.Memory = 1, 4e9 })
	s.hub.AddRepo("test/wide", model.Write(t))
	first := s.await(s.submit(`{model_repo: test/wide, generation_params: {max_output_tokens: 4}}`), lease.Deployed)
	s.restart(func(s *settings.Settings) { // with memory so short that auto picks another type
		target, source := must(app.Target(t.Context(), *s)), must(modeltest.Open(t, model.Write(t)))
		claim, _ := target.Place(must(source.Plan(t.Context(), *first.Quantization, target)).Footprint)
		for now, total := *first.Quantization, 3*claim.Memory; now == *first.Quantization; total -= claim.Memory / 10 {
			if total < claim.Memory {
				t.Fatalf("auto always picks %s", now)
			}
			s.Runtime.Memory = settings.Bytes(total)
			now = must(source.Plan(t.Context(), "auto", must(app.Target(t.Context(), *s)))).Quantization
		}
	})
	second := s.await(must(s.Resubmit(t.Context(), first.SubmissionID, []string{"temperature=0.5"})).SubmissionID, lease.Deployed)
	if *second.Deployment != *first.Deployment {
		t.Errorf("it got the engine %s, want %s", *second.Deployment, *first.Deployment)
	}
}
