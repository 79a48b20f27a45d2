package lora_test

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gauntlet/internal/model/checkpoint/lora"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/model/checkpoint/safetensors"
	"gauntlet/internal/model/checkpoint/weights"
)

func (m *merged) open(path string) weights.Set {
	file, err := os.Open(path)
	check(m, err)
	m.Cleanup(func() { _ = file.Close() })
	info, err := file.Stat()
	check(m, err)
	header, err := safetensors.ReadHeader(file, info.Size())
	check(m, err)
	set := weights.Set{}
	for _, tensor := range header {
		set[tensor.Name], m.files[path] = weights.Stored(path, tensor), file
	}
	return set
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSavedAdapterNamesItsBaseAndChangesOnlyItsTargets(t *testing.T) {
	m, dir := &merged{TB: t, files: weights.Files{}}, modeltest.Adapter{Base: "org/base", BaseRevision: "v2"}.Write(t)
	config, err := os.ReadFile(filepath.Join(dir, lora.ConfigFile))
	check(t, err)
	adapter, err := lora.Read("me/adapter", config, m.open(filepath.Join(dir, lora.WeightsFile)))
	check(t, err)
	base := m.open(filepath.Join(modeltest.Tiny(t), "model.safetensors"))
	result, config, err := adapter.Merge("org/base", []byte(`{ "a": 1.0 }`), base)
	check(t, err)

	changed := slices.DeleteFunc(base.Names(), func(name string) bool { return slices.Equal(m.values(base[name]), m.values(result[name])) })
	if len(changed) != 4 || changed[0] != query+".weight" || len(result) != len(base) {
		t.Errorf("%q changed", changed)
	}
	if adapter.Base != "org/base" || adapter.BaseRevision != "v2" || string(config) != `{ "a": 1.0 }` {
		t.Errorf("got %s at %s, with the config %s", adapter.Base, adapter.BaseRevision, config)
	}
}

func TestMatrixOfAnySizeGainsTheScaledProduct(t *testing.T) {
	for _, size := range [][2]int64{{1, 1}, {33, 64}, {700, 131}, {2, 70_000}} {
		m := scene{base: shapes{query + ".weight": size[:]}, adapter: shapes{}.linear(query, size[0], 2, size[1])}.merge(t)
		m.wantSum(query, m.base[query+".weight"], 3, m.linear(query))
	}
}

func TestScaleFollowsTheFirstPatternThatMatches(t *testing.T) {
	for settings, scale := range map[string]float32{
		`"use_rslora":true,`: 3,
		`"alpha_pattern":{"proj":1,"self_attn":1,"v_proj":1},`:       1.5,
		`"alpha_pattern":{"q_proj":8,"self_attn.q_proj":1},`:         2,
		`"alpha_pattern":{"` + query + `":2,".*":1},`:                0.5,
		`"alpha_pattern":{"^model\\.layers\\.[01].*":1,"q_proj":8},`: 0.25,
	} {
		m := scene{
			settings: settings + `"rank_pattern":{"q_proj":4},`,
			base:     shapes{query + ".weight": {3, 5}}, adapter: shapes{}.linear(query, 3, 4, 5),
		}.merge(t)
		m.wantSum(query, m.base[query+".weight"], scale, m.linear(query))
	}
}

func TestModulesAreFoundUnderTheirStoredNames(t *testing.T) {
	for loaded, stored := range map[string]string{
		"model.layers.0.q":                "model.language_model.layers.0.q",
		"model.language_model.layers.0.q": "language_model.model.layers.0.q",
		"transformer.h.0.q":               "h.0.q",
	} {
		m := scene{base: shapes{stored + ".weight": {3, 5}}, adapter: shapes{}.linear(loaded, 3, 2, 5)}.merge(t)
		m.wantSum(stored, m.base[stored+".weight"], 3, m.linear(loaded))
	}
}

func TestOnlyGPT2StoresInputsFirst(t *testing.T) {
	const module = "transformer.h.0.attn.c_proj"
	s := scene{settings: `"fan_in_fan_out":true,`, base: shapes{module + ".weight": {40, 40}}, adapter: shapes{}.linear(module, 40, 2, 40)}
	m := s.merge(t)
	m.wantSum(module, m.base[module+".weight"], 3, m.linear(module))
	s.baseConfig = `{"model_type":"gpt2"}`
	m = s.merge(t)
	m.wantSum(module, m.base[module+".weight"], 3, transposed(m.linear(module)))
}

func TestSavedTensorsReplaceTheBasesInItsType(t *testing.T) {
	m := &merged{TB: t, files: weights.Files{}}
	m.base = m.store(shapes{query + ".weight": {3, 5}, query + ".bias": {3}, "model.norm.weight": {5}}, safetensors.BF16)
	m.adapter = m.store(shapes{query + ".base_layer.bias": {3}, "model.norm.modules_to_save.weight": {5}, "model.norm.original_module.weight": {5}}.
		linear(query, 3, 2, 5), safetensors.F16)
	m.run(scene{}.config(), "{}")
	m.want(query+".bias", m.adapter[query+".base_layer.bias"])
	m.want("model.norm.weight", m.adapter["model.norm.modules_to_save.weight"])
	for name, tensor := range m.result {
		if tensor.DType != safetensors.BF16 {
			t.Errorf("%s became %s", name, tensor.DType)
		}
	}
}

func TestDoRAGivesEachRowItsMagnitude(t *testing.T) {
	const rows, columns, magnitude = 40, 9, query + ".lora_magnitude_vector"
	m := scene{
		settings: `"use_dora":true,`, base: shapes{query + ".weight": {rows, columns}}, adapter: shapes{magnitude: {rows}}.linear(query, rows, 2, columns),
	}.merge(t)
	got, base, change := m.values(m.result[query+".weight"]), m.values(m.base[query+".weight"]), m.linear(query)
	for i, want := range m.values(m.adapter[magnitude]) {
		var length float64
		sum := func(j int) float64 { return float64(base[i*columns+j] + 3*change(int64(i), int64(j))) }
		for j := range columns {
			length = math.Hypot(length, sum(j))
		}
		for j := range columns {
			if x := sum(j) / length * float64(want); math.Abs(float64(got[i*columns+j])-x) > 1e-5 {
				t.Fatalf("(%d, %d) is %g, want %g", i, j, got[i*columns+j], x)
			}
		}
	}
}

func TestEachExpertGainsItsShareOfFusedFactors(t *testing.T) {
	const count, width, hidden = 3, 40, 80
	m := scene{
		settings: `"alpha_pattern":{"experts.down_proj":2},`,
		base:     shapes{experts + ".gate_up_proj": {count, 2 * width, hidden}, experts + ".down_proj": {count, hidden, width}},
		adapter:  shapes{}.linear(experts+".base_layer", 2*width, 2*count, hidden).linear(experts, hidden, 2*count, width),
	}.merge(t)
	split, err := m.base.SplitExperts("qwen3_moe")
	check(t, err)
	for projection, c := range map[string]struct {
		wrapper       string
		first, inputs int64
		scale         float32
	}{"gate_proj": {".base_layer", 0, hidden, 3}, "up_proj": {".base_layer", width, hidden, 3}, "down_proj": {"", 0, width, 1}} {
		a, b := m.values(m.adapter[experts+c.wrapper+".lora_A.weight"]), m.values(m.adapter[experts+c.wrapper+".lora_B.weight"])
		for e := range int64(count) {
			module := fmt.Sprintf("%s.%d.%s", experts, e, projection)
			m.wantSum(module, split[module+".weight"], c.scale, func(i, j int64) (sum float32) {
				for k := range int64(2) {
					sum += b[((c.first+i)*2+k)*count+e] * a[(e*2+k)*c.inputs+j]
				}
				return sum
			})
		}
	}
}

func TestExpertAsAModuleReachesIntoAFusedBase(t *testing.T) {
	const module = experts + ".1.down_proj"
	m := scene{base: shapes{experts + ".down_proj": {2, 3, 5}}, adapter: shapes{}.linear(module, 3, 2, 5)}.merge(t)
	m.want(experts+".0.down_proj.weight", m.base[experts+".down_proj"].Part(0, 3, 5))
	m.wantSum(module, m.base[experts+".down_proj"].Part(15, 3, 5), 3, m.linear(module))
}

func BenchmarkMerge(b *testing.B) {
	for _, rank := range []int64{16, 64, 256} {
		b.Run(fmt.Sprint("rank=", rank), func(b *testing.B) {
			m := &merged{TB: b, files: weights.Files{}}
			m.base = m.store(shapes{query + ".weight": {2048, 5120}}, safetensors.BF16)
			m.adapter = m.store(shapes{}.linear(query, 2048, rank, 5120), safetensors.F32)
			check(b, m.run(fmt.Appendf(nil, `{"peft_type":"LORA","r":%d}`, rank), "{}").err)
			b.SetBytes(m.result[query+".weight"].Size())
			b.ReportAllocs()
			for b.Loop() {
				_, err := io.Copy(io.Discard, m.result[query+".weight"].Open(m.files))
				check(b, err)
			}
		})
	}
}
