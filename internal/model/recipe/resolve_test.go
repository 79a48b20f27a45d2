package recipe_test

import (
	"strings"
	"testing"

	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
)

func problems(t *testing.T, d *recipe.Draft) []fault.Problem {
	t.Helper()
	_, _, err := d.Resolve(onGPU)
	if !fault.Is(err, "invalid_recipe") || fault.From(err).Kind != fault.Invalid {
		t.Fatalf("%s gave %v, want invalid_recipe", d.JSON(), err)
	}
	return fault.From(err).Problems
}

func TestEveryProblemIsReportedAtOnceHereAndOnTheServer(t *testing.T) {
	d := draft(t, `
model_rep: org/model
model_name: Champion
quantization: q4km_
quantization: fp8
reward_model: best
temperature: 0.7
colour: red
generation_params:
  top_p: 0
  top_k: 1.5
  min_p: .nan
  best_off: 2
  max_tokens: 64
  max_input_tokens: lots
  revision: main
  stopping_words:
    - ####
    - [x]
formatter:
  preset: chatlm
  prompt_template: {prompt}
  bot_template: "{mesage}"
  truncate_by_message: maybe
`)
	want := map[string]string{
		"model_rep":                           "did you mean model_repo?",
		"model_repo":                          "is required",
		"model_name":                          "reserved",
		"quantization":                        "more than once",
		"reward_model":                        "one of default, likelihood",
		"temperature":                         "belongs in generation_params",
		"colour":                              "the fields here are model_repo,",
		"generation_params.top_p":             "above 0 and at most 1, not 0",
		"generation_params.top_k":             "whole number",
		"generation_params.min_p":             "from 0 to 1",
		"generation_params.best_off":          "did you mean best_of?",
		"generation_params.max_tokens":        "generation_params.max_output_tokens?",
		"generation_params.max_input_tokens":  `from 64 to 2097152, not "lots"`,
		"generation_params.revision":          "belongs at the top",
		"generation_params.stopping_words[0]": "double quotes",
		"generation_params.stopping_words[1]": "not a list",
		"formatter":                           "did you mean ChatML?",
		"formatter.prompt_template":           "double quotes",
		"formatter.bot_template":              "mesage",
		"formatter.truncate_by_message":       "true or false",
	}
	says(t, problems(t, d), want)
	want["generation_params.min_p"] = "nan"
	says(t, problems(t, draft(t, string(d.JSON()))), want)
}

func TestLimitsAreInclusive(t *testing.T) {
	for key, c := range map[string]struct{ allowed, refused string }{
		"temperature":       {"0 10", "-0.1 10.1 NaN Inf true"},
		"top_p":             {"1e-9 1", "0 1.01"},
		"min_p":             {"0 1", "-0.1 1.1 0,5"},
		"top_k":             {"0 -1 off 1 40.0 1000000", "-2 1e99"},
		"presence_penalty":  {"-2 2", "-2.1 2.1"},
		"frequency_penalty": {"-2 2", "-2.1 2.1"},
		"max_input_tokens":  {"64 2097152", "63 2097153"},
		"max_output_tokens": {"1 2097152", "-1 2097153"},
		"best_of":           {"1 128", "0 129"},
	} {
		for value := range strings.FieldsSeq(c.allowed) {
			resolve(t, "model_repo: org/model", key+"="+value)
		}
		for value := range strings.FieldsSeq(c.refused) {
			says(t, problems(t, draft(t, "model_repo: org/model", key+"="+value)), map[string]string{"generation_params." + key: "must be"})
		}
	}
}

func TestFaultyFieldIsNamedAndNoSecretIsRepeated(t *testing.T) {
	for _, c := range [][3]string{
		{`{"model_repo": "org/../etc"}`, "model_repo", "ORG/NAME"},
		{`{"model_repo": "https://me:secret@example.com/m"}`, "model_repo", "ORG/NAME"},
		{`{"model_repo": "./model"}`, "model_repo", "absolute path"},
		{`{"model_repo": "/"}`, "model_repo", "ORG/NAME"},
		{`{"model_repo": 7}`, "model_repo", "ORG/NAME"},
		{`{"model_repo": "a/b\u0000"}`, "model_repo", "NUL"},
		{`{"model_repo": "a/b", "MODEL-REPO": "a/c"}`, "model_repo", "more than once"},
		{`{"model_repo": "a/b", "revision": "../main"}`, "revision", "branch, tag or commit"},
		{`{"model_repo": "a/b", "model_name": "two\nlines"}`, "model_name", "one line"},
		{`{"model_repo": "a/b", "model_name": "` + strings.Repeat("n", 101) + `"}`, "model_name", "at most 100"},
		{`{"model_repo": "a/b", "quantization": "w4a61"}`, "quantization", "did you mean w4a16?"},
		{`{"model_repo": "a/b", "generation_params": "fast"}`, "generation_params", "an object"},
		{`{"model_repo": "a/b", "generation_params": {"stopping_words": [` + strings.Repeat(`"x",`, 64) + `"x"]}}`, "generation_params.stopping_words", "at most 64"},
		{`{"model_repo": "a/b", "formatter": "gemma", "preset": "chatml"}`, "preset", "keep one"},
		{`{"model_repo": "a/b", "hf_tokne": "secret"}`, "hf_tokne", "did you mean hf_token?"},
		{`{"endpoint": "http://me:secret@gpu/v1"}`, "endpoint.url", "credentials"},
		{`{"endpoint": "http://gpu/v1?key=secret"}`, "endpoint.url", "credentials"},
		{`{"endpoint": "gpu:8000"}`, "endpoint.url", "http or https"},
		{`{"endpoint": {"model": "m"}}`, "endpoint.url", "is required"},
		{`{"endpoint": {"name": "lab", "model": "m"}}`, "endpoint.name", "name alone"},
		{`{"endpoint": {"url": "http://gpu", "dialect": "ollama"}}`, "endpoint.dialect", "vllm, llama.cpp"},
	} {
		got := problems(t, draft(t, c[0]))
		says(t, got, map[string]string{c[1]: c[2]})
		if strings.Contains(got[0].Message, "secret") {
			t.Errorf("%q repeats a secret", got[0])
		}
	}
}

func TestWhatWillNotDoAsMeantGetsAWarning(t *testing.T) {
	for text, want := range map[string]map[string]string{
		"model_repo: a/b\nformatter: XLReward": nil,
		"model_repo: a/b\nplatform: vllm\ncluster_name: c\nvalidate_params: false\nreward_repo: a/r": {
			"platform": "no effect", "cluster_name": "no effect", "validate_params": "no effect",
			"reward_repo": "no effect",
		},
		"endpoint: lab\nrevision: v2\nquantization: fp8":                                  {"revision": "no effect", "quantization": "no effect"},
		"model_repo: a/b\nreward_model: likelihood\nreward_formatter: chatml":             {"reward_formatter": "no effect"},
		"model_repo: a/b\ngeneration_params: {temperature: 0, best_of: 2}":                {"generation_params.best_of": "identical"},
		"model_repo: a/b\ngeneration_params:\n  stopping_words: ['\\n']":                  {"generation_params.stopping_words[0]": "not a newline"},
		"model_repo: a/b\nformatter: {preset: chatml, response_template: '{bot_name}: '}": {"formatter.response_template": "space"},
		"model_repo: a/b\nformatter: {truncate_by_message: true}":                         {"formatter": "not the model's own"},
	} {
		_, warnings, err := draft(t, text).Resolve(onGPU)
		if err != nil {
			t.Fatal(err)
		}
		says(t, warnings, want)
	}
}

func TestTemplatesLeftOutWithNoPresetGetAWarning(t *testing.T) {
	const four = `{memory_template: "{memory}", prompt_template: "{prompt}", bot_template: "{message}", user_template: "{message}"}`
	for _, key := range []string{"formatter", "reward_formatter"} {
		warned := map[string]string{key: "set " + key + ".preset"}
		for _, c := range []struct {
			assignments []string
			want        map[string]string
		}{
			{[]string{key + ".response_template=Reply:"}, warned},
			{[]string{key + "=" + four}, warned},
			{[]string{key + "=" + four, key + ".response_template=Reply:"}, nil},
			{[]string{key + ".response_template=Reply:", key + ".preset=ChatML"}, nil},
		} {
			_, warnings, err := draft(t, "model_repo: a/b", c.assignments...).Resolve(onGPU)
			if err != nil {
				t.Fatal(err)
			}
			says(t, warnings, c.want)
		}
	}
}

func TestAutoRewardFormatterIsTheSameAsNone(t *testing.T) {
	same(t, resolve(t, "model_repo: a/b\nreward_formatter: auto"), resolve(t, "model_repo: a/b"))
}

func TestEndpointDialectDefaultsOnlyBesideAURL(t *testing.T) {
	same(t, *resolve(t, "endpoint: http://gpu:8000/v1/").Endpoint, recipe.Endpoint{URL: "http://gpu:8000/v1", Dialect: "vllm"})
	same(t, *resolve(t, "endpoint: lab").Endpoint, recipe.Endpoint{Name: "lab"})
}
