package battle

import (
	"context"
	"slices"
	"strings"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/engine"
)

// Overrides are what one request says about how to generate. Zero values say nothing.
type Overrides struct {
	recipe.Sampling
	MaxTokens int
	Stop      []string
}

// Replace puts the overrides in place of the values that s has in g.
func (o Overrides) Replace(s submission.Submission, g *recipe.GenerationParams) {
	if o.apply(g, false); o.MaxTokens > 0 && mayRaiseLimit(s) {
		g.MaxOutputTokens = o.MaxTokens
	}
}

// mayRaiseLimit is false where max_output_tokens is what a preset's engine was sized for, or caps an endpoint's bill.
func mayRaiseLimit(s submission.Submission) bool {
	return s.Recipe.Native() && s.Recipe.Endpoint == nil && !s.Recipe.IsBlend()
}

// fill gives values only where the recipe has none, since a rating belongs to a recipe. MaxTokens may lower the limit, and Stop adds words.
func (o Overrides) fill(g *recipe.GenerationParams) { o.apply(g, true) }

// apply returns the names of the overrides that had to yield to the recipe.
func (o Overrides) apply(g *recipe.GenerationParams, recipeWins bool) (ignored []string) {
	note := func(name string, yielded bool) {
		if yielded {
			ignored = append(ignored, name)
		}
	}
	note("temperature", override(&g.Temperature, o.Temperature, recipeWins))
	note("top_p", override(&g.TopP, o.TopP, recipeWins))
	note("min_p", override(&g.MinP, o.MinP, recipeWins))
	note("top_k", override(&g.TopK, o.TopK, recipeWins))
	note("presence_penalty", override(&g.PresencePenalty, o.PresencePenalty, recipeWins))
	note("frequency_penalty", override(&g.FrequencyPenalty, o.FrequencyPenalty, recipeWins))
	note("repetition_penalty", override(&g.RepetitionPenalty, o.RepetitionPenalty, recipeWins))
	note("seed", override(&g.Seed, o.Seed, recipeWins))
	note("dry_multiplier", override(&g.DRYMultiplier, o.DRYMultiplier, recipeWins))
	note("dry_base", override(&g.DRYBase, o.DRYBase, recipeWins))
	note("dry_allowed_length", override(&g.DRYAllowedLength, o.DRYAllowedLength, recipeWins))
	note("xtc_probability", override(&g.XTCProbability, o.XTCProbability, recipeWins))
	note("xtc_threshold", override(&g.XTCThreshold, o.XTCThreshold, recipeWins))
	note("reasoning_effort", override(&g.ReasoningEffort, o.ReasoningEffort, recipeWins))
	note("max_tokens", override(&g.MaxOutputTokens, o.MaxTokens, o.MaxTokens > g.MaxOutputTokens))
	if len(o.Stop) > 0 {
		g.StoppingWords = slices.Concat(g.StoppingWords, o.Stop)
	}
	return ignored
}

// override sets a field to a value that was asked for, unless the field has one to keep.
func override[T comparable](field *T, asked T, keep bool) (yielded bool) {
	var unset T
	if asked == unset || keep && *field != unset {
		return asked != unset
	}
	*field = asked
	return false
}

// IgnoredBy names the overrides that have no effect when s is asked by name.
func (o Overrides) IgnoredBy(s submission.Submission) []string {
	if mayRaiseLimit(s) {
		o.MaxTokens = 0
	}
	return o.ignored(false, s)
}

// IgnoredInArena names the overrides that have no effect on some contestant. It covers them all, and so tells nothing of a draw.
func (bs *Battles) IgnoredInArena(ctx context.Context, in account.Arena, o Overrides) ([]string, error) {
	r, err := bs.currentRoster(ctx, in)
	if err != nil {
		return nil, err
	}
	return o.ignored(true, r.deployed...), nil
}

func (o Overrides) ignored(recipeWins bool, by ...submission.Submission) (names []string) {
	for i := range by {
		for _, m := range by[i].Instances() {
			asked := m.Recipe
			names = append(names, o.apply(&asked.GenerationParams, recipeWins)...)
			asked.GenerationParams = recipe.GenerationParams{Sampling: o.Sampling}
			if m.Dialect == engine.OpenAI { // it takes messages, whatever the recipe names
				asked.Formatter, asked.Preset = nil, recipe.Native
			}
			for _, problem := range m.Dialect.Unhonoured(asked) {
				names = append(names, strings.TrimPrefix(problem.Field, "generation_params."))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
