package pipeline

import (
	"context"
	"encoding/json"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/fleet"
)

// template decides which engine will answer for the submission, and queues until there is room for it.
func (r *run) template(ctx context.Context) error {
	var site fleet.Site
	var target checkpoint.Target
	var err error
	if r.hasEngine() {
		if site, err = r.Fleet.Site(r.sub.Recipe.Cluster); err == nil {
			target, err = site.Target(ctx)
			target.Task = r.sub.Task
		}
	} else if r.sub.Recipe.Endpoint != nil && r.sub.WaitingReason == "" {
		err = r.templateEndpoint(ctx)
	}
	if err != nil {
		return err
	}
	var queued string
	err = r.write(ctx, func(tx store.Tx, s submission.Submission) (err error) {
		queued, err = r.Lifecycle.Admit(ctx, tx, s, site, target)
		return err
	})
	if err == nil && queued != "" {
		return waitError{queued}
	}
	return err
}

// hasEngine reports whether Gauntlet starts an engine for this submission itself.
func (r *run) hasEngine() bool { return r.sub.Recipe.Endpoint == nil && r.sub.Kind != submission.Blend }

// templateEndpoint learns from the endpoint what the Uploader would from the repo.
func (r *run) templateEndpoint(ctx context.Context) error {
	_, info, err := r.sub.Connect(ctx, r.Fleet)
	if err != nil {
		return err
	}
	r.sub.Recipe.Endpoint.Pin.Served = info.Model
	if err := r.fitsContext(info.ContextTokens); err != nil {
		return err
	}
	pinned := r.withFormatter(ctx, info.ChatTemplate)
	return r.write(ctx, func(tx store.Tx, s submission.Submission) error { return pin(ctx, tx, s.ID, pinned, nil) })
}

// fitsContext refuses a recipe whose prompt and reply are longer than the model reads. Zero is unknown.
func (r *run) fitsContext(limit int) error {
	p := r.sub.Recipe.GenerationParams
	if need := p.MaxInputTokens + p.MaxOutputTokens; limit > 0 && need > limit {
		return fault.New(fault.Invalid, "context_too_short", "the model reads %d tokens, and max_input_tokens with max_output_tokens come to %d", limit, need).
			WithHint("lower max_input_tokens to %d", max(limit-p.MaxOutputTokens, limit/2))
	}
	return nil
}

// withFormatter returns the recipe, with the preset that fits the chat template if it has no formatter.
func (r *run) withFormatter(ctx context.Context, chatTemplate string) recipe.Recipe {
	if r.sub.Recipe.Formatter != nil {
		return r.sub.Recipe
	}
	if r.sub.Dialect == engine.OpenAI { // which applies its own template
		return r.sub.Recipe.WithPreset(prompt.Preset{})
	}
	preset, why := prompt.PresetFor(chatTemplate)
	level := submission.Info
	if r.sub.Recipe.Endpoint != nil && r.sub.Dialect == engine.VLLM {
		level, why = submission.Warning, "vLLM does not show the model's chat template, so set formatter to the preset that suits the model, and resubmit"
	}
	r.logf(ctx, level, "Using formatter preset %s: %s", preset.Name, why)
	return r.sub.Recipe.WithPreset(preset)
}

func pin(ctx context.Context, tx store.Tx, id submission.ID, pinned recipe.Recipe, model *submission.Model) error {
	encodedRecipe, err := json.Marshal(pinned)
	if err != nil {
		return err
	}
	encodedModel, err := json.Marshal(model)
	if err != nil {
		return err
	}
	row := query.PinSubmissionParams{ID: string(id), Recipe: string(encodedRecipe), Model: string(encodedModel)}
	if model != nil {
		row.Parameters = model.Parameters
	}
	return tx.PinSubmission(ctx, row)
}
