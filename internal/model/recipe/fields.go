package recipe

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

const (
	defaultsKey = "defaults"
	extraKey    = "extra"
	goalKey     = "goal"
)

var (
	topFields = []string{
		"model_repo", "revision", "base_repo", "base_revision", "model_name", "quantization", "reward_model", "cluster",
		"endpoint", goalKey, defaultsKey, "generation_params", "formatter", "preset", "reward_formatter",
		"submission_type", "submissions", "weights",
		"function", "platform", "cluster_name", "validate_params", "reward_repo", "hf_token", "hf_auth_token",
	}
	generationFields = []string{
		"temperature", "top_p", "min_p", "top_k", "presence_penalty", "frequency_penalty",
		"stopping_words", "max_input_tokens", "best_of", "max_output_tokens", "repetition_penalty", "seed",
		"dry_multiplier", "dry_base", "dry_allowed_length", "dry_penalty_last_n", "dry_sequence_breakers",
		"xtc_probability", "xtc_threshold", "reasoning_effort", extraKey,
	}
	formatterFields = []string{
		"memory_template", "prompt_template", "bot_template", "user_template", "response_template",
		"truncate_by_message", "preset",
	}
	endpointFields = []string{"name", "url", "model", "dialect"}
	tokenKeys      = []string{"hf_token", "hf_auth_token"}
	listFields     = []string{"stopping_words", "dry_sequence_breakers", "submissions", "weights"}

	// sectionFields lists the fields of each object in a recipe, by its path.
	sectionFields = map[string][]string{
		"": topFields, "generation_params": generationFields, "endpoint": endpointFields,
		"formatter": formatterFields, "reward_formatter": formatterFields,
	}

	// foreignNames maps what other tools call a field, folded, to our path for it.
	foreignNames = map[string]string{
		"base": "base_repo", "basemodel": "base_repo",
		"model": "model_repo", "repo": "model_repo", "name": "model_name", "token": "hf_token",
		"sweeps": sweepKey, "grid": sweepKey, "matrix": sweepKey,
		"url": "endpoint.url", "baseurl": "endpoint.url", "dialect": "endpoint.dialect",
		"params": "generation_params", "samplingparams": "generation_params",
		"n": "generation_params.best_of", "temp": "generation_params.temperature",
		"repeatpenalty": "generation_params.repetition_penalty", "reppen": "generation_params.repetition_penalty",
		"stop": "generation_params.stopping_words", "stopwords": "generation_params.stopping_words",
		"maxtokens": "generation_params.max_output_tokens", "maxnewtokens": "generation_params.max_output_tokens",
	}

	properKeys = func() map[string]string {
		keys := map[string]string{sweepKey: sweepKey}
		for _, key := range slices.Concat(topFields, generationFields, formatterFields, endpointFields) {
			keys[fold(key)] = key
		}
		return keys
	}()
)

// fold drops case and separators, so that top_p, TOP-P and topP compare equal.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == '.' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// properKey returns the field that key spells, or else key.
func properKey(key string) string {
	if proper, ok := properKeys[fold(key)]; ok {
		return proper
	}
	return key
}

// homeOf returns the section in which a bare field name belongs. An endpoint's
// fields have none: `model` or `name` alone would more likely mean something else.
func homeOf(key string) (section string, ok bool) {
	for _, section := range []string{"", "generation_params", "formatter"} {
		if slices.Contains(sectionFields[section], key) {
			return section, true
		}
	}
	return "", false
}

func dotted(section, key string) string {
	if section == "" {
		return key
	}
	return section + "." + key
}

// unknownField says what to do about a key that its section does not have.
func unknownField(section, key string) string {
	if key == sweepKey {
		return "belongs at the top of a file for `gauntlet submit`, which sends each combination as a recipe of its own"
	}
	if home, ok := homeOf(key); ok && home == "" {
		return "belongs at the top of the recipe"
	} else if ok {
		return "belongs in " + home
	}
	if path, ok := foreignNames[fold(key)]; ok {
		return fmt.Sprintf("is not a field; did you mean %s?", path)
	}
	if near, ok := nearest(key, sectionFields[section]); ok {
		return fmt.Sprintf("is not a field; did you mean %s?", near)
	}
	if near, ok := nearest(key, slices.Concat(topFields, generationFields, formatterFields)); ok {
		home, _ := homeOf(near)
		return fmt.Sprintf("is not a field; did you mean %s?", dotted(home, near))
	}
	fields := strings.Join(slices.DeleteFunc(slices.Clone(sectionFields[section]), isIgnored), ", ")
	if section == "generation_params" {
		fields += ", which takes any that the engine knows"
	}
	return "is not a field; the fields here are " + fields
}

// nearest returns the choice that word most likely misspells.
func nearest(word string, choices []string) (best string, ok bool) {
	word = fold(clip(word))
	within := min(1+len(word)/4, 3)
	for _, choice := range choices {
		if d := levenshtein.ComputeDistance(word, fold(choice)); d <= within {
			best, ok, within = choice, true, d-1
		}
	}
	return best, ok
}

// clip makes a developer's text safe to repeat in a message: short, and on one line.
func clip(s string) string {
	const most = 60
	if runes := []rune(s); len(runes) > most {
		s = string(runes[:most]) + "…"
	}
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return unicode.ReplacementChar
		}
		return r
	}, s)
}
