package lora_test

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"gauntlet/internal/model/checkpoint/lora"
	"gauntlet/internal/model/checkpoint/safetensors"
	"gauntlet/internal/model/checkpoint/weights"
)

const (
	query     = "model.layers.0.self_attn.q_proj"
	experts   = "model.layers.0.mlp.experts"
	embedding = "model.embed_tokens"
	head      = "lm_head"
)

// shapes describes tensors by name.
type shapes map[string][]int64

func (s shapes) and(name string, shape ...int64) shapes {
	s[name] = shape
	return s
}

func (s shapes) linear(module string, outputs, rank, inputs int64) shapes {
	return s.and(module+".lora_A.weight", rank, inputs).and(module+".lora_B.weight", outputs, rank)
}

func (s shapes) embedding(tokens, rank, width int64) shapes {
	return s.and(embedding+".lora_embedding_A", rank, tokens).and(embedding+".lora_embedding_B", width, rank)
}

// scene is an F32 base and an adapter, with values so short that no sum of their products is rounded.
type scene struct {
	settings, baseConfig string // settings are added to an adapter's config of rank 2 and scale 3
	base, adapter        shapes
}

type merged struct {
	testing.TB
	files                 weights.Files
	base, adapter, result weights.Set
	config                string
	err                   error
}

func (s scene) config() []byte {
	return fmt.Appendf(nil, `{%s "peft_type":"LORA","peft_version":"0.19.0","r":2,"lora_alpha":6}`, s.settings)
}

func (s scene) merge(t testing.TB) *merged {
	m := &merged{TB: t, files: weights.Files{}}
	m.base, m.adapter = m.store(s.base, safetensors.F32), m.store(s.adapter, safetensors.F32)
	return m.run(s.config(), cmp.Or(s.baseConfig, `{"model_type":"qwen3_moe"}`))
}

func (m *merged) run(config []byte, baseConfig string) *merged {
	saved := weights.Set{}
	for name, tensor := range m.adapter {
		saved["base_model.model."+name] = tensor
	}
	var adapter *lora.Adapter
	if adapter, m.err = lora.Read("me/adapter", config, saved); m.err == nil {
		m.result, config, m.err = adapter.Merge("org/base", []byte(baseConfig), m.base)
		m.config = string(config)
	}
	return m
}

func (m *merged) store(tensors shapes, dtype safetensors.DType) weights.Set {
	set := weights.Set{}
	for name, shape := range tensors {
		random, values := rand.New(rand.NewPCG(1, uint64(len(m.files)))), make([]float32, weights.Tensor{Shape: shape}.Elements())
		for i := range values {
			values[i] = float32(random.IntN(255)-127) / 16
		}
		set[name] = m.tensor(dtype, values, shape...)
	}
	return set
}

func (m *merged) tensor(dtype safetensors.DType, values []float32, shape ...int64) weights.Tensor {
	file, content := fmt.Sprint(len(m.files)), make([]byte, int64(len(values))*dtype.Size())
	dtype.Encode(content, values)
	m.files[file] = bytes.NewReader(content)
	return weights.Stored(file, safetensors.Tensor{DType: dtype, Shape: shape, Size: int64(len(content))})
}

func (m *merged) values(tensor weights.Tensor) []float32 {
	m.Helper()
	if m.err != nil || tensor.Shape == nil {
		m.Fatalf("got %q and %v", m.result.Names(), m.err)
	}
	content, err := io.ReadAll(tensor.Open(m.files))
	if err != nil {
		m.Fatal(err)
	}
	values := make([]float32, tensor.Elements())
	tensor.DType.Decode(values, content)
	return values
}

// product returns B·A of the adapter's tensors, by row and column.
func (m *merged) product(b, a string) func(i, j int64) float32 {
	left, right, shape := m.values(m.adapter[b]), m.values(m.adapter[a]), m.adapter[a].Shape
	return func(i, j int64) (sum float32) {
		for k := range shape[0] {
			sum += left[i*shape[0]+k] * right[k*shape[1]+j]
		}
		return sum
	}
}

func (m *merged) linear(module string) func(i, j int64) float32 {
	return m.product(module+".lora_B.weight", module+".lora_A.weight")
}

func transposed(f func(i, j int64) float32) func(i, j int64) float32 {
	return func(i, j int64) float32 { return f(j, i) }
}

// wantSum checks that a module's weight came out as from + scale·change.
func (m *merged) wantSum(module string, from weights.Tensor, scale float32, change func(i, j int64) float32) {
	m.Helper()
	want := m.values(from)
	for i := range int64(len(want)) {
		want[i] += scale * change(i/from.Shape[1], i%from.Shape[1])
	}
	m.want(module+".weight", m.tensor(safetensors.F32, want, from.Shape...))
}

func (m *merged) want(name string, want weights.Tensor) {
	m.Helper()
	if got := m.result[name]; !slices.Equal(m.values(got), m.values(want)) || !slices.Equal(got.Shape, want.Shape) {
		m.Errorf("%s, of shape %d, is not the tensor of shape %d that was expected", name, got.Shape, want.Shape)
	}
}
