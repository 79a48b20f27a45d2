package quantize

import (
	"bytes"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint/safetensors"
	"gauntlet/internal/model/checkpoint/weights"
)

const (
	layer0 = "model.layers.0."
	upProj = layer0 + "mlp.up_proj.weight"
)

// A fixture is a checkpoint in memory.
type fixture struct {
	Checkpoint
	files weights.Files
	raw   map[string][]byte
}

// shapes are tensors by name.
type shapes map[string][]int64

// newFixture returns a checkpoint of Gaussian BF16 weights.
func newFixture(tensors shapes) *fixture {
	f := &fixture{Checkpoint{"org/model", []byte(`{"model_type": "qwen3_moe"}`), weights.Set{}}, weights.Files{}, map[string][]byte{}}
	for name, shape := range tensors {
		f.set(name, safetensors.BF16, gaussian(uint64(crc32.ChecksumIEEE([]byte(name))), weights.Tensor{Shape: shape}.Elements()), shape...)
	}
	return f
}

func (f *fixture) set(name string, dtype safetensors.DType, values []float32, shape ...int64) {
	f.raw[name] = encoded(dtype, values)
	f.files[name] = bytes.NewReader(f.raw[name])
	f.Tensors[name] = weights.Stored(name, safetensors.Tensor{DType: dtype, Shape: shape, Size: int64(len(f.raw[name]))})
}

func (f *fixture) values(name string) []float32 { return decoded(f.Tensors[name].DType, f.raw[name]) }

func (f *fixture) model(t testing.TB, mode Mode) *Model {
	t.Helper()
	m, err := New(f.Checkpoint, Options{Mode: mode})
	check(t, err)
	return m
}

// An output is what Write wrote, as a reader finds it.
type output struct {
	dir     string
	report  Report
	config  []byte
	tensors map[string]written
}

type written struct {
	safetensors.Tensor
	file string
	raw  []byte
}

func (f *fixture) write(t *testing.T, m *Model) output {
	t.Helper()
	out := output{dir: t.TempDir(), tensors: map[string]written{}}
	var err error
	out.report, err = m.Write(t.Context(), out.dir, f.files, nil)
	check(t, err)
	out.config = readFile(t, out.dir, configName)
	paths, _ := filepath.Glob(filepath.Join(out.dir, "*.safetensors"))
	for _, path := range paths {
		content := readFile(t, path)
		tensors, err := safetensors.ReadHeader(bytes.NewReader(content), int64(len(content)))
		check(t, err)
		for _, tensor := range tensors {
			out.tensors[tensor.Name] = written{tensor, filepath.Base(path), content[tensor.Offset:][:tensor.Size]}
		}
	}
	return out
}

// recovered multiplies a weight's codes by its scales, without the package's kernels.
func (o output) recovered(t *testing.T, name string) []float32 {
	t.Helper()
	stored, ok := o.tensors[name+"_scale"]
	if !ok {
		t.Fatalf("%s has no scales", name)
	}
	scales, values := decoded(stored.DType, stored.raw), decoded(safetensors.E4M3, o.tensors[name].raw)
	packed := o.tensors[name+"_packed"].raw
	for i := range 2 * len(packed) {
		values = append(values, int4At(packed, i))
	}
	for i := range values {
		values[i] *= scales[i/(len(values)/len(scales))]
	}
	return values
}

func int4At(codes []byte, i int) float32 { return float32(codes[i/2]>>(4*(i%2))&15) - 8 }

func gaussian(seed uint64, n int64) []float32 {
	random, values := rand.New(rand.NewPCG(seed, 0)), make([]float32, n)
	for i := range values {
		values[i] = float32(0.02 * random.NormFloat64())
	}
	return values
}

func encoded(dtype safetensors.DType, values []float32) []byte {
	raw := make([]byte, int64(len(values))*dtype.Size())
	dtype.Encode(raw, values)
	return raw
}

func decoded(dtype safetensors.DType, raw []byte) []float32 {
	values := make([]float32, int64(len(raw))/dtype.Size())
	dtype.Decode(values, raw)
	return values
}

func eachMode(t *testing.T, test func(*testing.T, Mode)) {
	for _, mode := range []Mode{FP8, W4A16} {
		t.Run(string(mode), func(t *testing.T) { test(t, mode) })
	}
}

func readFile(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return content
}

func requireError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("the error is %v, want one with %q", err, word)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
