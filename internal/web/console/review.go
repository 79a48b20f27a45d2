package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"

	"gauntlet/internal/evaluation/lifecycle"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
)

// submitView is the submit form, and what the server makes of it.
type submitView struct {
	Form     form
	Defaults form   // what each blank input stands for
	Once     string // makes a second press of Submit harmless
	From     submission.ID

	Problems map[string][]string // by input; "" has those that belong to none
	Warnings []fault.Problem
	Refusal  *fault.Error

	PasteRefusal *fault.Error // the paste itself is not sent back, since it may hold a token
	PastedToken  bool         // the paste has a token, and is still on the page

	Prompt prompt.Segments
	Note   string // how Prompt differs from what the model will read, or why there is none
}

// review checks a form as a submission would be checked, which asks no hub.
func (c *Console) review(ctx context.Context, caller account.Caller, f form) (submitView, *recipe.Draft) {
	v := submitView{Form: f, Once: rand.Text(), Problems: map[string][]string{}}
	draft, problems := f.draft(allInputs)
	_, warnings, err := c.Lifecycle.Accept(ctx, caller, draft)
	v.Warnings = warnings
	v.place(append(problems, lifecycle.Problems(err)...))

	// The rest of the form still says what its blanks stand for, and may have problems of its own.
	rest := maps.Clone(f)
	maps.DeleteFunc(rest, func(name, _ string) bool { return v.Problems[name] != nil })
	sound, _ := rest.withModel().draft(allInputs)
	resolved, _ := c.Lifecycle.Check(sound)
	if len(v.Problems) > 0 && rest.model() == f.model() {
		_, _, err := c.Lifecycle.Accept(ctx, caller, sound)
		v.place(slices.DeleteFunc(lifecycle.Problems(err), func(p fault.Problem) bool { return rest[inputFor(p.Field)] == "" }))
	}
	v.Defaults, v.Note = placeholders(resolved.Foreseen()), "The prompt appears here once the form has no problems."
	if resolved.Recipe.Subject() != "" && !v.refuses(presetInput) && !slices.ContainsFunc(formatInputs, v.refuses) {
		v.Prompt, v.Note = previewOf(resolved)
	}
	return v, draft
}

// reviewSoFar does not yet ask for the model.
func (c *Console) reviewSoFar(ctx context.Context, caller account.Caller, f form) submitView {
	v, _ := c.review(ctx, caller, f)
	if f["model_repo"] == "" {
		delete(v.Problems, "model_repo")
	}
	return v
}

// place puts each problem beside its input.
func (v submitView) place(problems []fault.Problem) {
	for _, p := range problems {
		name, text := inputFor(p.Field), p.Message
		if name == "" {
			text = p.String()
		}
		if text = forWeb(text); !slices.Contains(v.Problems[name], text) {
			v.Problems[name] = append(v.Problems[name], text)
		}
	}
}

func (v submitView) problem(name string) string { return strings.Join(v.Problems[name], "; ") }

func (v submitView) refuses(in input) bool { return v.Problems[in.name] != nil }

// uses reports whether any of the inputs has something to show.
func (v submitView) uses(inputs []input) bool {
	return slices.ContainsFunc(inputs, func(in input) bool { return v.Form[in.name] != "" || v.refuses(in) })
}

// faults names the inputs that have problems, in the form's order.
func (v submitView) faults() (labels []string) {
	for _, in := range allInputs {
		if v.refuses(in) {
			labels = append(labels, "“"+in.label+"”")
		}
	}
	return labels
}

func placeholders(r recipe.Recipe) form {
	values, open := valuesOf(r), "the model's own"
	if r.IsBlend() {
		open = "each member's own"
	} else if r.Subject() == "" { // it did not resolve
		values, open = nil, ""
	}
	shown := form{}
	for _, in := range allInputs {
		shown[in.name] = cmp.Or(in.example, values[in.name], open)
	}
	return shown
}

var sample = prompt.Conversation{
	BotName: "Wren", UserName: "You", Memory: "Wren keeps a lighthouse on a stormy island.", Prompt: "A small boat has just come ashore.",
	ChatHistory: []prompt.Message{{Sender: "Wren", Message: "Come in and get dry."}, {Sender: "You", Message: "Thank you. Who lights the lamp?"}},
}

// previewOf renders the sample as the recipe would, with a note on what is left to the model.
func previewOf(resolved lifecycle.Resolved) (_ prompt.Segments, note string) {
	switch r := resolved.Foreseen(); {
	case r.IsBlend():
		return nil, "Each member of a blend keeps its own format."
	case r.Preset == recipe.Auto:
		note = "The engine puts these messages into the model's own chat template. A model that has none gets a plain transcript."
	case r.Native(), resolved.Dialect == engine.OpenAI:
		note = "The engine puts these messages into the model's own chat template."
	case r.Formatter == nil:
		note = "Once the model has been read, these messages are put into the preset that is nearest to its chat template."
	default:
		if resolved.Recipe.Formatter == nil {
			note = "This endpoint does not show its chat template, so it gets the preset " + r.Preset + " unless you choose one."
		}
		whole, _ := prompt.Fit(sample, *r.Formatter, 1, func(prompt.Segments) ([]int, error) { return nil, nil }) // with no tokens, it fits
		return whole.Segments, note
	}
	var messages prompt.Segments
	for _, m := range sample.Chat() {
		messages = append(messages, prompt.Segments{{Text: string(m.Role) + ": "}, {Text: string(m.Content), User: true}, {Text: "\n"}}...)
	}
	return messages, note
}
