package quantize

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gauntlet/internal/model/checkpoint/safetensors"
)

func TestEachModeWritesTheTensorsThatVLLMLoads(t *testing.T) {
	f := newFixture(shapes{upProj: {64, 576}})
	for mode, want := range map[Mode]map[string]string{
		None:  {upProj: "BF16 [64 576]"},
		FP8:   {upProj: "F8_E4M3 [64 576]", upProj + "_scale": "BF16 [64 1]"},
		W4A16: {upProj + "_packed": "I32 [64 72]", upProj + "_scale": "BF16 [64 9]", upProj + "_shape": "I64 [2]"},
	} {
		out, got := f.write(t, f.model(t, mode)), map[string]string{}
		for name, tensor := range out.tensors {
			got[name] = fmt.Sprint(tensor.DType, " ", tensor.Shape)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", mode, diff)
		}
		if shape := out.tensors[upProj+"_shape"].raw; mode == W4A16 && fmt.Sprintf("%x", shape) != "40000000000000004002000000000000" {
			t.Errorf("the stored shape is %x, want 64 and 576", shape)
		}
	}
}

func lossOf(got, want []float32) (l loss) {
	for i, x := range want {
		l = l.plus(loss{float64((got[i] - x) * (got[i] - x)), float64(x * x)})
	}
	return l
}

func TestWeightsComeBackCloseFromEveryTypeAndShape(t *testing.T) {
	limits := map[Mode]float64{FP8: 0.03, W4A16: 0.12}
	for _, c := range []struct {
		dtype         safetensors.DType
		rows, columns int64
		modes         []Mode
	}{
		{safetensors.BF16, jobValues/4224 + 2, 4224, []Mode{FP8, W4A16}}, // two jobs, and chunks that end within rows
		{safetensors.F16, 40, 96, []Mode{FP8, W4A16}},
		{safetensors.F32, 40, 192, []Mode{FP8, W4A16}},
		{safetensors.BF16, 70, 33, []Mode{FP8}},
		{safetensors.BF16, 2, maxWidth, []Mode{FP8}},
	} {
		f := newFixture(nil)
		f.set(upProj, c.dtype, gaussian(1, c.rows*c.columns), c.rows, c.columns)
		for _, mode := range c.modes {
			out := f.write(t, f.model(t, mode))
			got := lossOf(out.recovered(t, upProj), f.values(upProj)).relative()
			if got > limits[mode] || math.Abs(got-out.report.Error) > 1e-6 {
				t.Errorf("%s from %v: the error is %g, and is reported as %g", mode, c, got, out.report.Error)
			}
		}
	}
}

func TestZerosGetTheSmallestStepOfTheirTypeAsAScale(t *testing.T) {
	eachMode(t, func(t *testing.T, mode Mode) {
		for dtype, want := range map[safetensors.DType]float32{safetensors.BF16: 0x1p-7, safetensors.F16: 0x1p-10, safetensors.F32: 0x1p-23} {
			f := newFixture(nil)
			f.set(upProj, dtype, make([]float32, 128), 1, 128)
			out := f.write(t, f.model(t, mode))
			if got := decoded(dtype, out.tensors[upProj+"_scale"].raw); got[0] != want || !slices.Equal(out.recovered(t, upProj), f.values(upProj)) {
				t.Errorf("%s: the scale is %g, want %g, and zeros back", dtype, got, want)
			}
		}
	})
}

func TestReportGivesEachLayersErrorInOrder(t *testing.T) {
	const spiky, calm = "model.layers.10.mlp.up_proj.weight", "model.layers.10.mlp.gate_proj.weight"
	const early = "model.layers.9.mlp.up_proj.weight"
	f := newFixture(shapes{early: {16, 128}, calm: {16, 128}, "lm_head.weight": {16, 128}})
	values := gaussian(0, 16*128)
	for i := 0; i < len(values); i += 128 {
		values[i] = 0.2
	}
	f.set(spiky, safetensors.BF16, values, 16, 128)
	out := f.write(t, f.model(t, W4A16))
	over := func(names ...string) float64 {
		var total loss
		for _, name := range names {
			total = total.plus(lossOf(out.recovered(t, name), f.values(name)))
		}
		return total.relative()
	}
	want := Report{
		Error: over(early, calm, spiky), Worst: Layer{spiky, over(spiky)},
		Layers: []Layer{{"model.layers.9", over(early)}, {"model.layers.10", over(calm, spiky)}},
	}
	if diff := cmp.Diff(want, out.report, cmp.Comparer(func(a, b float64) bool { return math.Abs(a-b) < 1e-6 })); diff != "" {
		t.Error(diff)
	}
	if got := f.write(t, f.model(t, None)).report.String(); got != "no weight was changed" {
		t.Errorf("the report of a copy is %q", got)
	}
}

func TestABadWeightNamesItsTensor(t *testing.T) {
	const norm = "model.norm.weight"
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	eachMode(t, func(t *testing.T, mode Mode) {
		for _, c := range []struct {
			name  string
			dtype safetensors.DType
			value float32
			words string
		}{
			{upProj, safetensors.BF16, nan, "NaN or infinity"},
			{upProj, safetensors.F16, -inf, "NaN or infinity"},
			{upProj, safetensors.F32, 1e30, "a weight beyond"},
			{norm, safetensors.BF16, inf, "NaN or infinity"},
			{norm, safetensors.F32, nan, "NaN or infinity"},
		} {
			f := newFixture(shapes{upProj: {40, 128}, norm: {5001}})
			values := f.values(c.name)
			values[len(values)-1] = c.value
			f.set(c.name, c.dtype, values, f.Tensors[c.name].Shape...)
			_, err := f.model(t, mode).Write(t.Context(), t.TempDir(), f.files, nil)
			requireError(t, err, c.name, "org/model", c.words)
			requireFault(t, err, "weights_not_finite")
		}
	})
}

func TestATruncatedSourceNamesItsTensor(t *testing.T) {
	f := newFixture(shapes{upProj: {4, 128}})
	f.files[upProj] = bytes.NewReader(f.raw[upProj][1:])
	_, err := f.model(t, FP8).Write(t.Context(), t.TempDir(), f.files, nil)
	requireError(t, err, upProj, io.ErrUnexpectedEOF.Error())
}

func layers(n int) shapes {
	tensors := shapes{"model.norm.weight": {3}}
	for i := range n {
		tensors[fmt.Sprintf("model.layers.%d.mlp.up_proj.weight", i)] = []int64{33, 128}
	}
	return tensors
}

func TestShardsHoldTheSameTensorsAsOneFileOnAnyNumberOfCores(t *testing.T) {
	f := newFixture(layers(6))
	eachMode(t, func(t *testing.T, mode Mode) {
		m := f.model(t, mode)
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
		whole := f.write(t, m)
		runtime.GOMAXPROCS(7)
		m.shardSize = m.Size()/3 + 10
		split := f.write(t, m)

		var index struct {
			Metadata map[string]int64  `json:"metadata"`
			Files    map[string]string `json:"weight_map"`
		}
		check(t, json.Unmarshal(readFile(t, split.dir, indexName), &index))
		for name, want := range whole.tensors {
			if got := split.tensors[name]; !bytes.Equal(got.raw, want.raw) || got.file != index.Files[name] || want.file != "model.safetensors" {
				t.Errorf("%s differs between %s and %s, or is not in %s", name, want.file, got.file, index.Files[name])
			}
		}
		files := slices.Compact(slices.Sorted(maps.Values(index.Files)))
		if len(files) != 3 || files[2] != "model-00003-of-00003.safetensors" || len(index.Files) != len(whole.tensors) || index.Metadata["total_size"] != m.Size() {
			t.Errorf("the index is %v, want %d bytes in three shards", index, m.Size())
		}
		if diff := cmp.Diff(whole.report, split.report); diff != "" {
			t.Error(diff)
		}
	})
}

func TestProgressRisesToTheSize(t *testing.T) {
	f := newFixture(layers(6))
	eachMode(t, func(t *testing.T, mode Mode) {
		var seen []int64
		m := f.model(t, mode)
		_, err := m.Write(t.Context(), t.TempDir(), f.files, func(done int64) { seen = append(seen, done) })
		check(t, err)
		if !slices.IsSorted(seen) || slices.Max(seen) != m.Size() {
			t.Errorf("the progress was %d, want it to rise to %d", seen, m.Size())
		}
	})
}

func TestCancellingStopsWithinATensor(t *testing.T) {
	f := newFixture(shapes{upProj: {4, chunkValues}})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var written int64
	m := f.model(t, FP8)
	_, err := m.Write(ctx, t.TempDir(), f.files, func(done int64) { written = done; cancel() })
	if !errors.Is(err, context.Canceled) || written != m.Size()/4 {
		t.Errorf("Write returned %v after %d of %d bytes, want it cancelled after one chunk", err, written, m.Size())
	}
}

func TestManySmallTensorsDoNotShareOneHeader(t *testing.T) {
	m, err := New(headersOnly("llama", layers(2*shardItems)), Options{Mode: W4A16})
	check(t, err)
	var got []int
	for _, s := range m.shards() {
		got = append(got, len(s.items))
	}
	if !slices.Equal(got, []int{shardItems, shardItems, 1}) {
		t.Errorf("the shards have %d items", got)
	}
}
