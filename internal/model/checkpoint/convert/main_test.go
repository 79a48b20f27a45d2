package convert_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint/convert"
	"gauntlet/internal/model/checkpoint/gguf"
	"gauntlet/internal/model/checkpoint/safetensors"
	"gauntlet/internal/model/checkpoint/weights"
	"gauntlet/internal/platform/fault"
)

const (
	llama     = "LlamaForCausalLM"
	gemma3    = "Gemma3ForConditionalGeneration"
	phi3      = "Phi3ForCausalLM"
	mistral3  = "Mistral3ForConditionalGeneration"
	mistral   = "MistralForCausalLM"
	qwen2     = "Qwen2ForCausalLM"
	qwen3     = "Qwen3ForCausalLM"
	qwen3MoE  = "Qwen3MoeForCausalLM"
	qwen35    = "Qwen3_5ForCausalLM"
	qwen35MoE = "Qwen3_5MoeForCausalLM"
	wrapped   = "Qwen3_5MoeForConditionalGeneration"
)

// load reads a checkpoint of one shard.
func load(t testing.TB, dir, architecture string) (convert.Checkpoint, weights.Files) {
	t.Helper()
	shard := bytes.NewReader(read(t, dir, "model.safetensors"))
	stored, err := safetensors.ReadHeader(shard, shard.Size())
	check(t, err)
	c := convert.Checkpoint{Name: "org/model", Architecture: architecture, Config: read(t, dir, "config.json"), Tensors: weights.Set{}}
	for _, tensor := range stored {
		c.Tensors[tensor.Name] = weights.Stored("shard", tensor)
	}
	c.Tokenizer, err = convert.ReadTokenizerSettings(folder(dir))
	check(t, err)
	return c, weights.Files{"shard": shard}
}

// converted returns the GGUF file for c, with the tokenizer in dir.
func converted(t testing.TB, dir string, c convert.Checkpoint, files weights.Files) []byte {
	t.Helper()
	model, err := convert.New(c)
	check(t, err)
	var file bytes.Buffer
	conversion, err := model.Start(t.Context(), &file, bytes.NewReader(read(t, dir, "tokenizer.json")))
	check(t, err)
	check(t, conversion.Finish(t.Context(), files, func(int64) {}))
	return file.Bytes()
}

func header(t testing.TB, file []byte) *gguf.Header {
	t.Helper()
	h, err := gguf.ReadHeader(bytes.NewReader(file), int64(len(file)))
	check(t, err)
	return h
}

// wantRefusal checks that c is refused for good, with no file to read, in words that give a cause and a next step.
func wantRefusal(t *testing.T, c convert.Checkpoint, code fault.Code, says string) {
	t.Helper()
	_, err := convert.New(c)
	if !fault.Is(err, code) || fault.Retryable(err) || !strings.Contains(err.Error(), says) || fault.From(err).Hint == "" {
		t.Errorf("got %v, want %s saying %q", err, code, says)
	}
}

type folder string

func (f folder) ReadFile(name string) ([]byte, error) {
	return os.ReadFile(filepath.Join(string(f), name))
}

func (f folder) ReadJSON(name string, v any) error {
	content, err := f.ReadFile(name)
	if err != nil {
		return err
	}
	return json.Unmarshal(content, v)
}

// with returns the JSON object with more members, which win over those of the same name.
func with(object []byte, members string) []byte {
	return []byte(string(object[:len(object)-1]) + "," + members + "}")
}

func read(t testing.TB, path ...string) []byte {
	content, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return content
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
