package checkpoint_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/platform/hardware"
)

func gpus(count int, name string, memory int64, fp8 bool) checkpoint.Target {
	t := checkpoint.Target{Format: checkpoint.Safetensors, Slots: 64, ContextTokens: 32768}
	for i := range count {
		t.Hardware = append(t.Hardware, hardware.Device{ID: strconv.Itoa(i), Kind: hardware.NVIDIA, Name: name, Memory: memory, FP8: fp8})
	}
	return t
}

func h100s(count int) checkpoint.Target { return gpus(count, "H100", 80<<30, true) }

func laptop(memory int64) checkpoint.Target {
	return checkpoint.Target{Slots: 16, ContextTokens: 8192, Hardware: hardware.Pool{{ID: "cpu", Kind: hardware.CPU, Name: "CPU", Memory: memory}}}
}

func TestAutoChoosesFromTheModelsSizeAndTheHardware(t *testing.T) {
	t.Parallel()
	tiny, mistral := openLocal(t, modeltest.Tiny(t)), openLocal(t, mistral24B().write(t))
	for _, c := range []struct {
		source    *checkpoint.Source
		target    checkpoint.Target
		want, why string
		devices   int
	}{
		{tiny, h100s(1), "none", "would free little", 1},
		{mistral, h100s(1), "fp8", "both fit", 1},
		{mistral, gpus(2, "A100", 80<<30, false), "none", "do not compute in FP8", 1},
		{mistral, gpus(1, "L40S", 48<<30, true), "w4a16", "would not both fit on L40S with 52 GB", 1},
		{mistral, gpus(4, "L4", 24<<30, true), "w4a16", "would not fit on one GPU of 4 × L4", 1},
		{openLocal(t, qwen35B().write(t)), h100s(8), "fp8", "both fit", 1},
		{openLocal(t, qwen235B().write(t)), h100s(8), "w4a16", "would not fit on one GPU", 2},
		{mistral, laptop(64 << 30), "q8_0", "both fit", 1},
		{mistral, laptop(48 << 30), "q4_k_m", "as q8_0, a champion and a challenger like it would not both fit", 1},
	} {
		plan := planFor(t, c.source, "auto", c.target)
		claim, fits := c.target.Place(plan.Footprint)
		if plan.Quantization != c.want || !strings.Contains(plan.Why, c.why) || !fits || claim.Devices != c.devices {
			t.Errorf("%s on %s: %s, and needs %s; want %s on %d", c.source.Architecture, c.target.Hardware, plan.Why, claim.Need, c.want, c.devices)
		}
	}
}

func TestModelThatCanNeverFitIsToldAQuantizationThatWould(t *testing.T) {
	source, target := openLocal(t, mistral24B().write(t)), h100s(1)
	plain := planFor(t, source, "none", target)
	check(t, target.CheckRoom("m", plain.Sizes))

	champion, _ := target.Place(plain.Footprint)
	err := target.CheckRoom("m", plain.Sizes, champion)
	wantRefusal(t, err, "does_not_fit", "m needs 56 GB as none, and can never fit on H100 with 86 GB beside the champion, which takes 56 GB on GPU 0: "+
		"resubmit it with quantization=w4a16, which needs 23 GB")
	wantRefusal(t, gpus(1, "T4", 16<<30, false).CheckRoom("m", plain.Sizes), "does_not_fit", "a smaller model")
}

func TestChallengerIsSplitWhenOnlyThatFitsBesideTheChampion(t *testing.T) {
	target := h100s(2)
	champion := hardware.Claim{Need: hardware.Need{Devices: 2, Memory: 55e9}, On: target.Hardware}
	footprint := planFor(t, openLocal(t, mistral24B().write(t)), "fp8", target).Footprint
	if claim, fits := target.Place(footprint, champion); !fits || claim.Devices != 2 {
		t.Errorf("got %+v, %v", claim, fits)
	}
}

func TestNoGroupOfScalesStraddlesTwoGPUs(t *testing.T) {
	t.Parallel()
	experts := qwen235B() // of width 1536, which eight GPUs divide into 192
	experts.config = strings.Replace(experts.config, `"num_hidden_layers":94`, `"num_hidden_layers":1`, 1)
	experts.tensors = slices.Clip(experts.tensors[:3+9+3*128])
	for gpus, group := range map[int]string{4: "-g128-", 8: "-g64-"} {
		plan := planFor(t, openLocal(t, experts.write(t)), "w4a16", checkpoint.Target{Format: checkpoint.Safetensors, TensorParallel: gpus})
		if !strings.Contains(plan.Key, group) || plan.WidestSplit != gpus {
			t.Errorf("for %d GPUs: got %s, which splits %d ways", gpus, plan.Key, plan.WidestSplit)
		}
	}
	blocks := openLocal(t, experts.packed(blockFP8Config, blockFP8).write(t))
	_, err := blocks.Plan(t.Context(), "auto", checkpoint.Target{Format: checkpoint.Safetensors, TensorParallel: 8})
	wantRefusal(t, err, "quantization_unsupported", "tensor parallelism of 4")
}
