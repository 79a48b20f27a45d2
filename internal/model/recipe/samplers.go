package recipe

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
)

const maxExtraBytes = 16 << 10

// requestKeys are the parts of a request that Gauntlet writes itself. In extra, they could
// change which model answers, what it reads, or how much of an engine a reply takes.
var requestKeys = []string{
	"model", "models", "messages", "prompt", "chat_template", "n", "n_cmpl", "stream", "stream_options", "echo", "id_slot", "lora", "cache_prompt",
	"max_tokens", "max_completion_tokens", "n_predict", "stop", "stop_token_ids", "preserved_tokens", "logprobs", "n_probs", "grammar",
	"tools", "tool_choice", "parallel_tool_calls", "response_format", "add_special_tokens", "add_generation_prompt", "continue_final_message",
}

// resolveSampling returns the samplers that s sets.
func resolveSampling(s section) Sampling {
	between := func(key string, least, most float64) *float64 {
		return ifSet(s, key, s.between(key, least, least, most))
	}
	whole := func(key string, least, most int) *int { return ifSet(s, key, s.whole(key, least, least, most)) }
	above0 := func(key, rule string, most float64) *float64 {
		return ifSet(s, key, s.number(key, 1, rule, func(n float64) bool { return 0 < n && n <= most }))
	}
	sampling := Sampling{
		Temperature:         between("temperature", 0, 10),
		TopP:                above0("top_p", "a number above 0 and at most 1", 1),
		MinP:                between("min_p", 0, 1),
		TopK:                resolveTopK(s),
		PresencePenalty:     between("presence_penalty", -2, 2),
		FrequencyPenalty:    between("frequency_penalty", -2, 2),
		RepetitionPenalty:   above0("repetition_penalty", "a number above 0 and at most 10", 10),
		Seed:                whole("seed", -1, math.MaxInt32),
		DRYMultiplier:       between("dry_multiplier", 0, 100),
		DRYBase:             between("dry_base", 1, 100),
		DRYAllowedLength:    whole("dry_allowed_length", 0, maxTokens),
		DRYPenaltyLastN:     whole("dry_penalty_last_n", -1, maxTokens),
		DRYSequenceBreakers: resolveWords(s, "dry_sequence_breakers"),
		XTCProbability:      between("xtc_probability", 0, 1),
		XTCThreshold:        between("xtc_threshold", 0, 1),
		ReasoningEffort:     s.choice("reasoning_effort", "none", "minimal", "low", "medium", "high", "xhigh", "max"),
		Extra:               resolveExtra(s),
	}
	if sampling.Seed != nil && *sampling.Seed < 0 { // which other tools write for a random one
		sampling.Seed = nil
	}
	if words := sampling.DRYSequenceBreakers; words != nil && len(words) == 0 {
		s.refuse("dry_sequence_breakers", "must have at least one word; leave it out for llama.cpp's own")
	}
	for _, key := range generationFields {
		for prefix, main := range map[string]string{"dry_": "dry_multiplier", "xtc_": "xtc_probability"} {
			if strings.HasPrefix(key, prefix) && s.has(key) && !s.has(main) {
				s.refuse(key, "has no effect without %s; set that too", main)
			}
		}
	}
	return sampling
}

func ifSet[T any](s section, key string, v T) *T {
	if !s.has(key) {
		return nil
	}
	return &v
}

// resolveTopK takes every tool's way to say off.
func resolveTopK(s section) *int {
	if slices.Contains([]string{"off", "false", "-1"}, strings.ToLower(strings.TrimSpace(s.fields.get("top_k").text))) {
		return new(0)
	}
	return ifSet(s, "top_k", s.whole("top_k", 0, 0, 1_000_000))
}

func resolveExtra(s section) map[string]json.RawMessage {
	v := s.fields.get(extraKey)
	var all bytes.Buffer
	switch v.writeJSON(&all); {
	case v.shape != object && v.shape != null:
		s.refuse(extraKey, "must be an object of the engine's own fields, as in {typical_p: 0.9}, not %s", describe(v))
	case all.Len() > maxExtraBytes:
		s.refuse(extraKey, "must be at most %d bytes as JSON", maxExtraBytes)
	}
	if len(v.members) == 0 {
		return nil
	}
	extra := map[string]json.RawMessage{}
	for _, m := range v.members {
		var w bytes.Buffer
		if _, err := strconv.ParseFloat(m.text, 64); err == nil && m.shape == quoted && isNumericExtra(m.key) {
			m.shape = bare // llama-server would pass over the text in silence
		}
		m.writeJSON(&w)
		switch field := extraKey + "." + clip(m.key); {
		case extra[m.key] != nil:
			s.refuse(field, "is given more than once; keep one")
		case !json.Valid(w.Bytes()) || bytes.Contains(w.Bytes(), []byte(`\u0000`)):
			s.refuse(field, "must be JSON with no NUL character")
		case slices.ContainsFunc(requestKeys, func(key string) bool { return fold(key) == fold(m.key) }):
			s.refuse(field, "is Gauntlet's to send; remove it, and use the recipe's own field if there is one")
		case slices.Contains(sharedSamplers, m.key) || s.has(m.key):
			s.refuse(field, "belongs in generation_params, once")
		}
		extra[m.key] = w.Bytes()
	}
	return extra
}

// sharedSamplers are those that every dialect is sent. The rest may go in extra, for an endpoint that takes more than its dialect does.
var sharedSamplers = []string{"temperature", "top_p", "presence_penalty", "frequency_penalty", "seed"}
