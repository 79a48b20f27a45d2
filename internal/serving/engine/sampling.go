package engine

import (
	"cmp"
	"slices"

	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
)

// Sampling says how each token is drawn. Only what is set is sent.
type Sampling = recipe.Sampling

// sampling is embedded in a request to an engine, and adds the fields that [Request.sampling] gives.
type sampling struct {
	Fields map[string]any `json:",inline"`
}

// vllmOrder is the order in which vLLM samples, with llama.cpp's own samplers in their usual places.
// llama-server would apply temperature last.
var vllmOrder = []string{"penalties", "dry", "temperature", "top_n_sigma", "min_p", "top_k", "typ_p", "top_p", "xtc"}

const (
	randomSeed = -1
	// wholeText is a penalty's window that reaches over the prompt too, as in transformers and vLLM.
	wholeText = 1 << 15
)

// sampling returns the request's sampling as a dialect spells it. The recipe's extra has the last word.
func (r Request) sampling(d Dialect) sampling {
	s, f := r.Sampling, make(map[string]any, 16)
	put(f, "temperature", s.Temperature)
	put(f, "top_p", s.TopP)
	put(f, "seed", s.Seed)
	for name, penalty := range map[string]*float64{"presence_penalty": s.PresencePenalty, "frequency_penalty": s.FrequencyPenalty} {
		if d != OpenAI || isOn(penalty) { // some providers refuse even a penalty of 0
			put(f, name, penalty)
		}
	}
	if s.ReasoningEffort != "" {
		f["reasoning_effort"] = s.ReasoningEffort
	}
	switch d {
	case LlamaCpp:
		r.llamaSampling(f)
	case VLLM:
		if s.Complete() {
			f["repetition_penalty"] = 1
		}
		put(f, "repetition_penalty", s.RepetitionPenalty)
		put(f, "min_p", s.MinP)
		put(f, "top_k", s.TopK)
	default:
	}
	for name, value := range s.Extra {
		f[name] = value
	}
	return sampling{f}
}

func (r Request) llamaSampling(f map[string]any) {
	s := r.Sampling
	if s.Complete() { // then none of the server's own defaults may apply
		f["samplers"], f["seed"] = vllmOrder, *cmp.Or(s.Seed, new(randomSeed))
		f["repeat_penalty"], f["repeat_last_n"] = 1, cmp.Or(r.MaxTokens, wholeText)
		f["dynatemp_range"], f["mirostat"], f["dry_multiplier"], f["xtc_probability"] = 0, 0, 0, 0
		f["typical_p"], f["top_n_sigma"] = 1, -1
	}
	// All three penalties share one window, and the other two must not count much of the prompt.
	if p := s.RepetitionPenalty; p != nil && *p != 1 && !isOn(s.PresencePenalty) && !isOn(s.FrequencyPenalty) {
		f["repeat_last_n"] = wholeText
	}
	put(f, "repeat_penalty", s.RepetitionPenalty)
	put(f, "min_p", s.MinP)
	put(f, "top_k", s.TopK)
	put(f, "dry_multiplier", s.DRYMultiplier)
	put(f, "dry_base", s.DRYBase)
	put(f, "dry_allowed_length", s.DRYAllowedLength)
	put(f, "dry_penalty_last_n", s.DRYPenaltyLastN)
	put(f, "xtc_probability", s.XTCProbability)
	put(f, "xtc_threshold", s.XTCThreshold)
	if len(s.DRYSequenceBreakers) > 0 {
		f["dry_sequence_breakers"] = s.DRYSequenceBreakers
	}
}

func put[T any](fields map[string]any, name string, value *T) {
	if value != nil {
		fields[name] = *value
	}
}

func isOn[T int | float64](value *T) bool { return value != nil && *value != 0 }

// Unhonoured lists the fields of a recipe that would have no effect on an engine of this dialect.
func (d Dialect) Unhonoured(r recipe.Recipe) (problems []fault.Problem) {
	s := r.GenerationParams
	const (
		notOpenAI = "is not among OpenAI's parameters: remove it, or put it in extra if this endpoint takes it"
		onlyLlama = "turns on a sampler that only llama.cpp has: remove it"
	)
	check := func(name string, asked bool, message string, lacking ...Dialect) {
		if asked && slices.Contains(lacking, d) {
			problems = append(problems, fault.Problem{Field: "generation_params." + name, Message: message})
		}
	}
	// Chaiverse's clients always send these two.
	check("top_k", r.Native() && isOn(s.TopK), notOpenAI, OpenAI)
	check("min_p", r.Native() && isOn(s.MinP), notOpenAI, OpenAI)
	check("repetition_penalty", s.RepetitionPenalty != nil && *s.RepetitionPenalty != 1, notOpenAI, OpenAI)
	check("dry_multiplier", isOn(s.DRYMultiplier), onlyLlama, OpenAI, VLLM)
	check("xtc_probability", isOn(s.XTCProbability), onlyLlama, OpenAI, VLLM)
	check("seed", s.Seed != nil && s.BestOf > 1, "would make every sample the same, since each is a request of its own: remove it, or set best_of to 1", OpenAI)
	check("reasoning_effort", s.ReasoningEffort != "", "is not read by llama.cpp: give what the model's template reads in extra, under chat_template_kwargs", LlamaCpp)
	check("reasoning_effort", s.ReasoningEffort != "" && !r.Native(), "needs the model's own template: set formatter to native", VLLM)
	for _, name := range []string{"samplers", "typical_p", "top_n_sigma", "mirostat", "dynatemp_range", "repeat_last_n", "min_keep"} {
		check("extra."+name, s.Extra[name] != nil, "is llama.cpp's, and vLLM would ignore it: remove it", VLLM)
	}
	return problems
}
