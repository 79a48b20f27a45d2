package quantize

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint/safetensors"
	"gauntlet/internal/model/checkpoint/weights"
	"gauntlet/internal/platform/fault"
)

// headersOnly returns a checkpoint whose BF16 tensors cannot be read.
func headersOnly(modelType string, tensors shapes) Checkpoint {
	c := Checkpoint{"org/model", []byte(`{"model_type": "` + modelType + `"}`), weights.Set{}}
	for name, shape := range tensors {
		c.Tensors[name] = weights.Tensor{DType: safetensors.BF16, Shape: shape}
	}
	return c
}

func TestGroupSizeDividesEveryWidthOnEveryGPU(t *testing.T) {
	experts := shapes{layer0 + "mlp.experts.gate_up_proj": {2, 3072, 4096}, layer0 + "mlp.experts.down_proj": {2, 4096, 1536}}
	for name, c := range map[string]struct {
		tensors    shapes
		gpus, want int
	}{
		"a width of 576":                     {shapes{upProj: {64, 576}, layer0 + "mlp.down_proj.weight": {576, 1536}}, 0, 64},
		"experts on 4 GPUs":                  {experts, 4, 128},
		"experts on 8 GPUs":                  {experts, 8, 64},
		"experts on 16 GPUs":                 {experts, 16, 32},
		"inputs that each GPU holds in full": {shapes{upProj: {1024, 128}}, 8, 128},
		"an odd width that is not quantized": {shapes{upProj: {64, 128}, "lm_head.weight": {64, 100}}, 1, 128},
	} {
		m, err := New(headersOnly("qwen3_moe", c.tensors), Options{W4A16, c.gpus})
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if m.GroupSize() != c.want {
			t.Errorf("%s: the group size is %d, want %d", name, m.GroupSize(), c.want)
		}
	}
}

func TestRefusalsComeFromHeadersAndSayWhatToDo(t *testing.T) {
	const down, fused = layer0 + "mlp.down_proj.weight", layer0 + "mlp.experts.down_proj"
	llama := func(tensors shapes) Checkpoint { return headersOnly("llama", tensors) }
	plain, packed, list := llama(shapes{upProj: {8, 128}}), llama(shapes{}), llama(shapes{upProj: {8, 128}})
	packed.Tensors[upProj+"_packed"] = weights.Tensor{DType: safetensors.I32, Shape: []int64{8, 16}}
	list.Config = []byte("[]")
	for _, c := range []struct {
		checkpoint  Checkpoint
		options     Options
		cause, hint string
	}{
		{plain, Options{Mode: "q4_0"}, `no mode "q4_0"`, "use fp8, w4a16 or none"},
		{plain, Options{FP8, -1}, "parallelism is -1", "1 or more"},
		{list, Options{Mode: FP8}, "config.json", "save the model again"},
		{packed, Options{Mode: FP8}, upProj + "_packed is I32", "that it was made from"},
		{llama(shapes{upProj: {8, 128}, upProj + "_scale": {8, 1}}), Options{Mode: FP8}, "already has", "that it was made from"},
		{llama(shapes{"h.0.attn.c_attn.weight": {8, 128}}), Options{Mode: FP8}, "known name", "the mode none"},
		{llama(shapes{upProj: {8, 0}}), Options{Mode: FP8}, "[8 0]", "the mode none"},
		{llama(shapes{upProj: {1, maxWidth + 1}}), Options{Mode: FP8}, upProj, "the mode none"},
		{llama(shapes{upProj: {8, 100}}), Options{Mode: W4A16}, "100 inputs of " + upProj, "use the mode fp8"},
		{llama(shapes{down: {8, 384}}), Options{W4A16, 8}, "parallelism of 8", "use a tensor parallelism of 4"},
		{headersOnly("llama4", shapes{fused: {2, 128, 128}}), Options{Mode: FP8}, `"llama4"`, "the mode none"},
		{llama(shapes{upProj: {8, 128}, layer0 + "mlp.experts.w13": {2, 8, 128}}), Options{Mode: FP8}, "experts.w13", "the mode none"},
	} {
		_, err := New(c.checkpoint, c.options)
		requireError(t, err, "org/model", c.cause, c.hint)
		requireFault(t, err, "quantization_unsupported")
	}
}

func requireFault(t *testing.T, err error, code fault.Code) {
	t.Helper()
	if f, ok := errors.AsType[*fault.Error](err); !ok || f.Kind != fault.Invalid || f.Code != code {
		t.Errorf("the error is %#v, want the permanent fault %s", err, code)
	}
}

func TestOnlyProjectionsAreQuantizedAndTheRestAreIgnored(t *testing.T) {
	quantized := []string{
		layer0 + "self_attn.q_proj", layer0 + "self_attn.o_proj", layer0 + "mlp.gate_proj", layer0 + "mlp.experts.0.gate_proj",
		layer0 + "mlp.shared_expert.down_proj", layer0 + "block_sparse_moe.experts.0.w2", "model.language_model.layers.3.mlp.up_proj",
	}
	spared := []string{
		"lm_head", "model.embed_tokens", layer0 + "mlp.gate", layer0 + "mlp.shared_expert_gate", layer0 + "block_sparse_moe.gate",
		layer0 + "linear_attn.in_proj_a", layer0 + "linear_attn.o_proj", layer0 + "foo", "mtp.layers.0.mlp.up_proj",
		"model.visual.blocks.0.mlp.up_proj", "vision_tower.encoder.layers.0.self_attn.q_proj", "multi_modal_projector.linear_1",
	}
	tensors := shapes{
		layer0 + "input_layernorm.weight": {100}, layer0 + "self_attn.q_proj.bias": {4},
		layer0 + "linear_attn.conv1d.weight": {4, 1, 4}, "scalar": {}, "empty": {0, 3},
	}
	for _, module := range slices.Concat(quantized, spared) {
		tensors[module+".weight"] = []int64{4, 128}
	}
	f := newFixture(tensors)
	eachMode(t, func(t *testing.T, mode Mode) {
		out := f.write(t, f.model(t, mode))
		ignored, err := ignoreList(out.config)
		check(t, err)
		for name, shape := range tensors {
			module := strings.TrimSuffix(name, ".weight")
			want := slices.Contains(quantized, module)
			if _, scaled := out.tensors[name+"_scale"]; scaled != want {
				t.Errorf("%s has scales: %t", name, scaled)
			}
			if want && ignored(module) || slices.Contains(spared, module) && !ignored(module) {
				t.Errorf("%s is ignored: %t", module, ignored(module))
			}
			if got := out.tensors[name]; !want && (got.Name == "" || !bytes.Equal(got.raw, f.raw[name]) || !slices.Equal(got.Shape, shape)) {
				t.Errorf("%s was changed", name)
			}
		}
		if !ignored("visual.blocks.0.attn.qkv_proj") {
			t.Error("a vision layer is not ignored under vLLM's name for it")
		}
	})
}

func TestFusedExpertsBecomeMatricesThatKeepTheirOwnWeights(t *testing.T) {
	const experts = layer0 + "mlp.experts."
	blocks := func(levels ...float32) (values []float32) {
		for _, level := range levels {
			values = append(values, slices.Repeat([]float32{level}, 128*128)...)
		}
		return values
	}
	f := newFixture(nil)
	f.set(experts+"gate_up_proj", safetensors.BF16, blocks(1, 2, 8, 16), 2, 256, 128)
	f.set(experts+"down_proj", safetensors.BF16, blocks(4, 32), 2, 128, 128)
	eachMode(t, func(t *testing.T, mode Mode) {
		out := f.write(t, f.model(t, mode))
		for i, module := range []string{"0.gate_proj", "0.up_proj", "0.down_proj", "1.gate_proj", "1.up_proj", "1.down_proj"} {
			got, want := out.recovered(t, experts+module+".weight"), math.Ldexp(1, i)
			if low, high := float64(slices.Min(got)), float64(slices.Max(got)); len(got) != 128*128 || low < 0.9*want || high > 1.1*want {
				t.Errorf("%s has %d values from %g to %g, want about %g", module, len(got), low, high, want)
			}
		}
		if want := map[Mode]int{FP8: 6 * 2, W4A16: 6 * 3}[mode]; len(out.tensors) != want {
			t.Errorf("there are %d tensors, want %d", len(out.tensors), want)
		}
	})
}
