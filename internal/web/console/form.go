package console

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
)

// A form is the text of each input, by name.
type form map[string]string

// withSampling returns f with a preset's samplers in place of its own. Of the other fields, a preset fills only blank ones.
func (f form) withSampling(values form) form {
	changed := form{}
	maps.Copy(changed, values)
	for name, text := range f {
		if !slices.ContainsFunc(samplingInputs, func(in input) bool { return in.name == name }) {
			changed[name] = text
		}
	}
	return changed
}

func (f form) model() string { return f["model_repo"] + f["endpoint"] + f["submissions"] }

// withModel returns f with a stand-in, if it names no model.
func (f form) withModel() form {
	if f = maps.Clone(f); f.model() == "" {
		f["model_repo"] = "a/b"
	}
	return f
}

// emptyTemplate is typed for a template that is meant to be empty, since a blank one is the preset's.
const emptyTemplate = `""`

func readForm(values url.Values) form {
	f := form{}
	for _, in := range allInputs {
		if text := values.Get(in.name); strings.TrimSpace(text) != "" {
			f[in.name] = text
		}
	}
	return f
}

// formOf returns a form that gives the same recipe, with as much left blank as can be.
func formOf(r recipe.Recipe) form {
	f, usual := valuesOf(r), valuesOf(defaultsUnder(r))
	maps.DeleteFunc(f, func(name, text string) bool {
		if name == "best_of" && (!r.Native() || r.RewardModel != recipe.DefaultReward) { // its default then depends on the engine
			return text == ""
		}
		return text == "" || text == usual[name] && !slices.Contains([]string{"model_repo", "defaults", presetInput.name}, name)
	})
	return f
}

// defaultsUnder returns the recipe of a form that has r's preset and defaults, and nothing else.
func defaultsUnder(r recipe.Recipe) recipe.Recipe {
	f := form{"model_repo": "a/b", "defaults": r.Defaults, presetInput.name: r.Preset}
	if r.Formatter != nil {
		f["defaults"] = recipe.Chaiverse
	}
	draft, _ := f.draft(allInputs)
	usual, _, _ := draft.Resolve(recipe.Defaults{}) // r has resolved
	return usual
}

func valuesOf(r recipe.Recipe) form {
	f := form{"model_name": r.ModelName, "goal": r.Goal, "submissions": strings.Join(r.Submissions, ", ")}
	if r.IsBlend() {
		f["weights"] = asJSON(r.Weights)
		return f
	}
	var fields map[string]json.RawMessage
	for _, section := range []any{r, r.GenerationParams, r.Formatter} {
		_ = json.Unmarshal([]byte(asJSON(section)), &fields) // each adds its own, and nil none
	}
	for _, in := range allInputs {
		if value, ok := fields[in.name]; ok && (string(value) != "0" || !strings.HasSuffix(in.name, "_tokens")) {
			f[in.name] = asTyped(in, value)
		}
	}
	if e := r.Endpoint; e != nil && e.URL == "" {
		f["endpoint"] = e.Name
	}
	if r.Preset != recipe.Auto {
		f[presetInput.name] = r.Preset
	}
	return f
}

var escapes = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\t", `\t`)

func asTyped(in input, value json.RawMessage) string {
	var text string
	switch {
	case json.Unmarshal(value, &text) != nil:
		return string(value)
	case in.isTemplate():
		return cmp.Or(escapes.Replace(text), emptyTemplate)
	}
	return text
}

func (in input) isTemplate() bool { return strings.HasSuffix(in.name, "_template") }

// draft assigns the given inputs, and returns the problems of those that cannot be.
func (f form) draft(inputs []input) (draft *recipe.Draft, problems []fault.Problem) {
	draft = recipe.NewDraft()
	for _, in := range inputs {
		text := f[in.name]
		if text == "" {
			continue
		} else if text == emptyTemplate && in.isTemplate() {
			text = ""
		}
		if err := draft.Set(in.name + "=" + text); err != nil {
			problems = append(problems, fault.Problem{Field: in.name, Message: fault.From(err).Hint})
		}
	}
	return draft, problems
}

// inputFor returns the name of the input that a problem's field stands for, or "".
func inputFor(field string) string {
	field, _, _ = strings.Cut(field, "[")
	section, key, _ := strings.Cut(field, ".")
	if key != "" && (section == "generation_params" || section == "formatter") {
		section = key
	}
	if slices.ContainsFunc(allInputs, func(in input) bool { return in.name == section }) {
		return section
	}
	return ""
}
