package convert

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"gauntlet/internal/model/checkpoint/gguf"
)

// tokenType tells llama.cpp how to find a token in text, and how to print it.
type tokenType int32

const (
	normalToken tokenType = iota + 1
	unknownToken
	controlToken // found only in text that may hold special tokens
	userToken    // found in any text
	unusedToken
	byteToken
)

// vocabularyFields returns the metadata of a tokenizer, for a model with size ids.
func vocabularyFields(tokenizerJSON io.Reader, settings TokenizerSettings, size int64) ([]gguf.Field, error) {
	t, err := readTokenizer(tokenizerJSON, size, bytePairs)
	if err != nil {
		return nil, err
	}
	return t.fields(settings)
}

// fields returns the metadata of a tokenizer that merges pairs.
func (t *tokenizer) fields(settings TokenizerSettings) ([]gguf.Field, error) {
	if len(t.merges) == 0 {
		return nil, errors.New("it has no merges")
	}
	types := t.completeTokens()
	algorithm := t.byteLevelFields
	if t.byteFallback {
		algorithm = t.sentencePieceFields
	}
	fields, err := algorithm(types)
	if err != nil {
		return nil, err
	}
	special, err := t.specialFields(settings)
	if err != nil {
		return nil, err
	}
	return slices.Concat(fields, special, []gguf.Field{
		gguf.Strings("tokenizer.ggml.tokens", t.tokens),
		gguf.Int32s("tokenizer.ggml.token_type", types),
	}), nil
}

// completeTokens puts the added tokens in place, names the ids that are left, and types them all.
func (t *tokenizer) completeTokens() []tokenType {
	types := slices.Repeat([]tokenType{normalToken}, len(t.tokens))
	for _, added := range t.added {
		// A fine-tune may add a padding token and no row for it. The model never saw that token.
		if added.ID < 0 || added.ID >= int64(len(t.tokens)) {
			continue
		}
		t.tokens[added.ID], types[added.ID] = added.Content, userToken
		// Fine-tunes often add their turn markers as ordinary tokens, which a user could then type.
		if added.Special || strings.HasPrefix(added.Content, "<|") && strings.HasSuffix(added.Content, "|>") {
			types[added.ID] = controlToken
		} else if t.byteFallback && strings.Trim(added.Content, "▁") == "" { // Gemma's runs of spaces, which would be printed as they are spelled
			types[added.ID] = normalToken
		}
	}
	for id, token := range t.tokens {
		if token == "" {
			t.tokens[id], types[id] = fmt.Sprintf("[PAD%d]", id), unusedToken
		}
	}
	return types
}

func (t *tokenizer) byteLevelFields([]tokenType) ([]gguf.Field, error) {
	splitter, err := t.splitter()
	return []gguf.Field{
		gguf.String("tokenizer.ggml.model", "gpt2"),
		gguf.String("tokenizer.ggml.pre", splitter),
		gguf.Strings("tokenizer.ggml.merges", t.merges),
	}, err
}

// sentencePieceFields also marks the byte tokens and the unknown token in types.
// llama.cpp joins whichever neighbours make the best-scored token, so a token's
// score is minus the rank of the first merge that makes it.
func (t *tokenizer) sentencePieceFields(types []tokenType) ([]gguf.Field, error) {
	ids := make(map[string]uint32, len(t.tokens))
	for id, token := range t.tokens {
		ids[token] = uint32(id)
	}
	scores := slices.Repeat([]float32{-float32(len(t.merges))}, len(t.tokens))
	for rank, merge := range slices.Backward(t.merges) {
		if id, ok := ids[strings.Replace(merge, " ", "", 1)]; ok {
			scores[id] = -float32(rank)
		}
	}
	for b := range 256 {
		id, ok := ids[fmt.Sprintf("<0x%02X>", b)]
		if ok {
			types[id] = byteToken
		} else if _, plain := ids[string([]byte{byte(b)})]; !plain {
			return nil, fmt.Errorf("it has no token for the byte 0x%02X", b)
		}
	}
	fields := []gguf.Field{
		gguf.String("tokenizer.ggml.model", "llama"),
		gguf.Float32s("tokenizer.ggml.scores", scores),
		gguf.Bool("tokenizer.ggml.add_space_prefix", t.prependsSpace()),
	}
	if t.trimsLikePhi3() { // The name is the only way to ask llama.cpp for it.
		fields = append(fields, gguf.String("general.name", "phi3"))
	}
	if id, ok := ids[t.unknown]; ok {
		types[id] = unknownToken
		fields = append(fields, gguf.Uint32("tokenizer.ggml.unknown_token_id", id))
	}
	return fields, nil
}

// trimsLikePhi3 reports whether turn markers take in the white space after them, in a vocabulary that has Phi-3's other tokens.
func (t *tokenizer) trimsLikePhi3() bool {
	return slices.ContainsFunc(t.added, func(a addedToken) bool { return a.Content == "<|end|>" && a.TrimsRight }) &&
		!slices.ContainsFunc([]string{"<s>", "</s>", "<unk>", "<|endoftext|>"}, func(token string) bool { return !slices.Contains(t.tokens, token) })
}

// endKeys name the tokens at which llama.cpp ends a reply.
var endKeys = []string{"eos", "eot", "eom", "fim_pad", "fim_rep", "fim_sep"}

// specialFields says which tokens begin and end a text.
func (t *tokenizer) specialFields(s TokenizerSettings) ([]gguf.Field, error) {
	begin, end := t.ids(s.bos, s.bosIDs), t.ids(s.eos, s.eosIDs)
	if len(end) == 0 {
		return nil, errors.New("neither tokenizer_config.json nor config.json names an end-of-text token in it")
	}
	if len(end) > len(endKeys) {
		return nil, fmt.Errorf("%d of its tokens end a reply, and llama.cpp takes %d", len(end), len(endKeys))
	}
	addBOS := t.prependsBOS()
	if s.addBOS != nil {
		addBOS = *s.addBOS
	}
	fields := []gguf.Field{gguf.Bool("tokenizer.ggml.add_bos_token", addBOS && len(begin) > 0)}
	if len(begin) > 0 {
		fields = append(fields, gguf.Uint32("tokenizer.ggml.bos_token_id", begin[0]))
	}
	for i, id := range end {
		fields = append(fields, gguf.Uint32("tokenizer.ggml."+endKeys[i]+"_token_id", id))
	}
	if s.Templates.Default != "" {
		fields = append(fields, gguf.String("tokenizer.chat_template", s.Templates.Default))
	}
	if s.Templates.ToolUse != "" {
		fields = append(fields, gguf.String("tokenizer.chat_template.tool_use", s.Templates.ToolUse))
	}
	return fields, nil
}

// ids returns the id of token and then the others, less repeats and ids that do not exist.
func (t *tokenizer) ids(token string, others []int) []uint32 {
	var ids []uint32
	for _, id := range append([]int{slices.Index(t.tokens, token)}, others...) {
		if id >= 0 && id < len(t.tokens) && !slices.Contains(ids, uint32(id)) {
			ids = append(ids, uint32(id))
		}
	}
	return ids
}
