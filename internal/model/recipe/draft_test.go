package recipe_test

import (
	"strings"
	"testing"

	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
)

func TestAssignmentsBuildTheSameDraftAsAFile(t *testing.T) {
	d := recipe.NewDraft()
	for _, assignment := range []string{
		"model_repo=org/model", "revision=0123456", "Temperature=0.7", "generation_params.best_of=2", "top_k=5", "top_k=",
		`stopping_words=['\n', "a=b"]`, "formatter=chatml", `bot_template={bot_name}: {message}\n`, "prompt_template=",
		"truncate_by_message=true", "endpoint=http://gpu/v1", "endpoint.dialect=llama.cpp", "reward_formatter={preset: xlreward}",
	} {
		if err := d.Set(assignment); err != nil {
			t.Fatal(err)
		}
	}
	same(t, string(d.JSON()), string(draft(t, `
model_repo: org/model
revision: 0123456
generation_params: {best_of: 2, temperature: 0.7, stopping_words: ["\n", a=b]}
formatter: {preset: chatml, bot_template: "{bot_name}: {message}\n", prompt_template: "", truncate_by_message: True}
endpoint: {url: "http://gpu/v1", dialect: llama.cpp}
reward_formatter: {preset: xlreward}
`).JSON()))
}

func TestFormatterFieldIsSetOnTopOfAPreset(t *testing.T) {
	want := preset(t, "llama3").Formatter
	want.ResponseTemplate = "Reply:"
	same(t, *resolve(t, "model_repo: a/b\nformatter: llama3", "response_template=Reply:").Formatter, want)
}

func TestSettingAPresetReplacesTheWholeFormatter(t *testing.T) {
	const checked = `{"model_repo": "a/b", "preset": "ChatML", "formatter": {"response_template": "Reply:"}}`
	for _, assignment := range []string{"formatter=gemma", "preset=gemma"} {
		same(t, *resolve(t, checked, assignment).Formatter, preset(t, "gemma").Formatter)
	}
	same(t, resolve(t, checked, "formatter=auto").Formatter, nil)
}

func TestBadAssignmentsSayWhatToWrite(t *testing.T) {
	for assignment, want := range map[string]string{
		"hf_secret":               "KEY=VALUE",
		"model_name=\xff":         "UTF-8",
		"temprature=1":            "generation_params.temperature?",
		"model=a/b":               "model_repo?",
		"formatter.top_k=1":       "belongs in generation_params",
		"generation_param.top_k=": "generation_params",
		"stopping_words=a,b":      "as a list",
		`stopping_words=["a"`:     "not valid JSON",
	} {
		err := recipe.NewDraft().Set(assignment)
		if !fault.Is(err, "invalid_recipe") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gave %v, want %q", assignment, err, want)
		}
	}
}

func TestTokenIsNeverPartOfARecipe(t *testing.T) {
	for _, text := range []string{
		"model_repo: a/b\nhf_token: hf_secret",
		`{"model_repo": "a/b", "hf_token": null, "HF_AUTH_TOKEN": " hf_secret\n"}`,
		"model_repo: a/b\ngeneration_params: {hf_token: hf_secret}",
	} {
		d := draft(t, text)
		if strings.Contains(string(d.JSON()), "secret") {
			t.Errorf("%s holds the token", d.JSON())
		}
		same(t, resolve(t, text), resolve(t, "model_repo: a/b"))
		same(t, d.TakeToken(), "hf_secret")
		same(t, d.TakeToken(), "")
	}
}
