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
		{"goal", "Goal against the champion", "better, or no_worse"},
	}
	samplingInputs = []input{
		{"temperature", "Temperature", ""},
		{"top_p", "Top p", ""},
		{"top_k", "Top k", ""},
		{"min_p", "Min p", ""},
		{"presence_penalty", "Presence penalty", ""},
		{"frequency_penalty", "Frequency penalty", ""},
		{"repetition_penalty", "Repetition penalty", ""},
		{"max_input_tokens", "Input tokens", ""},
		{"max_output_tokens", "Output tokens", ""},
		{"best_of", "Best of", ""},
		{"reward_model", "Reward model", "default"},
	}
	moreSamplingInputs = []input{
		{"dry_multiplier", "DRY multiplier", "off"},
		{"dry_base", "DRY base", "the engine's"},
		{"dry_allowed_length", "DRY allowed length", "the engine's"},
		{"dry_penalty_last_n", "DRY range", "the engine's"},
		{"dry_sequence_breakers", "DRY sequence breakers", "the engine's"},
		{"xtc_probability", "XTC probability", "off"},
		{"xtc_threshold", "XTC threshold", "the engine's"},
		{"seed", "Seed", "random"},
		{"reasoning_effort", "Reasoning effort", "the model's own"},
		{"extra", "The engine's own fields", "JSON"},
		{"defaults", "Defaults", "native, or chaiverse"},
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
	allInputs = slices.Concat(modelInputs, samplingInputs, moreSamplingInputs, []input{presetInput}, formatInputs, otherInputs)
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
	{"As on Chaiverse", form{"temperature": "1", "top_p": "1", "top_k": "40", "best_of": "8", "max_input_tokens": "2048", "max_output_tokens": "64"}},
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
	f, usual := valuesOf(r), valuesOf(defaultsUnder(r))
	maps.DeleteFunc(f, func(name, text string) bool {
		// Chaiverse's default of best_of depends on the engine.
		return text == "" || text == usual[name] && !slices.Contains([]string{"model_repo", "defaults", presetInput.name}, name) && (name != "best_of" || r.Native())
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

var sample = prompt.Conversation{
	BotName: "Wren", UserName: "You", Memory: "Wren keeps a lighthouse on a stormy island.", Prompt: "A small boat has just come ashore.",
	ChatHistory: []prompt.Message{{Sender: "Wren", Message: "Come in and get dry."}, {Sender: "You", Message: "Thank you. Who lights the lamp?"}},
}

// examplePreset stands in while a preset is yet to be picked for the model.
const examplePreset = "ChatML"

// preview renders the sample as the form's format would, with a note if the model will read it otherwise. It needs no other field to be right.
func (f form) preview() (_ prompt.Segments, note string) {
	draft, _ := f.draft(append([]input{presetInput, {name: "defaults"}}, formatInputs...))
	_ = draft.Set("model_repo=a/b") // it is a valid assignment
	r, _, err := draft.Resolve(recipe.Defaults{})
	switch {
	case err != nil:
		return nil, ""
	case r.Native():
		var messages prompt.Segments
		for _, m := range sample.Chat() {
			messages = append(messages, prompt.Segments{{Text: string(m.Role) + ": "}, {Text: string(m.Content), User: true}, {Text: "\n"}}...)
		}
		return messages, "The engine puts these messages into the model's own chat template."
	case r.Formatter == nil:
		preset, _ := prompt.LookupPreset(examplePreset)
		r, note = r.WithPreset(preset), "This is "+examplePreset+", as an example: the real preset is picked for the model."
	}
	whole, _ := prompt.Fit(sample, *r.Formatter, 1, func(prompt.Segments) ([]int, error) { return nil, nil }) // with no tokens, it fits
	return whole.Segments, note
}
