package recipe_test

import (
	"strings"
	"testing"

	"gauntlet/internal/model/recipe"
)

func TestScorersAreNamedWithoutTheirURLs(t *testing.T) {
	for name, want := range map[string]string{
		"likelihood": "likelihood", "org/rm": "org/rm", "org/rm@v2": "org/rm@v2", "https://huggingface.co/org/rm": "org/rm",
		"learned:3": "learned:3", "endpoint:judge": "endpoint:judge", "http://10.0.0.5:8000/v1": "endpoint", "/models/rm@2": "/models/rm@2",
	} {
		if got, err := recipe.ParseScorer(name); err != nil || got.String() != want {
			t.Errorf("%s is shown as %s (%v), want %s", name, got, err, want)
		}
		survivesJSON(t, resolve(t, `{model_repo: a/b, reward_model: "`+name+`"}`))
	}
}

func TestFaultyRewardModelsAndBlendsAreExplained(t *testing.T) {
	for text, want := range map[string]string{
		`{model_repo: a/b, reward_model: likelyhood}`:          "did you mean likelihood?",
		`{model_repo: a/b, reward_model: "learned:last"}`:      "as in learned:1",
		`{model_repo: a/b, reward_model: "http://me:pw@host"}`: "must not hold credentials",
		`{model_repo: a/b, reward_model: "a/b@../c"}`:          "must be a branch",
		`{submissions: [a_v1]}`:                                "2 to 16 different",
		`{submissions: [a_v1, a_v1, b_v1]}`:                    "2 to 16 different",
		`{submissions: [a_v1, b_v1], weights: [1]}`:            "one for each",
		`{submissions: [a_v1, b_v1], weights: [1, 0]}`:         "above 0",
		`{submissions: [a_v1, b_v1], model_repo: a/b}`:         "model_repo: is not for a blend",
		`{model_repo: a/b, weights: [1, 2]}`:                   "must be blend",
		`{function: "import os"}`:                              "submit it as an endpoint",
	} {
		draft, err := recipe.Read([]byte(text))
		if err == nil {
			_, _, err = draft.Resolve(recipe.Defaults{})
		}
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "pw@") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	survivesJSON(t, resolve(t, `{submission_type: blend, submissions: [a_v1, b_v1], weights: [3, 0.5], model_name: mix}`))
}
