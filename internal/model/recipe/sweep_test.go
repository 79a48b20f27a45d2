package recipe_test

import (
	"strings"
	"testing"

	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
)

// recipesIn resolves a file's recipe, or each one of its sweep.
func recipesIn(t *testing.T, text string, assignments ...string) (all []recipe.Recipe) {
	t.Helper()
	d := draft(t, text)
	if !d.IsSweep() {
		return []recipe.Recipe{resolve(t, text, assignments...)}
	}
	combinations, err := d.Expand(assignments)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range combinations {
		all = append(all, resolve(t, string(c.Draft.JSON())))
	}
	return all
}

func namesOf(recipes []recipe.Recipe) (names []string) {
	for _, r := range recipes {
		names = append(names, r.ModelName)
	}
	return names
}

func TestASweepMakesWhatAssignmentsWouldOfEachCombination(t *testing.T) {
	const base = "model_repo: org/model\ngeneration_params: {top_k: 5, top_p: 0.5}\npreset: Gemma\n"
	got := recipesIn(t, base+`Sweep:
  response_template: ["{bot_name} says:"]
  formatter: [ChatML, {preset: Llama3, truncate_by_message: false}]
  generation_params:
    top_k: [~, 7]
  stopping_words: [["\n", "You:"]]
`)
	var want []recipe.Recipe
	for _, formatter := range [][2]string{{"ChatML", "ChatML"}, {"#2", "{preset: Llama3, truncate_by_message: false}"}} {
		for _, topK := range [][2]string{{"null", ""}, {"7", "7"}} {
			want = append(want, resolve(t, base, "formatter="+formatter[1], "top_k="+topK[1], "response_template={bot_name} says:", `stopping_words=["\n", "You:"]`,
				"model_name=model:response_template=#1,formatter="+formatter[0]+",top_k="+topK[0]+",stopping_words=#1"))
		}
	}
	same(t, got, want)
}

func TestAnAssignmentWinsOverASweep(t *testing.T) {
	const text = `{model_repo: a/b, sweep: {temperature: [0.5, 1], formatter: [ChatML, Gemma], prompt_template: ["{prompt}", "{prompt}!"]}}`
	same(t, namesOf(recipesIn(t, text, "formatter=Llama3", "model_name=x")), []string{"x:temperature=0.5", "x:temperature=1"})
	same(t, namesOf(recipesIn(t, text, "preset=Llama3", "temperature=2")), []string{"b"})
	for _, r := range recipesIn(t, text, "response_template=Go:") {
		same(t, r.Formatter.ResponseTemplate, "Go:")
	}
}

func TestASweepsNamesFitAndHoldNoAddress(t *testing.T) {
	long := strings.Repeat("é", 100)
	same(t, namesOf(recipesIn(t, `{model_repo: a/b, sweep: {top_k: [1, 2]}}`, "model_name="+long)), []string{long[:196] + ":1", long[:196] + ":2"})
	same(t, namesOf(recipesIn(t, `{sweep: {endpoint.url: ["http://a/v1", "http://b/v1"]}}`)), []string{"sweep:endpoint.url=#1", "sweep:endpoint.url=#2"})
}

func TestASweepIsNoRecipeUntilItIsExpanded(t *testing.T) {
	_, _, err := draft(t, `{model_repo: a/b, sweep: {top_k: [1, 2]}}`).Resolve(onGPU)
	if err == nil || !strings.Contains(err.Error(), "sweep: belongs at the top of a file for `gauntlet submit`") {
		t.Errorf("got %v, want a refusal that names the command", err)
	}
}

func TestAFaultySweepIsRefusedWithEachProblemOnce(t *testing.T) {
	const eight = "[1, 2, 3, 4, 5, 6, 7, 8]"
	if n := len(recipesIn(t, "{model_repo: a/b, sweep: {top_k: "+eight+", best_of: "+eight+"}}")); n != 64 {
		t.Errorf("got %d combinations, want the most allowed", n)
	}
	for sweep, want := range map[string]string{
		"":                                     "sweep: must have fields",
		"[1]":                                  "sweep: must have fields",
		"{top_k: [1]}\nsweep: {top_k: [2]}":    "sweep: is given more than once",
		"{temprature: [1]}":                    "sweep.temprature: is not a field; did you mean generation_params.temperature?",
		"{top_k: 1}":                           "sweep.top_k: must be a list",
		"{top_k: []}":                          "sweep.top_k: must be a list",
		"{top_p: [1, 0.5, 1.0]}":               "the same value in places 1 and 3",
		"{preset: [Gemma], formatter: [auto]}": "sweep.formatter: is given more than once",
		"{stopping_words: [a, b]}":             "must be a list of lists",
		"{hf_token: [hf_secret]}":              "sweep.hf_token: cannot be swept",
		"{top_k: [1, 2], top_p: [1, 7]}":       "not 7 (as with top_k=1,top_p=7)",
		"{top_k: " + eight + ", best_of: " + eight + ", min_p: [0, 1]}": "more than 64 combinations",
	} {
		_, err := draft(t, "model_repo: a/b\nsweep: "+sweep).Expand(nil)
		if err == nil || len(fault.From(err).Problems) != 1 || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hf_secret") {
			t.Errorf("%s: got %v, want only %q", sweep, err, want)
		}
	}
}
