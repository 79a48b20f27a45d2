package console

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
)

// submitView is the submit form, and what the server makes of it.
type submitView struct {
	Form     form
	Defaults form
	Once     string // makes a second press of Submit harmless
	From     submission.ID

	Problems map[string][]string // by input; "" has those that belong to none
	Warnings []fault.Problem
	Refusal  *fault.Error

	PasteRefusal *fault.Error // the paste itself is not sent back, since it may hold a token

	Prompt prompt.Segments
	Note   string // how Prompt differs from what the model will read
}

// review checks a form as far as can be done without asking the Hub.
func (c *Console) review(f form) (submitView, *recipe.Draft) {
	v := submitView{Form: f, Once: rand.Text(), Problems: map[string][]string{}}
	v.Prompt, v.Note = f.preview()
	draft, problems := f.draft(allInputs)
	resolved, err := c.Lifecycle.Check(draft)
	if err != nil {
		problems = append(problems, fault.From(err).Problems...)
	}
	for _, p := range problems {
		if name := inputFor(p.Field); name != "" {
			v.Problems[name] = append(v.Problems[name], p.Message)
		} else {
			v.Problems[""] = append(v.Problems[""], p.String())
		}
	}
	v.Warnings = resolved.Warnings

	// What blank fields stand for follows from these few, and from which templates are given.
	basis := form{"model_repo": "a/b", "endpoint": f["endpoint"], "defaults": f["defaults"], presetInput.name: f[presetInput.name]}
	for _, in := range formatInputs {
		basis[in.name] = f[in.name]
	}
	blank, _ := basis.draft(allInputs)
	usual, _ := c.Lifecycle.Check(blank) // a faulty one has no defaults
	v.Defaults = valuesOf(usual.Recipe)
	return v, draft
}

// reviewSoFar does not yet ask for the fields that are blank.
func (c *Console) reviewSoFar(f form) submitView {
	v, _ := c.review(f)
	maps.DeleteFunc(v.Problems, func(name string, _ []string) bool { return name != "" && f[name] == "" })
	return v
}

func (v submitView) problem(name string) string { return strings.Join(v.Problems[name], "; ") }

// uses reports whether any of the inputs has something to show.
func (v submitView) uses(inputs []input) bool {
	return slices.ContainsFunc(inputs, func(in input) bool { return v.Form[in.name]+v.problem(in.name) != "" })
}

func resubmitURL(id submission.ID) string { return "/submit?from=" + url.QueryEscape(string(id)) }

func (c *Console) newForm(_ http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	from := submission.ID(r.FormValue("from"))
	if from == "" {
		return submitPage(c.reviewSoFar(form{})), nil
	}
	s, err := c.Lifecycle.Managed(r.Context(), caller, from)
	if err != nil {
		return nil, err
	}
	f, err := c.formFrom(s.Draft())
	view := c.reviewSoFar(f)
	view.From = from
	return submitPage(view), err
}

func (c *Console) formFrom(draft *recipe.Draft, err error) (form, error) {
	if err != nil {
		return nil, err
	}
	resolved, err := c.Lifecycle.Check(draft)
	return formOf(resolved.Recipe), err
}

// fillForm shows the form again after a change that reaches several fields: a preset, or a pasted recipe.
func (c *Console) fillForm(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	f := readForm(r.PostForm)
	if i := slices.IndexFunc(samplings, func(s sampling) bool { return s.name == r.PostFormValue("sampling") }); i >= 0 {
		for _, in := range samplingInputs {
			f[in.name] = samplings[i].values[in.name]
		}
	}
	if !r.PostForm.Has("read") {
		return submitPage(c.reviewSoFar(f)), nil
	}
	pasted, err := recipe.Read([]byte(r.PostFormValue("pasted")))
	if err == nil && !pasted.NamesModel() { // as a sampler preset does not
		err = pasted.Set("model_repo="+f["model_repo"], "endpoint="+f["endpoint"])
	}
	read, err := c.formFrom(pasted, err)
	if err == nil {
		return submitPage(c.reviewSoFar(read)), nil
	}
	view := c.reviewSoFar(f)
	view.PasteRefusal = fault.From(err)
	return c.refuse(w, r, caller, err, submitPage(view))
}

func (c *Console) previewForm(_ http.ResponseWriter, r *http.Request, _ account.Caller) (templ.Component, error) {
	return previewUpdate(c.reviewSoFar(readForm(r.PostForm))), nil
}

func (c *Console) submit(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	view, draft := c.review(readForm(r.PostForm))
	var err error
	if token := strings.TrimSpace(r.PostFormValue("hf_token")); len(view.Problems) > 0 {
		err = fault.New(fault.Invalid, "invalid_recipe", "it was not submitted").WithHint("fix the marked fields")
	} else if token != "" {
		err = draft.Set("hf_token=" + token)
	}
	if err == nil {
		var s submission.Submission
		if s, err = c.Lifecycle.Submit(r.Context(), caller, draft, fmt.Sprintf("%.64s", r.PostFormValue("once"))); err == nil {
			return leave(w, r, modelURL(s.ID))
		}
	}
	view.Refusal = fault.From(err)
	return c.refuse(w, r, caller, err, submitPage(view))
}

// placeholder is what a blank input stands for.
func (v submitView) placeholder(in input) string {
	return cmp.Or(in.example, v.Defaults[in.name], "the model's own")
}
