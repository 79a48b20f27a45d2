package pipeline

import (
	"context"
	"encoding/json"
	"strings"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/serving/vllm"
)

// forModel returns the recipe with all that it left to a model whose engine Gauntlet starts.
func (r *run) forModel(ctx context.Context, source *checkpoint.Source) (recipe.Recipe, error) {
	resolved := r.lease.Recipe
	switch hasTemplate := strings.TrimSpace(source.ChatTemplate) != ""; {
	case !resolved.Native():
		return r.withPreset(ctx, source.ChatTemplate), nil
	case !hasTemplate && resolved.Preset == recipe.Native:
		return resolved, fault.New(fault.Invalid, "no_chat_template", "formatter is native, and the model has no chat template").
			WithHint("submit its instruct version, or name a preset such as ChatML")
	case !hasTemplate:
		plain := prompt.Presets()[0]
		r.logf(ctx, lease.Warning, "The model has no chat template, so it gets a plain transcript (the preset %s), with Chaiverse's defaults: "+
			"if it was trained on another format, set formatter and resubmit", plain.Name)
		resolved.GenerationParams = resolved.GenerationParams.WithChaiverseDefaults()
		return resolved.WithPreset(plain), nil
	}
	g, p := source.GenerationConfig, &resolved.GenerationParams
	published := recipe.Sampling{
		Temperature: g.Temperature, TopP: g.TopP, TopK: g.TopK, MinP: g.MinP,
		RepetitionPenalty: g.RepetitionPenalty, PresencePenalty: g.PresencePenalty, FrequencyPenalty: g.FrequencyPenalty,
	}
	if g.DoSample != nil && !*g.DoSample {
		published.Temperature = new(0.0)
	}
	advised := 0
	if g.MaxNewTokens != nil {
		advised = *g.MaxNewTokens
	}
	p.Sampling = p.WithPublished(published, vllm.MaxTemperature)
	*p = r.Fleet.Fill(*p, source.ContextLength, advised)
	resolved = resolved.AsNative()
	shown, err := json.Marshal(resolved.GenerationParams)
	r.infof(ctx, "Using the model's own chat template, and its generation_config.json for what the recipe leaves open: %s", shown)
	return resolved, err
}

// forEndpoint returns the recipe with what it left to an endpoint. A native one learns only how long a prompt may be.
func (r *run) forEndpoint(ctx context.Context, info engine.Info) recipe.Recipe {
	resolved := r.lease.Recipe
	if !resolved.Native() {
		return r.withPreset(ctx, info.ChatTemplate)
	}
	if p, n := &resolved.GenerationParams, info.ContextTokens; n > 0 && p.MaxInputTokens == 0 {
		p.MaxInputTokens = max(n-p.MaxOutputTokens, n/2)
	}
	r.infof(ctx, "Using the endpoint's own chat template, and its own defaults for what the recipe leaves open")
	return resolved
}

// withPreset gives the preset nearest to the chat template to a scorer, or to a recipe with Chaiverse's defaults, that has no formatter.
func (r *run) withPreset(ctx context.Context, chatTemplate string) recipe.Recipe {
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

// checkTemplate refuses a native recipe whose engine could start only without the model's template.
func (r *run) checkTemplate(ctx context.Context) error {
	if !r.lease.Recipe.Native() {
		return nil
	}
	_, info, err := r.lease.Connect(ctx, r.Fleet)
	if err == nil && strings.Contains(info.ChatTemplate, fleet.NoTemplate) {
		return fault.New(fault.Invalid, "chat_template_unreadable", "llama.cpp cannot read the model's chat template").
			WithHint("correct the template, or set formatter to a preset such as ChatML")
	}
	return err
}

// fitsContext refuses a recipe whose prompt and reply are longer than the model reads. Zero is unknown.
func fitsContext(p recipe.GenerationParams, limit int) error {
	if need := p.MaxInputTokens + p.MaxOutputTokens; limit > 0 && need > limit {
		failure := fault.New(fault.Invalid, "context_too_short", "the model reads %d tokens, and max_input_tokens with max_output_tokens come to %d", limit, need)
		if p.MaxOutputTokens > limit/2 {
			return failure.WithHint("lower max_input_tokens and max_output_tokens to %d each", limit/2)
		}
		return failure.WithHint("lower max_input_tokens to %d", limit-p.MaxOutputTokens)
	}
	return nil
}
