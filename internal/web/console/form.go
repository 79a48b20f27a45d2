package console

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
)

// An input is one field of the submit form. Its name is what [recipe.Draft.Set] takes.
type input struct{ name, label, example string }

// The form's sections. A blank field takes its default.
var (
	modelInputs = []input{
		{"model_repo", "Repo on the Hub", "ORG/NAME"},
		{"model_name", "Name", "its id"},
		{"revision", "Branch, tag or commit", "main"},
		{"quantization", "Quantization", "auto"},
	}
	samplingInputs = []input{
		{"temperature", "Temperature", ""},
		{"top_p", "Top p", ""},
		{"top_k", "Top k", ""},
		{"min_p", "Min p", ""},
		{"presence_penalty", "Presence penalty", ""},
		{"frequency_penalty", "Frequency penalty", ""},
		{"max_input_tokens", "Input tokens", ""},
		{"max_output_tokens", "Output tokens", ""},
		{"best_of", "Best of", ""},
		{"reward_model", "Reward model", "default"},
	}
	presetInput  = input{"formatter", "Preset", ""}
	formatInputs = []input{
		{"memory_template", "Persona", ""},
		{"prompt_template", "Example conversation", ""},
		{"bot_template", "The character's message", ""},
		{"user_template", "The user's message", ""},
		{"response_template", "Start of the reply", ""},
		{"stopping_words", "Stop words", ""},
		{"truncate_by_message", "Drop old messages whole", ""},
	}
	otherInputs = []input{
		{"endpoint", "Endpoint, in place of a repo", "its name in the server's settings"},
		{"cluster", "Cluster", "the operator's choice"},
		{"base_repo", "An adapter's base", "what the adapter names"},
		{"base_revision", "The base's revision", "main"},
		{"submissions", "A blend's members", "id, id"},
		{"weights", "Their weights", "1, 1"},
		{"reward_formatter", "The reward model's formatter", "a preset's name, or JSON"},
	}
	// The preset comes before the templates, which it would replace.
	allInputs = slices.Concat(modelInputs, samplingInputs, []input{presetInput}, formatInputs, otherInputs)
)

// A sampling is a named set of values for the sampling fields.
type sampling struct {
	name   string
	values form
}

var samplings = []sampling{
	{"Defaults", nil},
	{"Steady", form{"temperature": "0.6", "top_p": "0.9"}},
	{"Playful", form{"temperature": "1.2", "min_p": "0.05", "top_k": "100"}},
	{"As on Chaiverse", form{"best_of": "8", "max_input_tokens": "2048", "max_output_tokens": "64"}},
}

// A form is the text of each input, by name.
type form map[string]string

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
	f, usual := valuesOf(r), valuesOf(defaultsUnder(r.Preset, 1))
	maps.DeleteFunc(f, func(name, text string) bool {
		// The default of best_of depends on the engine.
		return text == "" || text == usual[name] && !slices.Contains([]string{"model_repo", "best_of", presetInput.name}, name)
	})
	return f
}

// defaultsUnder returns the recipe of a form that names a preset, or none, and nothing else.
func defaultsUnder(preset string, bestOf int) recipe.Recipe {
	draft, _ := form{"model_repo": "a/b", presetInput.name: preset}.draft(allInputs)
	r, _, _ := draft.Resolve(recipe.Defaults{BestOf: bestOf}) // an unknown preset has no defaults
	return r
}

func valuesOf(r recipe.Recipe) form {
	f := form{"model_name": r.ModelName, "submissions": strings.Join(r.Submissions, ", ")}
	if r.IsBlend() {
		f["weights"] = asJSON(r.Weights)
		return f
	}
	var fields map[string]json.RawMessage
	for _, section := range []any{r, r.GenerationParams, r.Formatter} {
		_ = json.Unmarshal([]byte(asJSON(section)), &fields) // each adds its own, and nil none
	}
	for _, in := range allInputs {
		if value, ok := fields[in.name]; ok {
			f[in.name] = asTyped(in, value)
		}
	}
	f[presetInput.name] = r.Preset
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

var sample = prompt.Conversation{
	BotName: "Wren", UserName: "You", Memory: "Wren keeps a lighthouse on a stormy island.", Prompt: "A small boat has just come ashore.",
	ChatHistory: []prompt.Message{{Sender: "Wren", Message: "Come in and get dry."}, {Sender: "You", Message: "Thank you. Who lights the lamp?"}},
}

// examplePreset stands in while the formatter is left to be picked from the model.
const examplePreset = "ChatML"

// preview renders the sample as the form's format would. It needs no other field to be right.
func (f form) preview() (_ prompt.Segments, example bool) {
	draft, _ := f.draft(append([]input{presetInput}, formatInputs...))
	_ = draft.Set("model_repo=a/b") // it is a valid assignment
	r, _, err := draft.Resolve(recipe.Defaults{})
	if err != nil {
		return nil, false
	}
	if example = r.Formatter == nil; example {
		r = defaultsUnder(examplePreset, 1)
	}
	whole, _ := prompt.Fit(sample, *r.Formatter, 1, func(prompt.Segments) ([]int, error) { return nil, nil }) // with no tokens, it fits
	return whole.Segments, example
}
