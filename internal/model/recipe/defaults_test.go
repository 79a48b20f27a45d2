package recipe_test

import (
	"encoding/json"
	"testing"

	"gauntlet/internal/model/recipe"
)

func params(t *testing.T, p recipe.GenerationParams) string {
	t.Helper()
	data, err := json.Marshal(p)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestWithoutAPresetNothingIsSetThatTheRecipeLeavesOpen(t *testing.T) {
	for _, text := range []string{"model_repo: a/b", "{model_repo: a/b, formatter: auto}", "{model_repo: a/b, formatter: Native}", "endpoint: lab"} {
		r := resolve(t, text)
		same(t, r.Native(), true)
		same(t, len(r.GenerationParams.StoppingWords), 0)
		survivesJSON(t, r)
		r.GenerationParams.StoppingWords = nil
		same(t, r.GenerationParams, recipe.GenerationParams{BestOf: 1})
	}
}

// Fingerprints are made from these bytes.
func TestPresetsAndPagesHaveChaiversesDefaults(t *testing.T) {
	const want = `{"temperature":1,"top_p":1,"min_p":0,"top_k":40,"presence_penalty":0,"frequency_penalty":0,` +
		`"stopping_words":["\n"],"max_input_tokens":1024,"best_of":8,"max_output_tokens":64}`
	for _, text := range []string{
		"{model_repo: a/b, formatter: Pygmalion}", "{model_repo: a/b, defaults: chaiverse, generation_params: {repetition_penalty: 1}}",
		"submission_id: a-b_v1\nmodel_repo: a/b", "{endpoint: lab, formatter: {bot_template: '{message}'}}",
	} {
		r := resolve(t, text)
		same(t, r.Native(), false)
		same(t, params(t, r.WithPreset(preset(t, "Pygmalion")).GenerationParams), want)
	}
}

func TestTheRecipeOutranksWhatIsPublishedAndBadValuesArePassedOver(t *testing.T) {
	published := recipe.Sampling{Temperature: new(0.6), TopP: new(0.0), TopK: new(20), RepetitionPenalty: new(1.1)}
	same(t, recipe.Sampling{TopK: new(0)}.WithPublished(published, 2), recipe.Sampling{
		Temperature: new(0.6), TopP: new(1.0), MinP: new(0.0), TopK: new(0), PresencePenalty: new(0.0), FrequencyPenalty: new(0.0), RepetitionPenalty: new(1.1),
	})
}

func TestOpenLimitsFillTheEngine(t *testing.T) {
	for _, c := range []struct{ in, bestOf, out, length, cache, advised, wantIn, wantOut int }{
		{0, 1, 0, 8192, 8192, 0, 6144, 2048},
		{0, 1, 0, 2048, 8192, 20, 1536, 512},
		{0, 1, 0, 8192, 8192, 1 << 20, 4096, 4096},
		{0, 8, 0, 8192, 8192, 0, 4096, 512},
		{8000, 1, 0, 8192, 8192, 0, 8000, 192},
		{0, 2, 100, 8192, 8192, 0, 7992, 100},
	} {
		got := recipe.GenerationParams{MaxInputTokens: c.in, BestOf: c.bestOf, MaxOutputTokens: c.out}.WithContext(c.length, c.cache, c.advised)
		same(t, [2]int{got.MaxInputTokens, got.MaxOutputTokens}, [2]int{c.wantIn, c.wantOut})
	}
}

func TestExtraKeepsItsSpellingAndCannotReplaceTheRequest(t *testing.T) {
	r := resolve(t, `{endpoint: lab, generation_params: {extra: {topK: 5, thinking: {Name: x, budget: null}}}}`)
	same(t, r.GenerationParams.Extra, map[string]json.RawMessage{"topK": []byte("5"), "thinking": []byte(`{"Name":"x","budget":null}`)})
	survivesJSON(t, r)
	for _, assignment := range []string{"extra={Model: dearer}", "extra={max_tokens: 9}", "extra={temperature: 1}", "extra=1", "dry_base=2", "xtc_threshold=0.1"} {
		if _, _, err := draft(t, "endpoint: lab", assignment).Resolve(onGPU); err == nil {
			t.Errorf("%s was accepted", assignment)
		}
	}
}

func TestASillyTavernPresetBringsTheSamplersThatAreOn(t *testing.T) {
	const start = `{"temp": 0.8, "temperature_last": false, "top_p": 1, "top_k": 0, "top_a": 0, "tfs": 1, "typical_p": 0.9, "min_p": 0.05, "rep_pen": 1.05,
		"rep_pen_range": "512", "dry_multiplier": 0.8, "dry_base": 1.75, "dry_allowed_length": 2, "dry_sequence_breakers": "[\"\\n\", \":\"]", "dry_penalty_last_n": 0,
		"xtc_probability": 0, "xtc_threshold": 0.1, "mirostat_mode": 0, "mirostat_tau": 5, "dynatemp": false, "max_temp": 2, "seed": -1, "do_sample": true,
		"banned_tokens": "", "json_schema": {}, "sampler_order": [6, 0, 1], "genamt": 350, "max_length": 8192`
	same(t, resolve(t, start+"}", "model_repo=a/b"), resolve(t, `{model_repo: a/b, generation_params: {temperature: 0.8, top_p: 1, top_k: off, min_p: 0.05,
  repetition_penalty: 1.05, dry_multiplier: 0.8, dry_base: 1.75, dry_allowed_length: 2, dry_sequence_breakers: ["\n", ":"], max_output_tokens: 350, extra: {typical_p: 0.9, repeat_last_n: 512}}}`))
	for _, more := range []string{`"smoothing_factor": 0.3`, `"a_new_sampler": 2`, `"grammar_string": "root ::= x"`} {
		if _, err := recipe.Read([]byte(start + ", " + more + "}")); err == nil {
			t.Errorf("%s was ignored", more)
		}
	}
}

func TestANamedRewardModelGetsSamplesToPickFrom(t *testing.T) {
	for text, want := range map[string]int{"reward_model: org/rm": 8, "reward_model: default": 1, "reward_model: org/rm\ngeneration_params: {best_of: 2}": 2} {
		r, _, err := draft(t, "model_repo: org/model\n"+text).Resolve(onGPU)
		if err != nil || r.GenerationParams.BestOf != want {
			t.Errorf("%s: got best_of %d and %v, want %d", text, r.GenerationParams.BestOf, err, want)
		}
	}
}

func TestASamplersNumberInExtraMayBeQuoted(t *testing.T) {
	extra := resolve(t, `{endpoint: lab, generation_params: {extra: {typical_p: "0.9", user: "12"}}}`).GenerationParams.Extra
	if string(extra["typical_p"]) != "0.9" || string(extra["user"]) != `"12"` {
		t.Errorf("got %s", extra)
	}
}
