package submission

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
)

// A Contrast is one setting of two submissions. A value is "" where a submission has no such setting.
type Contrast struct {
	Name, A, B string
	Differs    bool // A and B may still read alike, if what differs is hidden from the viewer
}

// Contrasts pairs every setting of two resolved recipes, and of a blend's members, as the viewer may see them.
func Contrasts(a, b Submission, viewer account.Caller) []Contrast {
	ofA, ofB := a.settings(), b.settings()
	var all []Contrast
	for _, s := range slices.Concat(ofA, ofB) {
		if !slices.ContainsFunc(all, func(c Contrast) bool { return c.Name == s.name }) {
			x, y := ofA.named(s.name), ofB.named(s.name)
			all = append(all, Contrast{Name: s.name, A: x.shownTo(viewer), B: y.shownTo(viewer), Differs: x.value != y.value})
		}
	}
	return all
}

// A setting is a leaf of a recipe. Its name is its key, after the member that has it, if any.
type setting struct{ name, key, value string }

type settings []setting

func (all settings) named(name string) setting {
	if i := slices.IndexFunc(all, func(s setting) bool { return s.name == name }); i >= 0 {
		return all[i]
	}
	return setting{}
}

func (s Submission) settings() settings {
	own := s.Instance
	if w := s.Weights; w != nil {
		own.Recipe.Revision, own.Recipe.Quantization = cmp.Or(w.Commit, own.Recipe.Revision), cmp.Or(w.Quantization, own.Recipe.Quantization)
	}
	all := settingsOf(own, "")
	for i, member := range s.Members {
		all = append(all, settingsOf(member, "submissions["+strconv.Itoa(i)+"].")...)
	}
	return all
}

// settingsOf walks the recipe's JSON, so that no field can be left out.
func settingsOf(m lease.Instance, prefix string) (all settings) {
	resolved := struct {
		recipe.Recipe
		Reward *recipe.Scorer `json:"reward"`
	}{m.Recipe, &m.Reward.Scorer}
	if m.Recipe.GenerationParams.BestOf > 1 && !m.Reward.NeedsScorer() {
		resolved.Reward = &recipe.Scorer{Repo: recipe.Likelihood}
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(resolved) // it holds only strings and checked numbers

	var walk func(key string, value gjson.Result)
	walk = func(key string, value gjson.Result) {
		switch {
		case value.IsObject():
			if key == "generation_params" || key == "formatter" { // their fields are known by their own names
				key = ""
			}
			for name, inner := range value.ForEach {
				walk(strings.TrimPrefix(key+"."+name.Str, "."), inner)
			}
		case value.Type == gjson.String && !strings.HasSuffix(key, "_template"):
			all = append(all, setting{prefix + key, key, value.Str})
		case value.Type != gjson.Null:
			all = append(all, setting{prefix + key, key, value.Raw})
		}
	}
	walk("", gjson.Parse(text.String()))
	return all
}

// shownTo hides addresses and folders from all but operators.
func (s setting) shownTo(viewer account.Caller) string {
	_, ofEndpoint, _ := strings.Cut(s.key, "endpoint.")
	switch {
	case s.value == "" || viewer.Operator():
		return s.value
	case ofEndpoint != "" && ofEndpoint != "name":
		return "(hidden)"
	case s.key == "reward_model":
		if named, err := recipe.ParseScorer(s.value); err == nil {
			return withoutFolder(named.String())
		}
	}
	return withoutFolder(s.value)
}
