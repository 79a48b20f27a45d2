package recipe

import (
	"fmt"
	"slices"
)

const (
	maxStopWords      = 64
	maxStopWordLength = 200
	minInputTokens    = 64
	maxTokens         = 1 << 21
)

// resolveGeneration returns only what the recipe sets. Its limits are wider than Chaiverse's.
func resolveGeneration(s section, bestOf int) GenerationParams {
	params := GenerationParams{
		Sampling:        resolveSampling(s),
		StoppingWords:   resolveWords(s, "stopping_words"),
		MaxInputTokens:  resolveLimit(s, "max_input_tokens", minInputTokens),
		BestOf:          s.whole("best_of", bestOf, 1, 128),
		MaxOutputTokens: resolveLimit(s, "max_output_tokens", 1),
	}
	if params.BestOf > 1 && (params.Greedy() || params.TopK != nil && *params.TopK == 1) {
		s.warn("best_of", "pays for %d identical samples when temperature is 0 or top_k is 1; set it to 1", params.BestOf)
	}
	return params
}

// resolveLimit takes 0 for the default, as a resolved recipe writes it.
func resolveLimit(s section, key string, least int) int {
	if s.fields.get(key).text == "0" {
		return 0
	}
	return s.whole(key, 0, least, maxTokens)
}

// resolveWords returns nil when none are given, and takes a lone word for a list of one.
func resolveWords(s section, key string) []string {
	v := s.fields.get(key)
	switch {
	case v.shape == null:
		return nil
	case v.shape != list:
		v.items = []value{v}
	case len(v.items) > maxStopWords:
		s.refuse(key, "must have at most %d words, not %d", maxStopWords, len(v.items))
		return nil
	}
	words := []string{}
	for i, item := range v.items {
		field := fmt.Sprintf("%s[%d]", key, i)
		word, ok := s.text(field, item, maxStopWordLength)
		if item.shape == null || ok && word == "" {
			s.refuse(field, "is empty; in YAML, put a word that starts with # in double quotes")
		} else if ok && !slices.Contains(words, word) {
			s.warnOfEscape(field, word)
			words = append(words, word)
		}
	}
	return words
}
