package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"gauntlet/internal/model/checkpoint/ends"
	"gauntlet/internal/model/checkpoint/gguf"
)

// wordPieceFields puts the tokenizer into e. The GGUF file gets only as much
// of it as llama.cpp needs to load the model, which is then sent ids.
func (t *tokenizer) wordPieceFields(s TokenizerSettings, e *ends.Ends) ([]gguf.Field, error) {
	if err := cmp.Or(t.checkWordPiece(), t.frame(e)); err != nil {
		return nil, err
	}
	w := &ends.WordPiece{Pieces: map[string]int{}, Special: map[string]int{}}
	for id, token := range t.tokens {
		if token != "" {
			w.Pieces[token] = id
		}
	}
	for _, added := range t.added {
		if !added.Special {
			return nil, fmt.Errorf("it has the added word %.40q", added.Content)
		}
		if added.Content != "" && 0 <= added.ID && added.ID < int64(len(t.tokens)) {
			w.Special[added.Content] = int(added.ID)
		}
	}
	var known bool
	if w.Unknown, known = w.Pieces[t.unknown]; !known {
		return nil, errors.New("it has no token for unknown words")
	}
	// As in transformers, the settings go before tokenizer.json.
	w.Lower = *cmp.Or(s.old.Lower, t.normalizer.Lower, new(true))
	w.StripAccents = *cmp.Or(s.old.StripAccents, t.normalizer.StripAccents, &w.Lower)
	w.SplitHan = *cmp.Or(s.old.SplitHan, t.normalizer.SplitHan, new(true))
	e.WordPiece = w

	names := make([]string, len(t.tokens))
	for id := range names {
		names[id] = fmt.Sprintf("[%d]", id)
	}
	fields := []gguf.Field{gguf.String("tokenizer.ggml.model", "bert"), gguf.Strings("tokenizer.ggml.tokens", names)}
	for _, role := range []string{"bos", "unknown", "seperator", "padding", "mask"} { // as llama.cpp spells them
		fields = append(fields, gguf.Uint32("tokenizer.ggml."+role+"_token_id", uint32(w.Unknown)))
	}
	return fields, nil
}

func (t *tokenizer) checkWordPiece() error {
	switch {
	case t.normalizer.Type != "BertNormalizer" || t.preTokenizer.Type != "BertPreTokenizer" || !*cmp.Or(t.normalizer.Clean, new(true)):
		return errors.New("it does not clean and split text as BERT does")
	case cmp.Or(t.continuation, ends.Continuation) != ends.Continuation || cmp.Or(t.maxWordLength, ends.MaxWordLength) != ends.MaxWordLength:
		return errors.New("it does not split words as BERT does")
	}
	return nil
}

// namedID is a token as a post-processor gives it: ["<s>", 0].
type namedID struct{ id int }

func (n *namedID) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &[]any{new(string), &n.id})
}

// frame tells e what the tokenizer does around the splitting itself.
func (t *tokenizer) frame(e *ends.Ends) error {
	e.Composed = slices.ContainsFunc(t.normalizer.flatten(), func(s step) bool { return s.Type == "NFC" })
	for _, s := range t.postProcessor.flatten() {
		if s.Start != nil && s.Separator != nil {
			e.Before, e.After = []int{s.Start.id}, []int{s.Separator.id}
		}
		side := &e.Before
		for _, part := range s.Single {
			switch {
			case part.SpecialToken == nil && part.Sequence.TypeID != 0, part.SpecialToken != nil && part.SpecialToken.TypeID != 0:
				return errors.New("it gives a single text several token types")
			case part.SpecialToken == nil:
				side = &e.After
			default:
				*side = append(*side, s.SpecialTokens[part.SpecialToken.Name].IDs...)
			}
		}
	}
	if slices.ContainsFunc(slices.Concat(e.Before, e.After), func(id int) bool { return id < 0 || id >= len(t.tokens) }) {
		return errors.New("it adds a token that the model does not have")
	}
	return nil
}
