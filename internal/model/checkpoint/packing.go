package checkpoint

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"gauntlet/internal/model/checkpoint/weights"
	"gauntlet/internal/platform/fault"
)

const unquantized = "none"

// packing is how a checkpoint's weights are quantized.
type packing struct {
	name   string // none, fp8, w4a16 and the like; or the method, if it has a layout of its own
	method string // config.json's quant_method
	bits   int64
	group  int64 // how many inputs share a scale; 0 for a whole row
	stale  bool  // the weights are plain, and the config says otherwise
	// exceptions are the modules that have other bits than the rest.
	exceptions []exception
}

type exception struct {
	modules *regexp.Regexp
	bits    int64
}

// readPacking believes the tensors before the config: a model that was widened for
// training is often saved with the quantization_config that it came with.
func readPacking(model string, c config, tensors weights.Set) (packing, error) {
	q := c.text("quantization_config")
	if !q.IsObject() {
		q = c.Get("compression_config")
	}
	packed := packedTensor(tensors)
	if packed == "" {
		return packing{name: unquantized, stale: q.IsObject()}, nil
	}
	p := packing{
		method: fmt.Sprintf("%.40s", strings.ToLower(q.Get("quant_method").String())),
		bits:   q.Get("bits").Int(),
		group:  max(q.Get("group_size").Int(), q.Get("weight_block_size.0").Int()),
	}
	switch p.name = p.method; p.method {
	case "":
		return p, fault.New(fault.Invalid, "config_invalid", "%s has the quantized tensor %.200q, and no quantization_config in its %s", model, packed, configFile).
			WithHint("save it again with the tool that quantized it, or submit the model that it was made from")
	case "fp8":
		p.bits = 8
	case "compressed-tensors":
		p.readGroups(q.Get("config_groups"))
	}
	p.group = min(max(0, p.group), 1<<20)
	return p, nil
}

// packedTensor returns the first tensor that holds weights in other than plain floats, or "".
func packedTensor(tensors weights.Set) (first string) {
	for name, t := range tensors {
		if _, part := splitName(name); !t.DType.Plain() && holdsWeights(part) && (first == "" || name < first) {
			first = name
		}
	}
	return first
}

func holdsWeights(part string) bool {
	return part == "weight" || part == "weight_packed" || part == "qweight" || strings.HasSuffix(part, "_blocks") || strings.HasSuffix(part, "_proj")
}

func splitName(tensor string) (module, part string) {
	dot := strings.LastIndexByte(tensor, '.')
	return tensor[:max(0, dot)], tensor[dot+1:]
}

// maxExceptions caps the patterns that each tensor is matched against.
const maxExceptions = 16

// readGroups names the packing by its broadest group, which is the one for every Linear, or else the first.
func (p *packing) readGroups(groups gjson.Result) {
	for _, group := range groups.ForEach {
		scheme, targets := group.Get("weights"), group.Get("targets")
		bits, broad := scheme.Get("num_bits").Int(), strings.Contains(targets.Raw, `"Linear"`)
		if modules, err := regexp.Compile(targetPattern(targets)); err == nil && !broad && len(p.exceptions) < maxExceptions {
			p.exceptions = append(p.exceptions, exception{modules, bits})
		}
		if p.bits != 0 && !broad {
			continue
		}
		p.bits, p.group = bits, max(scheme.Get("group_size").Int(), scheme.Get("block_structure.0").Int())
		p.name = fmt.Sprintf("w%da%d", bits, cmp.Or(group.Get("input_activations.num_bits").Int(), 16))
		if scheme.Get("type").String() == "float" {
			p.name = fmt.Sprintf("fp%d", bits)
		}
	}
}

// targetPattern joins a group's targets, each a module's name or "re:" and the start of one.
func targetPattern(targets gjson.Result) string {
	var patterns []string
	for _, target := range targets.Array() {
		pattern, isPattern := strings.CutPrefix(target.String(), "re:")
		if !isPattern {
			pattern = regexp.QuoteMeta(pattern) + "$"
		}
		patterns = append(patterns, pattern)
	}
	return fmt.Sprintf("^(?:%.20000s)", strings.Join(patterns, "|"))
}

// bitsOf returns the bits of each weight that a module has packed.
func (p packing) bitsOf(module string, tensors weights.Set) int64 {
	bits := p.bits
	// GPTQ and AWQ pack one zero point for each scale, as tightly as the weights.
	if zeros, scales := tensors[module+".qzeros"], tensors[module+".scales"]; zeros.Shape != nil && scales.Shape != nil && scales.Elements() > 0 {
		bits = 8 * zeros.Size() / scales.Elements()
	}
	for _, e := range p.exceptions {
		if e.modules.MatchString(module) {
			bits = e.bits
		}
	}
	if bits < 1 || bits > 16 {
		return 4
	}
	return bits
}
