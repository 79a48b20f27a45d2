package checkpoint

import (
	"fmt"

	"gauntlet/internal/model/checkpoint/convert"
	"gauntlet/internal/model/checkpoint/gguf"
	"gauntlet/internal/platform/fault"
)

// llamaTypes are those that llama-quantize is asked for, each with about the bits that it gives
// a weight. Where 256 does not divide a model's widths, the K types fall back to wider ones.
var llamaTypes = []struct {
	name           string
	bits, fallback float64
}{{"q8_0", 8.5, 8.5}, {"q6_k", 6.6, 8.5}, {"q5_k_m", 5.8, 7}, {"q4_k_m", 5, 6.5}, {"q4_0", 4.8, 5.6}}

const (
	smallBlock = 32
	largeBlock = 256
)

var plainNames = map[gguf.Type]string{gguf.F32: "f32", gguf.F16: "f16", gguf.BF16: "bf16"}

func llamaStandIns(plain string) map[string]standIn {
	const nearest = "it is llama.cpp's nearest type"
	return map[string]standIn{unquantized: {plain, "the weights are not quantized"}, "fp8": {"q8_0", nearest}, "w4a16": {"q4_k_m", nearest}}
}

// llamaMenu offers safetensors converted to GGUF.
func (s *Source) llamaMenu(t Target) (menu, error) {
	c, err := s.plainCheckpoint()
	if err != nil {
		return menu{}, err
	}
	model, err := convert.New(c)
	if err != nil {
		return menu{}, err
	}
	plain := plainNames[model.Type()]
	m := menu{standIns: llamaStandIns(plain), refusals: map[string]error{}}
	offer := func(quantization string, size int64) {
		m.options = append(m.options, option{s.footprint(quantization, size, 0), conversion{s, model, quantization, size}})
	}
	offer(plain, model.Size())
	if plain != "f16" {
		offer("f16", 2*s.Parameters)
	}
	for _, q := range llamaTypes {
		switch {
		case model.RowsDivideBy(largeBlock):
			offer(q.name, int64(float64(s.Parameters)*q.bits/8))
		case model.RowsDivideBy(smallBlock):
			offer(q.name, int64(float64(s.Parameters)*q.fallback/8))
		default:
			m.refusals[q.name] = fault.New(fault.Invalid, "quantization_unsupported", "%s cannot be quantized, as %d does not divide its widths", s.name, smallBlock).
				WithHint("set quantization to none")
		}
	}
	m.auto = func() (string, string) {
		if len(m.refusals) > 0 {
			return plain, "the model's widths cannot be quantized"
		}
		return largestToFitTwice(t, m.options[m.find("q8_0")].Footprint, m.options[m.find("q4_k_m")].Footprint)
	}
	return m, nil
}

// ContextOn returns the longest context that a target computes rightly: for llama.cpp, no more than a sliding window that it ignores.
func (s *Source) ContextOn(t Target) int {
	if t.Format == Safetensors || t.Task != Generate {
		return s.ContextLength
	}
	c, err := s.plainCheckpoint()
	model, convertErr := convert.New(c)
	if err != nil || convertErr != nil || model.Window() == 0 { // A plan reports the errors.
		return s.ContextLength
	}
	return min(model.Window(), s.ContextLength)
}

// plainCheckpoint returns the weights as plain floats, widening FP8 ones.
func (s *Source) plainCheckpoint() (convert.Checkpoint, error) {
	c := s.checkpoint
	switch s.packing.name {
	case unquantized:
	case "fp8":
		var err error
		if c.Tensors, err = c.Tensors.WidenFP8(); err != nil {
			return c, s.alreadyQuantized(fmt.Sprintf("Gauntlet cannot convert it, as %v", err))
		}
	default:
		return c, s.alreadyQuantized("only vLLM serves that, not llama.cpp")
	}
	return c, nil
}

func (s *Source) alreadyQuantized(and string) error {
	return fault.New(fault.Invalid, "already_quantized", "%s is quantized as %s, and %s", s.name, s.packing.name, and).
		WithHint("submit the unquantized model that it was made from")
}

// largestToFitTwice is how auto chooses for llama.cpp. It never looks at the present
// champion, so that a recipe gives the same weights whenever it is submitted.
func largestToFitTwice(t Target, candidates ...Footprint) (quantization, why string) {
	why = "it keeps the most quality for its size, and a champion and a challenger like it both fit"
	for _, f := range candidates {
		if t.holdsTwo(f) {
			return f.Quantization, why
		}
		why = fmt.Sprintf("as %s, a champion and a challenger like it would not both fit on %s", f.Quantization, t)
	}
	return candidates[len(candidates)-1].Quantization, fmt.Sprintf("it is the smallest that keeps fair quality, and even so two do not fit on %s", t)
}
