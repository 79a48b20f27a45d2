package pipeline

import (
	"context"

	"gauntlet/internal/model"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/lease"
)

// template decides which engine will answer for the submission, and queues until there is room for it.
func (r *run) template(ctx context.Context) error {
	var site fleet.Site
	var target checkpoint.Target
	var err error
	if r.lease.HasEngine() {
		if site, err = r.Fleet.Site(r.lease.Recipe.Cluster); err == nil {
			target, err = site.Target(ctx)
			target.Task = r.lease.Task
		}
	} else if r.lease.Recipe.Endpoint != nil && r.lease.WaitingReason == "" {
		err = r.templateEndpoint(ctx)
	}
	if err != nil {
		return err
	}
	var queued string
	err = r.write(ctx, func(tx store.Tx, l lease.Lease) (err error) {
		queued, err = r.Leases.Admit(ctx, tx, l, site, target)
		return err
	})
	if err == nil && queued != "" {
		return job.Wait(queued)
	}
	return err
}

// templateEndpoint learns from the endpoint what the Uploader would from the repo.
func (r *run) templateEndpoint(ctx context.Context) error {
	_, info, err := r.lease.Connect(ctx, r.Fleet)
	if err != nil {
		return err
	}
	r.lease.Recipe.Endpoint.Pin.Served = info.Model
	if err := r.fitsContext(info.ContextTokens); err != nil {
		return err
	}
	return r.pin(ctx, r.withFormatter(ctx, info.ChatTemplate), nil)
}

// pin stores what the recipe left open.
func (r *run) pin(ctx context.Context, pinned recipe.Recipe, weights *model.Weights) error {
	return r.write(ctx, func(tx store.Tx, l lease.Lease) error {
		l.Recipe, l.Weights = pinned, weights
		return lease.SaveModel(ctx, tx, l)
	})
}

// fitsContext refuses a recipe whose prompt and reply are longer than the model reads. Zero is unknown.
func (r *run) fitsContext(limit int) error {
	p := r.lease.Recipe.GenerationParams
	if need := p.MaxInputTokens + p.MaxOutputTokens; limit > 0 && need > limit {
		return fault.New(fault.Invalid, "context_too_short", "the model reads %d tokens, and max_input_tokens with max_output_tokens come to %d", limit, need).
			WithHint("lower max_input_tokens to %d", max(limit-p.MaxOutputTokens, limit/2))
	}
	return nil
}

// withFormatter returns the recipe, with the preset that fits the chat template if it has no formatter.
func (r *run) withFormatter(ctx context.Context, chatTemplate string) recipe.Recipe {
	if r.lease.Recipe.Formatter != nil {
		return r.lease.Recipe
	}
	if r.lease.Dialect == engine.OpenAI { // which applies its own template
		return r.lease.Recipe.WithPreset(prompt.Preset{})
	}
	preset, why := prompt.PresetFor(chatTemplate)
	level := lease.Info
	if r.lease.Recipe.Endpoint != nil && r.lease.Dialect == engine.VLLM {
		level, why = lease.Warning, "vLLM does not show the model's chat template, so set formatter to the preset that suits the model, and resubmit"
	}
	r.logf(ctx, level, "Using formatter preset %s: %s", preset.Name, why)
	return r.lease.Recipe.WithPreset(preset)
}
