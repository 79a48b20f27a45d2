package comparison

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gauntlet/internal/evaluation/judge"
	"gauntlet/internal/evaluation/promptset"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/plaintext"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/lease"
)

// The limits on a comparison.
const (
	MaxModels      = 64
	MaxPrompts     = 20_000
	MaxRubricBytes = 16 << 10
	maxReplyBytes  = 256 << 10
)

// Spec asks for a comparison.
type Spec struct {
	Models      []ModelSpec        `json:"models" doc:"The first is the baseline."`
	Prompts     []promptset.Prompt `json:"prompts,omitempty"`
	ArenaSample int                `json:"arena_sample,omitempty" minimum:"0" doc:"In place of prompts: at most so many of the arena's conversations that you may read."`
	Judge       string             `json:"judge" doc:"endpoint:NAME, a repo, a path on the server, or people."`
	Rubric      string             `json:"rubric,omitempty" doc:"What the judge should look for."`
	Budget      int                `json:"budget,omitempty" minimum:"0" doc:"The most pairs to judge. Losers are then dropped early."`
	HubToken    string             `json:"hf_token,omitempty" doc:"For private or gated repos."`
}

// ModelSpec is a recipe, a submission, or replies that were made elsewhere.
type ModelSpec struct {
	Name       string            `json:"name,omitempty"`
	Recipe     json.RawMessage   `json:"recipe,omitempty"`
	Submission string            `json:"submission,omitempty" doc:"An id or a name: one of yours, or the champion."`
	Replies    []promptset.Reply `json:"replies,omitempty"`
	BareName   string            `json:"bare_name,omitempty" doc:"The word by which a person named the recipe's folder or file. It is refused if it names a submission too."`
}

// accepted is a spec that has been checked, with its models resolved.
type accepted struct {
	Spec
	arena   account.Arena
	owner   string
	prompts []acceptedPrompt
	models  []acceptedModel
	judge   *acceptedModel
}

type acceptedPrompt struct {
	id           string
	tags         []string
	conversation prompt.Conversation
	digest       string
	source       string // the conversation that it is a copy of, if any
}

type acceptedModel struct {
	Model
	lease   lease.Lease
	token   string
	replies []string // ready ones, by prompt
}

func invalid(format string, args ...any) *fault.Error {
	return fault.New(fault.Invalid, "invalid_comparison", format, args...)
}

// accept checks all that can be checked before anything is spent.
func (cs *Comparisons) accept(ctx context.Context, c account.Caller, spec Spec) (a accepted, err error) {
	a = accepted{Spec: spec, arena: c.Arena, owner: c.Owner}
	if err := spec.checkLimits(); err != nil {
		return a, err
	}
	if spec.ArenaSample > 0 {
		a.prompts, err = cs.sample(ctx, c, spec.ArenaSample)
	} else {
		a.prompts, err = acceptPrompts(spec.Prompts)
	}
	if err != nil {
		return a, err
	}
	for place, m := range spec.Models {
		model, err := cs.acceptModel(ctx, c, m, a)
		if err != nil {
			return a, fault.Prefix("model "+cmp.Or(m.Name, m.Submission, strconv.Itoa(place+1)), err)
		}
		model.Place, model.Name = place, a.uniqueName(cmp.Or(m.Name, model.Name))
		a.models = append(a.models, model)
	}
	if spec.Judge == People {
		return a, nil
	}
	j, err := cs.acceptRecipe(ctx, c, judgeRecipe(spec.Judge), spec.HubToken)
	if err != nil {
		return a, fault.Prefix("the judge", err)
	}
	j.Place, a.judge = judgePlace, &j
	return a, nil
}

func (s Spec) checkLimits() error {
	switch prompts := cmp.Or(len(s.Prompts), s.ArenaSample); {
	case len(s.Models) < 2 || len(s.Models) > MaxModels:
		return invalid("a comparison takes 2 to %d models, not %d", MaxModels, len(s.Models))
	case len(s.Prompts) > 0 && s.ArenaSample != 0:
		return invalid("it has both prompts and arena_sample").WithHint("give one of the two")
	case prompts < 1 || prompts > MaxPrompts:
		return invalid("a comparison takes 1 to %d prompts, not %d", MaxPrompts, prompts)
	case s.Judge == "":
		return invalid("it has no judge").WithHint("give endpoint:NAME, a repo, a GGUF file, or people")
	case len(s.Rubric) > MaxRubricBytes || !plaintext.Valid(s.Rubric):
		return invalid("the rubric must be text of at most %d bytes", MaxRubricBytes).WithHint("shorten it")
	case slices.ContainsFunc(s.Models, func(m ModelSpec) bool { return !promptset.IsLabel(m.Name) }):
		return invalid("a model's name must be one line of at most %d bytes", promptset.MaxLabelBytes)
	}
	return nil
}

func acceptPrompts(rows []promptset.Prompt) ([]acceptedPrompt, error) {
	prompts, ids, copies := make([]acceptedPrompt, len(rows)), map[string]int{}, map[string]int{}
	for i, row := range rows {
		p := acceptedPrompt{id: cmp.Or(row.ID, strconv.Itoa(i+1)), tags: row.Tags}
		var err error
		if p.conversation, err = row.Conversation(); err != nil {
			return nil, fault.Prefix(fmt.Sprint("prompt ", i+1), err)
		}
		if first := ids[p.id]; first > 0 {
			return nil, invalid("prompts %d and %d both have the id %q", first, i+1, p.id).WithHint("give each its own")
		}
		// A prompt that is given twice gets two replies.
		text := digest(p.conversation)
		ids[p.id], copies[text] = i+1, copies[text]+1
		p.digest = digest(text, copies[text])
		prompts[i] = p
	}
	return prompts, nil
}

func (cs *Comparisons) acceptModel(ctx context.Context, c account.Caller, m ModelSpec, a accepted) (acceptedModel, error) {
	switch hasRecipe, hasSubmission, hasReplies := m.Recipe != nil, m.Submission != "", m.Replies != nil; {
	case hasRecipe && !hasSubmission && !hasReplies:
		if err := cs.checkUnambiguous(ctx, c, m.BareName); err != nil {
			return acceptedModel{}, err
		}
		return cs.acceptRecipe(ctx, c, m.Recipe, a.HubToken)
	case hasSubmission && !hasRecipe && !hasReplies:
		s, err := cs.Lifecycle.Comparable(ctx, c, m.Submission)
		model := acceptedModel{Model: Model{Name: s.Name(), Submission: s.ID, Price: cs.Generator.Fleet.PriceOf(s.Recipe.Endpoint)}, lease: s.Lease, token: cs.Lifecycle.HubToken(c, a.HubToken)}
		return model, err
	case hasReplies && !hasRecipe && !hasSubmission:
		replies, err := matchReplies(m.Replies, a.prompts)
		return acceptedModel{Model: Model{Name: "replies", answered: true}, replies: replies}, err
	}
	return acceptedModel{}, invalid("it needs exactly one of recipe, submission and replies")
}

func (cs *Comparisons) checkUnambiguous(ctx context.Context, c account.Caller, name string) error {
	if name == "" {
		return nil
	}
	s, err := cs.Lifecycle.Comparable(ctx, c, name)
	if fault.Is(err, "submission_not_found") {
		return nil
	} else if err != nil {
		return err
	}
	return invalid("%s names both a submission and a folder or file", name).WithHint("write %s for the submission, or ./%s for the other", s.ID, name)
}

func (cs *Comparisons) acceptRecipe(ctx context.Context, c account.Caller, file []byte, token string) (acceptedModel, error) {
	draft, err := recipe.Read(file)
	if err != nil {
		return acceptedModel{}, err
	}
	token = cs.Lifecycle.HubToken(c, cmp.Or(draft.TakeToken(), token))
	s, _, err := cs.Lifecycle.Accept(ctx, c, draft)
	model := Model{Name: cmp.Or(s.ModelName, s.Subject()), Sent: draft.JSON(), Price: cs.Generator.Fleet.PriceOf(s.Recipe.Endpoint)}
	return acceptedModel{Model: model, lease: s.Lease, token: token}, err
}

// judgeRecipe leaves an endpoint its own sampling, since some refuse any other.
func judgeRecipe(name string) []byte {
	if endpoint, is := strings.CutPrefix(name, "endpoint:"); is {
		return fmt.Appendf(nil, `{"endpoint": %s}`, store.Encode(endpoint))
	}
	return fmt.Appendf(nil, `{"model_repo": %s, "generation_params": {"temperature": 0, "max_output_tokens": %d}}`, store.Encode(name), judge.MaxTokens)
}

// matchReplies puts ready replies in the order of their prompts. Every prompt needs one, or a slip in the file would count as a loss.
func matchReplies(replies []promptset.Reply, prompts []acceptedPrompt) ([]string, error) {
	byID := map[string]string{}
	for _, r := range replies {
		if _, repeated := byID[r.ID]; repeated || !plaintext.Valid(r.Text) {
			return nil, invalid("the reply to the prompt %.80q is given twice, or is not text", r.ID)
		}
		if len(r.Text) > maxReplyBytes {
			return nil, invalid("the reply to the prompt %.80q is over the limit of %d bytes", r.ID, maxReplyBytes).WithHint("shorten it")
		}
		byID[r.ID] = strings.TrimSpace(engine.WithoutThinking(r.Text))
	}
	texts := make([]string, len(prompts))
	for i, p := range prompts {
		var given bool
		if texts[i], given = byID[p.id]; !given {
			return nil, invalid("it has no reply to the prompt %q", p.id).WithHint(`add {"id": %q, "reply": ...}; an empty reply counts as a loss`, p.id)
		}
	}
	return texts, nil
}

func (a accepted) uniqueName(name string) string {
	unique := name
	for n := 2; slices.ContainsFunc(a.models, func(m acceptedModel) bool { return m.Name == unique }); n++ {
		unique = fmt.Sprintf("%s (%d)", name, n)
	}
	return unique
}

// digest is the same for the same request, as long as the server would run the same models for it.
func (a accepted) digest() string {
	parts := []any{a.arena.Qualify(a.owner), a.Rubric, a.Budget, a.ArenaSample}
	for _, p := range a.prompts {
		if p.source == "" { // a sample is the same request though the arena has moved on
			parts = append(parts, p.id, p.tags, p.digest)
		}
	}
	for _, m := range a.all() {
		parts = append(parts, m.Name, m.recipeDigest(), m.replies)
	}
	return digest(parts...)
}

func (m acceptedModel) recipeDigest() string { return digest(m.lease.Recipe, m.lease.Reward) }

// all returns the models and the judge.
func (a accepted) all() []acceptedModel {
	if a.judge == nil {
		return a.models
	}
	return append(slices.Clone(a.models), *a.judge)
}

func digest(parts ...any) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(parts) // they are plain data
	return fmt.Sprintf("%.16x", sum.Sum(nil))
}
