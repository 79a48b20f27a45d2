package console

import "slices"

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
	}
	limitInputs = []input{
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
	allInputs = slices.Concat(modelInputs, samplingInputs, limitInputs, moreSamplingInputs, []input{presetInput}, formatInputs, otherInputs)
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
