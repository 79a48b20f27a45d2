package recipe

import (
	"cmp"
	"math"
)

// Chaiverse is the value of defaults that gives a recipe Chaiverse's sampling, and the preset nearest to the model's template.
// A recipe that names a preset or gives templates has that sampling anyway.
const Chaiverse = "chaiverse"

// maxAnswer is the most tokens that are set aside for a reply unasked.
const maxAnswer = 8192

// Defaults are the defaults that depend on where a recipe will run.
type Defaults struct {
	// BestOf, for Chaiverse's defaults or a named reward model, suits the engine: 1 on a CPU, 8 on a GPU. Zero means 1.
	BestOf int
}

// KeepChaiverseDefaults sets the draft's defaults to [Chaiverse], unless it names others.
func (d *Draft) KeepChaiverseDefaults() {
	if d.root.get(defaultsKey).shape == null {
		d.root.put(defaultsKey, value{shape: quoted, text: Chaiverse})
	}
}

// WithChaiverseDefaults returns p with Chaiverse's values for the samplers and limits that it leaves open.
func (p GenerationParams) WithChaiverseDefaults() GenerationParams {
	p.Sampling = p.Or(Sampling{TopK: new(DefaultTopK)}).Or(neutral())
	p.MaxInputTokens, p.MaxOutputTokens = cmp.Or(p.MaxInputTokens, 1024), cmp.Or(p.MaxOutputTokens, 64)
	if p.RepetitionPenalty != nil && *p.RepetitionPenalty == 1 { // so that it makes no second fingerprint
		p.RepetitionPenalty = nil
	}
	return p
}

// WithPublished returns s with the values of a model's generation_config.json for what it leaves open, and
// neutral ones for the rest. It passes over a value that a recipe could not give.
func (s Sampling) WithPublished(p Sampling, maxTemperature float64) Sampling {
	const tiny = math.SmallestNonzeroFloat64
	return s.Or(Sampling{
		Temperature: within(p.Temperature, 0, maxTemperature), TopP: within(p.TopP, tiny, 1), MinP: within(p.MinP, 0, 1), TopK: within(p.TopK, 0, 1_000_000),
		PresencePenalty: within(p.PresencePenalty, -2, 2), FrequencyPenalty: within(p.FrequencyPenalty, -2, 2),
		RepetitionPenalty: within(p.RepetitionPenalty, tiny, 10),
	}).Or(neutral())
}

func within[T cmp.Ordered](v *T, least, most T) *T {
	if v == nil || *v < least || *v > most {
		return nil
	}
	return v
}

// WithContext returns p with the limits that it leaves open sized to fill an engine, in which one sample
// may be length tokens long with its prompt, and all samples share a cache of the given size.
// A reply gets a quarter of the length, or what its publisher advises, up to half, if that is more.
func (p GenerationParams) WithContext(length, cache, advised int) GenerationParams {
	if p.MaxOutputTokens == 0 {
		wanted := max(min(length/4, maxAnswer), min(advised, length/2))
		p.MaxOutputTokens = max(1, min(wanted, length-p.MaxInputTokens, (cache-cmp.Or(p.MaxInputTokens, cache/2))/p.BestOf))
	}
	if p.MaxInputTokens == 0 {
		p.MaxInputTokens = max(minInputTokens, min(length-p.MaxOutputTokens, cache-p.BestOf*p.MaxOutputTokens))
	}
	return p
}
