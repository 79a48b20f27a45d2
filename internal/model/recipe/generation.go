package recipe

import (
	"fmt"
	"slices"
)

const (
	maxStopWords      = 64
	maxStopWordLength = 200
)

// resolveGeneration has Chaiverse's defaults, and limits wider than Chaiverse's.
func resolveGeneration(s section, defaults Defaults) GenerationParams {
	params := GenerationParams{
		Temperature:      s.between("temperature", 1, 0, 10),
		TopP:             s.number("top_p", 1, "a number above 0 and at most 1", func(p float64) bool { return 0 < p && p <= 1 }),
		MinP:             s.between("min_p", 0, 0, 1),
		TopK:             s.whole("top_k", DefaultTopK, 1, 1_000_000),
		PresencePenalty:  s.between("presence_penalty", 0, -2, 2),
		FrequencyPenalty: s.between("frequency_penalty", 0, -2, 2),
		StoppingWords:    resolveStopWords(s),
		MaxInputTokens:   s.whole("max_input_tokens", 1024, 64, 131_072),
		BestOf:           s.whole("best_of", max(defaults.BestOf, 1), 1, 128),
		MaxOutputTokens:  s.whole("max_output_tokens", 64, 1, 4096),
	}
	if params.BestOf > 1 && (params.Temperature == 0 || params.TopK == 1) {
		s.warn("best_of", "pays for %d identical samples when temperature is 0 or top_k is 1; set it to 1", params.BestOf)
	}
	return params
}

// resolveStopWords returns nil when none are given, and takes a lone word for a list of one.
func resolveStopWords(s section) []string {
	const key = "stopping_words"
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
