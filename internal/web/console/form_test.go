package console

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"gauntlet/internal/model/recipe"
)

func TestAFormFilledFromARecipeGivesThatRecipe(t *testing.T) {
	resolve := func(draft *recipe.Draft) recipe.Recipe {
		r, _, err := draft.Resolve(recipe.Defaults{BestOf: 8})
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	for _, text := range []string{
		`{model_repo: a/b}`,
		`{model_repo: org/model, revision: v2, model_name: " x=y", quantization: fp8, generation_params: {best_of: 1, stopping_words: []}}`,
		`{model_repo: a/c, formatter: ChatML, generation_params: {temperature: 0, stopping_words: ["a,b", "\n", "<x>"]}}`,
		`{model_repo: a/c, formatter: {preset: Llama3, prompt_template: "", response_template: " \\n\t{bot_name}: ", truncate_by_message: false}}`,
		`{model_repo: a/c, formatter: {bot_template: "{message}\n"}, reward_model: a/reward, reward_formatter: {preset: ChatML, prompt_template: ""}}`,
		`{model_repo: a/adapter, base_repo: a/base, base_revision: v1, cluster: amd}`,
		`{endpoint: lab}`,
		`{endpoint: lab, reward_model: a/reward, generation_params: {best_of: 1}}`,
		`{model_repo: a/b, defaults: chaiverse}`,
		`{model_repo: a/b, defaults: chaiverse, formatter: native}`,
		`{model_repo: a/b, generation_params: {top_k: off, seed: 3, dry_multiplier: 1, dry_sequence_breakers: [",", "\n"], extra: {topK: [1, null]}}}`,
		`{endpoint: {url: "http://127.0.0.1:1/v1", model: m, dialect: openai}}`,
		`{submissions: [a_v1, b_v1], weights: [1, 2.5], model_name: mix}`,
	} {
		draft, err := recipe.Read([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		want := resolve(draft)
		again, problems := formOf(want).draft(allInputs)
		if diff := cmp.Diff(want, resolve(again)); diff != "" || problems != nil {
			t.Errorf("%s: %v\n%s", text, problems, diff)
		}
	}
}

func TestAFormLeavesBlankWhatItsPresetBrings(t *testing.T) {
	r := defaultsUnder(recipe.Recipe{Preset: "ChatML"})
	r.GenerationParams.BestOf = 2
	r.GenerationParams.TopK = new(7)
	if diff := cmp.Diff(form{"model_repo": "a/b", "formatter": "ChatML", "best_of": "2", "top_k": "7"}, formOf(r)); diff != "" {
		t.Error(diff)
	}
}
