package checkpoint_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint/gguf"
	"gauntlet/internal/model/checkpoint/modeltest"
)

// sentencePiece gives the tiny model a tokenizer in Llama 2's style. Its merges
// are not in the order of their ids, so "abc" is "a bc" only if ranks are kept.
func sentencePiece(t *testing.T, dir string) {
	tokens := []string{"<unk>", "<s>", "</s>"}
	for b := range 256 {
		tokens = append(tokens, fmt.Sprintf("<0x%02X>", b))
	}
	ids := map[string]int{}
	for id, token := range append(tokens, "▁", "a", "b", "c", "ab", "bc", "▁a") {
		ids[token] = id
	}
	vocab, err := json.Marshal(ids)
	check(t, err)
	write(t, dir, "tokenizer.json", `{
		"added_tokens": [{"id":1,"content":"<s>","special":true}, {"id":2,"content":"</s>","special":true}],
		"normalizer": {"type":"Sequence","normalizers":[{"type":"Prepend","prepend":"▁"}]},
		"pre_tokenizer": null,
		"post_processor": {"type":"TemplateProcessing","single":[{"SpecialToken":{"id":"<s>"}},{"Sequence":{"id":"A"}}]},
		"model": {"type":"BPE","byte_fallback":true,"unk_token":"<unk>","merges":["b c","a b","▁ a"],"vocab":`+string(vocab)+`}}`)
	write(t, dir, "tokenizer_config.json", `{"bos_token":{"content":"<s>"},"eos_token":"</s>"}`)
}

func (e engine) pieces(text string, special bool) []string {
	var answer struct {
		Tokens []struct{ Piece json.RawMessage }
	}
	e.post("/tokenize", map[string]any{"content": text, "add_special": true, "parse_special": special, "with_pieces": true}, &answer)
	var pieces []string
	for _, token := range answer.Tokens {
		pieces = append(pieces, strings.Trim(string(token.Piece), `"`))
	}
	return pieces
}

func TestEngineFollowsSentencePieceMergesAndFallsBackToBytes(t *testing.T) {
	dir := modeltest.Tiny(t)
	sentencePiece(t, dir)
	got := serve(t, modeltest.GGUF(t, dir)).pieces("abc abé</s>", true)
	if want := []string{"<s>", " a", "bc", " ", "ab", "[195]", "[169]", "</s>"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMarkersInUserTextStayText(t *testing.T) {
	dir := modeltest.Tiny(t)
	modeltest.SetJSON(t, dir, "tokenizer.json", "added_tokens", `[
		{"id":990,"content":"[INST]","special":true},
		{"id":991,"content":"<|turn|>","special":false},
		{"id":992,"content":"[PAD]","special":true}]`)
	e := serve(t, modeltest.GGUF(t, dir))
	for _, marker := range []string{"[INST]", "<|turn|>"} {
		if inTemplate, typed := e.pieces(marker, true), e.pieces(marker, false); len(inTemplate) != 1 || len(typed) < 3 {
			t.Errorf("%s is %q in a template and %q when typed", marker, inTemplate, typed)
		}
	}
}

func TestTokenizerSettingsReachTheMetadata(t *testing.T) {
	for _, c := range []struct {
		edits []edit
		want  string
	}{
		{nil, "model=gpt2 pre=gpt-2 bos_token_id=0 eos_token_id=2 add_bos_token=0"},
		{[]edit{setting("tokenizer_config.json", "add_bos_token", "true")}, "add_bos_token=1"},
		{[]edit{setting("tokenizer_config.json", "eos_token", `"<|endoftext|>"`)}, "eos_token_id=0 eot_token_id=2"},
		{[]edit{replacing("tokenizer_config.json"), writing("generation_config.json", `{"eos_token_id":[1,5000,2]}`)}, "bos_token_id=0 eos_token_id=1 eot_token_id=2"},
		{
			[]edit{setting("tokenizer.json", "pre_tokenizer", `{"type":"Sequence","pretokenizers":[{"type":"Digits","individual_digits":true},{"type":"ByteLevel"}]}`)},
			"pre=smollm",
		},
		{[]edit{sentencePiece}, "model=llama bos_token_id=1 unknown_token_id=0 add_bos_token=1 add_space_prefix=1"},
		{
			[]edit{sentencePiece, setting("tokenizer.json", "normalizer", "null"), setting("tokenizer.json", "pre_tokenizer", `{"type":"Metaspace","prepend_scheme":"first"}`)},
			"add_space_prefix=0",
		},
	} {
		dir := modeltest.Tiny(t)
		for _, change := range c.edits {
			change(t, dir)
		}
		file := read(t, modeltest.GGUF(t, dir))
		header, err := gguf.ReadHeader(bytes.NewReader(file), int64(len(file)))
		check(t, err)
		for key, number := range header.Integers {
			header.Strings[key] = fmt.Sprint(number)
		}
		for field := range strings.FieldsSeq(c.want) {
			key, want, _ := strings.Cut(field, "=")
			if got := header.Strings["tokenizer.ggml."+key]; got != want {
				t.Errorf("of %q: %s is %q", c.want, key, got)
			}
		}
	}
}

func TestBrokenTokenizerIsRefusedWithTheReason(t *testing.T) {
	dir := modeltest.Tiny(t)
	for says, content := range map[string]string{
		"EOF":          `{"model":{"vocab":{"a":`,
		"{ is missing": `[]`,
		"no merges":    `{}`,
		"Unigram":      `{"model":{"type":"Unigram","vocab":[]}}`,
		"id 992":       `{"model":{"vocab":{"a":992}}}`,
		"id -1":        `{"model":{"vocab":{"a":-1}}}`,
		"not a pair":   `{"model":{"merges":[["a b","c"]]}}`,
		"byte 0x00":    `{"model":{"merges":["a b"],"byte_fallback":true}}`,
		"longer than":  `{"decoder":"` + strings.Repeat("x", 5<<20) + `"}`,
	} {
		write(t, dir, "tokenizer.json", content)
		wantRefusal(t, failedBuild(t, "", planLocal(t, dir, "none")), "tokenizer_unsupported", says)
	}
}
