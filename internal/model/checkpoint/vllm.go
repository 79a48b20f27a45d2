package checkpoint

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"gauntlet/internal/model/checkpoint/convert"
	"gauntlet/internal/model/checkpoint/quantize"
	"gauntlet/internal/platform/fault"
)

// vllmArchitectures are the text models of the vLLM release that Gauntlet is checked against. Each that
// transformers also has is followed on its line by the model_type.
//
//go:embed architectures.txt
var vllmArchitectures string

// runsWithoutRemoteCode reports whether the engines have their own code for a model, so that an auto_map is only a leftover.
func runsWithoutRemoteCode(architecture, modelType string) bool {
	known, _ := vllmModelType(architecture)
	return known != "" && known == modelType
}

func vllmModelType(architecture string) (modelType string, listed bool) {
	for line := range strings.Lines(vllmArchitectures) {
		if name, modelType, _ := strings.Cut(strings.TrimSpace(line), " "); name == architecture {
			return modelType, true
		}
	}
	return "", false
}

// vllmMethods are the values of quant_method that vLLM loads with no further package.
var vllmMethods = []string{"fp8", "compressed-tensors", "gptq", "awq", "auto-round", "modelopt", "mxfp4"}

// vllmMenu offers safetensors: as they are, or quantized.
func (s *Source) vllmMenu(t Target) (menu, error) {
	if err := s.checkForVLLM(t); err != nil {
		return menu{}, err
	}
	if s.packing.name != unquantized {
		o := s.asItIs()
		return menu{options: []option{o}, asIs: "the weights are quantized already"}, s.checkSplit(o.Footprint, t)
	}

	m := menu{refusals: map[string]error{}, standIns: map[string]standIn{}}
	for _, mode := range []quantize.Mode{quantize.None, quantize.FP8, quantize.W4A16} {
		if o, err := s.rewritten(mode, t); err != nil {
			m.refusals[string(mode)] = err
		} else {
			m.options = append(m.options, o)
		}
	}
	if m.find(unquantized) < 0 {
		return menu{}, m.refusals[unquantized]
	}
	m.auto = func() (string, string) { return m.autoForVLLM(t) }
	return m, nil
}

func (s *Source) checkForVLLM(t Target) error {
	_, listed := vllmModelType(s.Architecture)
	switch {
	case s.variants != nil:
		return fault.New(fault.Invalid, "weights_missing", "%s has only GGUF files, which are for llama.cpp and not vLLM", s.name).
			WithHint("submit the safetensors that they were made from")
	case !listed && !slices.Contains(t.Architectures, s.Architecture):
		return fault.New(fault.Invalid, "architecture_unsupported", "%s is a %s, which vLLM is not known to serve", s.name, s.Architecture).
			WithHint("submit a chat model; or, if the server's vLLM does serve it, add it to runtime.architectures")
	case s.packing.name != unquantized && !slices.Contains(vllmMethods, s.packing.method):
		return s.alreadyQuantized("Gauntlet does not serve that")
	}
	// vLLM does not notice a missing tensor in a quantized model, and would answer with noise.
	if _, err := convert.New(s.checkpoint); s.packing.name == unquantized && fault.Is(err, "weights_mismatch") {
		return err
	}
	return nil
}

// checkSplit refuses a tensor parallelism that was asked for and that vLLM would refuse.
func (s *Source) checkSplit(f Footprint, t Target) error {
	if t.TensorParallel <= 1 || f.WidestSplit%t.TensorParallel == 0 {
		return nil
	}
	return fault.New(fault.Invalid, "quantization_unsupported", "%s as %s cannot be split between %d GPUs", s.name, f.Quantization, t.TensorParallel).
		WithHint("use a tensor parallelism of %d, or one that divides it", f.WidestSplit)
}

func (s *Source) asItIs() option {
	names := slices.Concat(s.sideFiles(), []string{configFile}, s.shards)
	if !s.files.has(singleFile) {
		names = append(names, indexFile)
	}
	return option{
		s.footprint(s.packing.name, s.Bytes, s.packing.group),
		passthroughCopy{source: s, what: "st-" + s.packing.name, from: names, to: names, weights: "."},
	}
}

// narrowestGroup is the smallest that vLLM's 4-bit kernels take.
const narrowestGroup = 32

// rewritten plans the weights in one mode, for the fewest GPUs that hold them.
func (s *Source) rewritten(mode quantize.Mode, t Target) (option, error) {
	// vLLM would believe a quantization_config that the weights no longer match, and rewriting drops it.
	if mode == quantize.None && s.Origin.Base == "" && !s.packing.stale {
		o := s.asItIs()
		return o, s.checkSplit(o.Footprint, t)
	}
	c := quantize.Checkpoint{Name: s.name, Config: s.checkpoint.Config, Tensors: s.checkpoint.Tensors}
	model, err := quantize.New(c, quantize.Options{Mode: mode})
	if err == nil && mode == quantize.W4A16 {
		if claim, _ := t.Place(s.footprint(string(mode), model.Size(), narrowestGroup)); claim.Devices > 1 {
			model, err = quantize.New(c, quantize.Options{Mode: mode, TensorParallel: claim.Devices})
		}
	}
	if err != nil {
		return option{}, err
	}
	return option{s.footprint(string(mode), model.Size(), int64(model.GroupSize())), rewrite{s, model, mode}}, nil
}

// smallShare is the part of a GPU below which quantizing frees too little to be worth any loss.
const smallShare = 10

// autoForVLLM keeps as many bits as let a champion and a challenger each run on one GPU.
func (m menu) autoForVLLM(t Target) (quantization, why string) {
	plain, smallest := m.options[0].Footprint, m.options[len(m.options)-1].Footprint
	if len(t.Hardware) > 0 && plain.Weights <= t.Hardware[0].Memory/smallShare {
		return unquantized, fmt.Sprintf("the weights take under 1/%d of a GPU, so quantizing would free little", smallShare)
	}
	preferred, why := plain, "the GPUs do not compute in FP8, and a champion and a challenger like it both fit"
	if i := m.find("fp8"); i >= 0 && t.Hardware.ComputesFP8() {
		preferred, why = m.options[i].Footprint, "it halves the size and keeps nearly all of the quality, and a champion and a challenger like it both fit"
	}
	switch claim, _ := t.Place(preferred); {
	case claim.Devices == 1 && t.holdsTwo(preferred):
		return preferred.Quantization, why
	case smallest == preferred:
		return preferred.Quantization, "the model cannot be made smaller"
	case claim.Devices > 1:
		return smallest.Quantization, fmt.Sprintf("as %s it would not fit on one GPU of %s", preferred.Quantization, t)
	default:
		return smallest.Quantization, fmt.Sprintf("as %s, a champion and a challenger like it would not both fit on %s", preferred.Quantization, t)
	}
}
