package convert

import (
	"io"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint/gguf"
)

func FuzzAcceptedTokenizerCanBeWritten(f *testing.F) {
	f.Add(`{"added_tokens":[{"id":0,"content":"</s>","special":true}],"pre_tokenizer":{"type":"ByteLevel"},
		"model":{"type":"BPE","vocab":{"a":1,"b":2,"ab":3},"merges":["a b",["b","a"]]}}`)
	f.Add(`{"normalizer":{"type":"Sequence","normalizers":[{"type":"Prepend"}]},"model":{"byte_fallback":true,"merges":["a b"]}}`)
	f.Fuzz(func(t *testing.T, tokenizerJSON string) {
		fields, err := vocabularyFields(strings.NewReader(tokenizerJSON), TokenizerSettings{eos: "</s>"}, 8)
		if err != nil {
			return
		}
		if _, err := gguf.NewWriter(io.Discard, fields, nil); err != nil || len(fields) == 0 {
			t.Fatalf("%d fields, %v", len(fields), err)
		}
	})
}
