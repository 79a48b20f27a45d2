package quantize

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gauntlet/internal/model/checkpoint/weights"
)

// maxWidth caps a row, as a worker holds one whole.
const maxWidth = 1 << 18

var (
	// Only these projections are quantized. Tensor parallelism divides the
	// outputs of the first kind between GPUs, and the inputs of the second.
	splitByOutput = []string{"q_proj", "k_proj", "v_proj", "qkv_proj", "gate_proj", "up_proj", "gate_up_proj", "w1", "w3"}
	splitByInput  = []string{"o_proj", "down_proj", "w2"}

	// Nothing is quantized that has one of these in its name.
	sparedParts = []string{"audio", "linear_attn", "mtp", "projector", "vision", "visual"}

	groupSizes = []int64{128, 64, 32}
)

// choose sorts the tensors into quantized and copied, and lists for vLLM the modules
// that are copied: it takes every other linear layer to be quantized.
func (m *Model) choose(tensors weights.Set) error {
	m.ignore = []string{"lm_head"} // even when it is tied, and so has no tensor
	m.items = make([]item, 0, len(tensors))
	for _, name := range tensors.Names() {
		t, part := tensors[name], sparedPart(name)
		it := item{name: name, source: t, quantized: m.format != nil && part == "" && isProjection(name, t)}
		if err := m.admit(it, tensors); err != nil {
			return err
		}
		m.items = append(m.items, it)
		if module, ok := linearModule(name, t.Shape); ok && !it.quantized {
			m.ignore = append(m.ignore, module)
			if part != "" { // vLLM has names of its own inside these parts.
				m.ignore = append(m.ignore, "re:.*"+part+".*")
			}
		}
	}
	if m.format != nil && !slices.ContainsFunc(m.items, func(it item) bool { return it.quantized }) {
		return m.refuse("none of its layers has a projection with a known name, such as q_proj or down_proj").WithHint(useNone)
	}
	slices.Sort(m.ignore)
	m.ignore = slices.Compact(m.ignore)
	return nil
}

// admit refuses a tensor that would make the output wrong.
func (m *Model) admit(it item, tensors weights.Set) error {
	t := it.source
	holdsWeights := slices.Contains([]string{"weight", "weight_packed", "qweight"}, lastPart(it.name)) || strings.HasSuffix(it.name, "_blocks")
	switch {
	case holdsWeights && !t.DType.Plain():
		return m.refuse("%s is %s, and not BF16, F16 or F32", it.name, t.DType).WithHint("use the model that it was made from")
	case m.format != nil && !it.quantized && isExpert(it.name, t) && sparedPart(it.name) == "":
		return m.refuse("the experts in %s are stored in a way that is not known", it.name).WithHint(useNone)
	case !it.quantized:
		return nil
	case t.Elements() == 0 || t.Shape[1] > maxWidth:
		return m.refuse("%s has the shape %d, and a projection needs 1 to %d inputs", it.name, t.Shape, maxWidth).WithHint(useNone)
	}
	for _, suffix := range []string{scaleSuffix, packedSuffix, shapeSuffix} {
		if _, taken := tensors[it.name+suffix]; taken {
			return m.refuse("it already has %s", it.name+suffix).WithHint("use the model that it was made from")
		}
	}
	return nil
}

func sparedPart(name string) string {
	for _, part := range sparedParts {
		if strings.Contains(name, part) {
			return part
		}
	}
	return ""
}

// linearModule returns the module of a tensor that may be a linear layer's weight.
func linearModule(name string, shape []int64) (module string, ok bool) {
	module, ok = strings.CutSuffix(name, ".weight")
	return module, ok && len(shape) == 2
}

func isProjection(name string, t weights.Tensor) bool {
	module, ok := linearModule(name, t.Shape)
	if layer, _ := layerOf(name); !ok || layer == "" {
		return false
	}
	return slices.Contains(splitByOutput, lastPart(module)) || slices.Contains(splitByInput, lastPart(module))
}

// isExpert reports whether vLLM will want t quantized, whatever the ignore list calls it.
func isExpert(name string, t weights.Tensor) bool {
	return len(t.Shape) >= 2 && strings.Contains(name, ".experts.") || len(t.Shape) == 3 && strings.Contains(name, "moe")
}

func lastPart(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// layerOf returns the decoder layer that a tensor is in, such as model.layers.7, or "" if there is none.
func layerOf(name string) (layer string, number int) {
	before, after, _ := strings.Cut(name, "layers.")
	digits, _, _ := strings.Cut(after, ".")
	number, err := strconv.Atoi(digits)
	if err != nil {
		return "", 0
	}
	return name[:len(before)+len("layers.")+len(digits)], number
}

// chooseGroupSize takes the largest size at which no group straddles two rows or two GPUs.
func (m *Model) chooseGroupSize(gpus int64) error {
	for _, size := range groupSizes {
		if m.misfit(size, gpus) == nil {
			m.groupSize = int(size)
			return nil
		}
	}
	smallest := slices.Min(groupSizes)
	it, hint := m.misfit(smallest, gpus), "use the mode fp8"
	for fewer := min(gpus, 128) - 1; fewer > 0; fewer-- {
		// A divisor of the planned number divides the attention heads too.
		if gpus%fewer == 0 && m.misfit(smallest, fewer) == nil {
			hint = fmt.Sprintf("use a tensor parallelism of %d, or the mode fp8", fewer)
			break
		}
	}
	return m.refuse("the %d inputs of %s do not divide into groups of %d at a tensor parallelism of %d",
		it.source.Shape[1], it.name, smallest, gpus).WithHint("%s", hint)
}

// misfit returns the first projection whose inputs do not divide into groups on each GPU, or nil.
func (m *Model) misfit(groupSize, gpus int64) *item {
	for i, it := range m.items {
		if !it.quantized {
			continue
		}
		width := it.source.Shape[1]
		split := slices.Contains(splitByInput, lastPart(strings.TrimSuffix(it.name, ".weight")))
		if width%groupSize != 0 || split && width/groupSize%gpus != 0 {
			return &m.items[i]
		}
	}
	return nil
}
