package convert

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// step is a normalizer, pre-tokenizer or post-processor of tokenizer.json, or a sequence of them.
type step struct {
	Type          string `json:"type"`
	Normalizers   []step `json:"normalizers"`
	PreTokenizers []step `json:"pretokenizers"`
	Processors    []step `json:"processors"`

	Pattern struct {
		Regex string `json:"Regex"`
	} `json:"pattern"`
	UseRegex         *bool  `json:"use_regex"`
	IndividualDigits bool   `json:"individual_digits"`
	AddPrefixSpace   bool   `json:"add_prefix_space"`
	PrependScheme    string `json:"prepend_scheme"`

	// Of BERT's normalizer.
	Clean        *bool `json:"clean_text"`
	Lower        *bool `json:"lowercase"`
	StripAccents *bool `json:"strip_accents"`
	SplitHan     *bool `json:"handle_chinese_chars"`

	// A post-processor has either the two tokens that go around a text, or a template.
	Start     *namedID `json:"cls"`
	Separator *namedID `json:"sep"`
	Single    []struct {
		SpecialToken *templatePart `json:"SpecialToken"`
		Sequence     templatePart  `json:"Sequence"`
	} `json:"single"`
	SpecialTokens map[string]struct {
		IDs []int `json:"ids"`
	} `json:"special_tokens"`
}

type templatePart struct {
	Name   string `json:"id"`
	TypeID int    `json:"type_id"`
}

// flatten returns the steps that s runs, in order.
func (s step) flatten() []step {
	if s.Type != "Sequence" {
		return []step{s}
	}
	var steps []step
	for _, inner := range slices.Concat(s.Normalizers, s.PreTokenizers, s.Processors) {
		steps = append(steps, inner.flatten()...)
	}
	return steps
}

const (
	gpt2Words    = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`
	singleDigits = `\p{N}`
	llama3Words  = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
	qwen2Words   = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
	qwen35Words  = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
	gpt4oWords   = `[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|` +
		`[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|` +
		`\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+`
	tekkenWords = `[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|` +
		`[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|` +
		`\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+`
)

// splitters holds llama.cpp's name for each series of patterns that cuts text into words.
var splitters = map[string]string{
	gpt2Words:                       "gpt-2",
	singleDigits + "\n" + gpt2Words: "smollm",
	llama3Words:                     "llama-bpe",
	qwen2Words:                      "qwen2",
	qwen35Words:                     "qwen35",
	gpt4oWords:                      "gpt-4o",
	tekkenWords:                     "tekken",
}

// splitter names a byte-level tokenizer's way of cutting text. llama.cpp has these
// built in, and a near miss would feed the model tokens that it was not trained on.
func (t *tokenizer) splitter() (string, error) {
	for _, s := range t.normalizer.flatten() {
		// llama.cpp normalizes nothing. Qwen's NFC passes, as it changes no text that is already composed.
		if s.Type != "" && s.Type != "NFC" {
			return "", fmt.Errorf("it has the normalizer %.40q", s.Type)
		}
	}
	var patterns []string
	for _, s := range t.preTokenizer.flatten() {
		switch {
		case s.Type == "ByteLevel" && !s.AddPrefixSpace:
			if s.UseRegex == nil || *s.UseRegex {
				patterns = append(patterns, gpt2Words)
			}
		case s.Type == "Digits" && s.IndividualDigits:
			patterns = append(patterns, singleDigits)
		default:
			patterns = append(patterns, cmp.Or(s.Pattern.Regex, s.Type))
		}
	}
	name, ok := splitters[strings.Join(patterns, "\n")]
	if !ok {
		return "", errors.New("its pre-tokenizer is not that of GPT-2, SmolLM, Llama 3, Qwen, Phi-4 or Mistral's Tekken")
	}
	return name, nil
}

// prependsSpace reports whether a SentencePiece tokenizer puts a space before every run
// of text, which is the only prefix that llama.cpp knows. The scheme "first" puts none
// after a special token, so for a chat prompt it is nearest to having no prefix.
func (t *tokenizer) prependsSpace() bool {
	return slices.ContainsFunc(slices.Concat(t.normalizer.flatten(), t.preTokenizer.flatten()), func(s step) bool {
		always := s.PrependScheme == "always" || s.PrependScheme == "" && s.AddPrefixSpace
		return s.Type == "Prepend" || s.Type == "Metaspace" && always
	})
}

// prependsBOS reports whether the post-processor starts each text with a special token.
func (t *tokenizer) prependsBOS() bool {
	return slices.ContainsFunc(t.postProcessor.flatten(), func(s step) bool {
		return len(s.Single) > 0 && s.Single[0].SpecialToken != nil
	})
}
