package checkpoint_test

import (
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/model/checkpoint/safetensors"
)

const mistralParameters = 23_572_403_200

func TestChaiversesModelsAreCountedExactly(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		model         hollow
		total, active int64
	}{
		"Mistral 24B":     {mistral24B(), mistralParameters, mistralParameters},
		"Qwen3-235B-A22B": {qwen235B(), 235_093_634_560, 22_190_763_520},
		"Qwen3.5-35B-A3B": {qwen35B(), 35_951_822_704, 3_454_988_928},
	} {
		if got := openLocal(t, c.model.write(t)); got.Parameters != c.total || got.ActiveParameters != c.active {
			t.Errorf("%s has %d parameters, %d of them active; want %d and %d", name, got.Parameters, got.ActiveParameters, c.total, c.active)
		}
	}
}

func TestQuantizedCheckpointsAreToldByContentAndCountedAsTheirSource(t *testing.T) {
	t.Parallel()
	compressed := func(bits func(module string) int64) packer {
		return func(h *hollow, module string, n, k int64) {
			h.add(module+".weight_packed", safetensors.I32, n, k*bits(module)/32)
			h.add(module+".weight_scale", safetensors.BF16, n, k/128)
			h.add(module+".weight_shape", safetensors.I64, 2)
		}
	}
	widerDown := func(module string) int64 {
		if strings.HasSuffix(module, "down_proj") {
			return 8
		}
		return 4
	}
	const group4 = `"a":{"targets":["Linear"],"weights":{"num_bits":4,"type":"int","group_size":128}}`
	for _, c := range []struct {
		want, config string
		pack         packer
	}{
		{"fp8", blockFP8Config, blockFP8},
		{"w4a16", `{"quant_method":"compressed-tensors","config_groups":{` + group4 + `}}`, compressed(func(string) int64 { return 4 })},
		{"w4a16", `{"quant_method":"compressed-tensors","config_groups":{"b":{"targets":["re:.*down_proj"],"weights":{"num_bits":8}},` + group4 + `}}`, compressed(widerDown)},
		{"gptq", `{"quant_method":"gptq","bits":4}`, func(h *hollow, module string, n, k int64) {
			gptq(4)(h, module, n, k)
			h.add(module+".g_idx", safetensors.I32, k)
			h.add(module+".bias", safetensors.F16, n) // zeros, from the exporter
		}},
		{"auto-round", `{"quant_method":"auto-round","bits":4}`, func(h *hollow, module string, n, k int64) { gptq(widerDown(module))(h, module, n, k) }},
		{"awq", `{"quant_method":"awq","bits":4}`, func(h *hollow, module string, n, k int64) {
			h.add(module+".qweight", safetensors.I32, k, n/8)
			h.add(module+".qzeros", safetensors.I32, k/128, n/8)
			h.add(module+".scales", safetensors.F16, k/128, n)
		}},
		{"bitsandbytes", `{"quant_method":"bitsandbytes"}`, func(h *hollow, module string, n, k int64) {
			h.add(module+".weight", "U8", n*k/2, 1)
			h.add(module+".weight.absmax", "U8", n*k/64)
		}},
		// A model that was widened for training keeps the config that it came with.
		{"none", blockFP8Config, func(h *hollow, module string, n, k int64) { h.plain("", module, n, k) }},
	} {
		source := openLocal(t, mistral24B().packed(c.config, c.pack).write(t))
		if source.Quantization != c.want || source.Parameters != mistralParameters {
			t.Errorf("%s: got %s with %d parameters", c.config, source.Quantization, source.Parameters)
		}
		switch plan, err := source.Plan(t.Context(), "w4a16", vLLM); c.want {
		case "bitsandbytes":
			wantRefusal(t, err, "already_quantized", "bitsandbytes")
		case "none":
		default:
			if err != nil || plan.Quantization != c.want || plan.Weights != source.Bytes {
				t.Errorf("%s is planned as %+v (%v), want it passed through", c.want, plan.Footprint, err)
			}
		}
	}
}

func TestPackedWeightsNeedTheirConfigAndAnEngineThatReadsThem(t *testing.T) {
	_, err := modeltest.Open(t, mistral24B().packed("null", gptq(4)).write(t))
	wantRefusal(t, err, "config_invalid", "no quantization_config")
	_, err = openLocal(t, mistral24B().packed(`{"quant_method":"gptq"}`, gptq(4)).write(t)).Plan(t.Context(), "auto", llamaCpp)
	wantRefusal(t, err, "already_quantized", "only vLLM")
}

func TestEveryFamilyCountsTheSameAfterQuantizingAndConvertsFromFP8(t *testing.T) {
	t.Parallel()
	for _, architecture := range modeltest.Architectures() {
		source := openLocal(t, modeltest.Llama{}.WriteAs(t, architecture))
		for _, mode := range []string{"fp8", "w4a16"} {
			got := openLocal(t, build(t, "", planFor(t, source, mode, vLLM), checkpoint.Reporter{}))
			if got.Quantization != mode || got.Parameters != source.Parameters || got.ActiveParameters != source.ActiveParameters {
				t.Errorf("%s as %s: got %s and %+v, want %+v", architecture, mode, got.Quantization, got.Facts, source.Facts)
			}
			if mode == "fp8" {
				converted := openLocal(t, build(t, "", planFor(t, got, "none", llamaCpp), checkpoint.Reporter{}))
				if converted.ActiveParameters != source.ActiveParameters {
					t.Errorf("%s as GGUF has %d active parameters, want %d", architecture, converted.ActiveParameters, source.ActiveParameters)
				}
			}
		}
	}
}

func FuzzConfig(f *testing.F) {
	f.Add(mistral24B().config)
	f.Add(qwen35B().config + `,"time_step_limit":[0,Infinity],"quantization_config":` + blockFP8Config)
	f.Add(`"architectures":["LlamaForCausalLM"],"quantization_config":{"quant_method":"compressed-tensors","config_groups":{"a":{"targets":["re:("]}}}`)
	f.Fuzz(func(t *testing.T, config string) {
		h := hollow{config: config}
		gptq(4)(&h, "model.layers.0.mlp.experts.0.up_proj", 128, 128)
		source, err := modeltest.Open(t, h.write(t))
		if err != nil {
			return
		}
		target := h100s(8)
		plan, err := source.Plan(t.Context(), "auto", target)
		if claim, _ := target.Place(plan.Footprint); err == nil && claim.Memory < 0 || source.ActiveParameters < 0 || source.ActiveParameters > source.Parameters {
			t.Errorf("got %+v and %+v", source.Facts, claim.Need)
		}
	})
}
