package console

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/dustin/go-humanize/english"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
)

func resubmitURL(id submission.ID) string { return "/submit?from=" + url.QueryEscape(string(id)) }

func (c *Console) newForm(_ http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	from := submission.ID(r.FormValue("from"))
	if from == "" {
		return submitPage(c.reviewSoFar(r.Context(), caller, form{})), nil
	}
	s, err := c.Lifecycle.Managed(r.Context(), caller, from)
	if err != nil {
		return nil, err
	}
	draft, err := s.Draft()
	if err != nil {
		return nil, err
	}
	// What this server can no longer run still opens, and the form says what must change.
	sent, _, err := draft.Resolve(recipe.Defaults{BestOf: s.Recipe.GenerationParams.BestOf})
	view := c.reviewSoFar(r.Context(), caller, formOf(sent))
	view.From = from
	return submitPage(view), err
}

// fillForm shows the form again after a change that reaches several fields: a preset, a pasted recipe or a fresh start.
func (c *Console) fillForm(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	f := readForm(r.PostForm)
	var err error
	if i := slices.IndexFunc(samplings, func(s sampling) bool { return s.name == r.PostFormValue("sampling") }); i >= 0 {
		f = f.withSampling(samplings[i].values)
	} else if r.PostForm.Has("read") {
		f, err = c.readPaste(f, r.PostFormValue("pasted"))
	} else if r.PostForm.Has("clear") {
		f = form{}
	}
	view := c.reviewSoFar(r.Context(), caller, f)
	view.noteToken(r)
	if err != nil {
		view.PasteRefusal = fault.From(err)
		return c.refuse(w, r, caller, err, submitPage(view))
	}
	return submitPage(view), nil
}

// readPaste returns the form of a pasted recipe. One that names no model, as a sampler preset does, is laid over f.
func (c *Console) readPaste(f form, text string) (form, error) {
	pasted, err := recipe.Read([]byte(text))
	if err != nil {
		return f, err
	}
	whole := pasted.NamesModel()
	if !whole {
		_ = pasted.Set("model_repo="+f.withModel()["model_repo"], "endpoint="+f["endpoint"]) // a faulty one is marked in the form
	}
	resolved, err := c.Lifecycle.Check(pasted)
	read := resolved.Recipe
	switch {
	case read.Subject() == "":
		return f, err
	case whole:
		return formOf(read), nil
	}
	over := formOf(read)
	delete(over, "model_repo")
	delete(over, "endpoint")
	f = f.withSampling(nil)
	maps.Copy(f, over)
	return f, nil
}

func (c *Console) previewForm(_ http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	return previewUpdate(c.reviewSoFar(r.Context(), caller, readForm(r.PostForm))), nil
}

func (c *Console) submit(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	view, draft := c.review(r.Context(), caller, readForm(r.PostForm))
	var err error = errNotSubmitted
	if len(view.Problems) == 0 {
		err = draft.Set("hf_token=" + cmp.Or(typedToken(r), pastedToken(r)))
	}
	if err == nil {
		var s submission.Submission
		if s, err = c.Lifecycle.Submit(r.Context(), caller, draft, fmt.Sprintf("%.64s", r.PostFormValue("once"))); err == nil {
			return leave(w, r, modelURL(s.ID))
		}
		view.place(fault.From(err).Problems)
	}
	if view.Refusal = fault.From(err); view.faults() != nil {
		view.Refusal = errNotSubmitted.WithHint("fix %s", english.WordSeries(view.faults(), "and"))
	}
	view.noteToken(r)
	return c.refuse(w, r, caller, err, submitPage(view))
}

var errNotSubmitted = fault.New(fault.Invalid, "invalid_recipe", "it was not submitted")

func typedToken(r *http.Request) string { return strings.TrimSpace(r.PostFormValue("hf_token")) }

func pastedToken(r *http.Request) string {
	pasted, err := recipe.Read([]byte(r.PostFormValue("pasted")))
	if err != nil {
		return ""
	}
	return pasted.TakeToken()
}

// noteToken says what became of a token. No answer repeats one, so only a page that htmx updates in place still has it.
func (v *submitView) noteToken(r *http.Request) {
	if fromHTMX(r) {
		v.PastedToken = pastedToken(r) != ""
	} else if typedToken(r)+pastedToken(r) != "" {
		v.Problems["hf_token"] = []string{"give it again here, since no page repeats a token"}
	}
}
