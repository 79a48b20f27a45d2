// Package modeltest writes small checkpoints of each family with seeded random weights,
// for tests. They are real enough for llama.cpp to quantize and serve, in a
// blink. Their tokenizer encodes any text. They write only printable ASCII and
// newlines, and never end a reply of their own accord.
package modeltest

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/safetensors"
)

// ContextLength is that of every model here, in tokens.
const ContextLength = 8192

// ChatTemplate is the ChatML template of every model here.
const ChatTemplate = "{% for message in messages %}<|im_start|>{{ message['role'] }}\n{{ message['content'] }}<|im_end|>\n{% endfor %}" +
	"{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"

// Tiny returns a new folder that holds the default [Llama].
func Tiny(t testing.TB) string {
	t.Helper()
	return Llama{}.Write(t)
}

// TinyGGUF returns the path of a new GGUF file that holds the default [Llama]. It needs no llama.cpp.
func TinyGGUF(t testing.TB) string {
	t.Helper()
	return GGUF(t, Tiny(t))
}

// GGUF converts the checkpoint in dir, without quantizing it, and returns the file's path.
func GGUF(t testing.TB, dir string) string {
	t.Helper()
	source, err := Open(t, dir)
	check(t, err)
	plan, err := source.Plan(t.Context(), "none", checkpoint.Target{})
	check(t, err)
	dst := t.TempDir()
	built, err := checkpoint.Builder{Downloads: t.TempDir()}.Build(t.Context(), plan, dst, checkpoint.Reporter{})
	check(t, err)
	return filepath.Join(dst, built.Weights)
}

// Llama describes a checkpoint. Its zero value has 2 layers of width 64, in BF16.
type Llama struct {
	// Seed chooses the weights. Their values do not depend on DType or Shards.
	Seed                    uint64
	Layers, Hidden          int64
	Heads, KVHeads, HeadDim int64
	// Vocabulary, if it is set, is the number of tokens, with about two merges for each.
	Vocabulary int64
	DType      safetensors.DType
	Shards     int
	// Tied makes the embedding the head too. Such a model may write any token.
	Tied bool
	// Edit, if it is set, changes the list of tensors before they are written.
	Edit func([]Tensor) []Tensor

	family family
}

// Write returns a new folder that holds the checkpoint.
func (m Llama) Write(t testing.TB) string {
	t.Helper()
	return m.WriteAs(t, "LlamaForCausalLM")
}

// WriteAs returns a new folder that holds a checkpoint of m's size in one of the [Architectures],
// with its tensors named as on the Hub. Edit sees that architecture's tensors.
func (m Llama) WriteAs(t testing.TB, architecture string) string {
	t.Helper()
	if m.family = families[architecture]; m.family == (family{}) {
		t.Fatalf("modeltest cannot write a %s", architecture)
	}
	m.Layers, m.Hidden = cmp.Or(m.Layers, 2), cmp.Or(m.Hidden, 64)
	m.Heads, m.KVHeads = cmp.Or(m.Heads, 2), cmp.Or(m.KVHeads, 1)
	m.HeadDim, m.DType = cmp.Or(m.HeadDim, m.Hidden/m.Heads), cmp.Or(m.DType, safetensors.BF16)
	tokens := newVocabulary(int(m.Vocabulary))
	m.Vocabulary = (int64(len(tokens.texts)) + 31) / 32 * 32

	dir := filepath.Join(t.TempDir(), "tiny")
	check(t, os.Mkdir(dir, 0o755))
	tokens.write(t, dir)
	m.writeWeights(t, dir, tokens)
	writeJSON(t, dir, "config.json", m.family.config(architecture, object{
		"vocab_size": m.Vocabulary, "max_position_embeddings": ContextLength, "hidden_act": "silu",
		"num_hidden_layers": m.Layers, "hidden_size": m.Hidden, "intermediate_size": 2 * m.Hidden,
		"num_attention_heads": m.Heads, "num_key_value_heads": m.KVHeads, "head_dim": m.HeadDim,
		"rms_norm_eps": 1e-5, "rope_theta": 10_000, "tie_word_embeddings": m.Tied,
		"bos_token_id": 0, "eos_token_id": 2,
	}))
	return dir
}

// SetJSON sets one key at the top of a JSON file in dir. value is JSON text.
func SetJSON(t testing.TB, dir, file, key, value string) {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, file))
	check(t, err)
	var fields map[string]json.RawMessage
	check(t, json.Unmarshal(content, &fields))
	fields[key] = json.RawMessage(value)
	writeJSON(t, dir, file, fields)
}

type object = map[string]any

func writeJSON(t testing.TB, dir, name string, v any) {
	t.Helper()
	content, err := json.Marshal(v)
	check(t, err)
	check(t, os.WriteFile(filepath.Join(dir, name), content, 0o644))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Open inspects a folder or a GGUF file.
func Open(t testing.TB, path string) (*checkpoint.Source, error) {
	path, err := filepath.Abs(path)
	check(t, err)
	return checkpoint.Places{}.Open(t.Context(), checkpoint.Origin{Repo: path})
}
