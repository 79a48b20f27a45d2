package checkpoint

import (
	"regexp"
	"slices"
	"strings"

	"gauntlet/internal/model/checkpoint/gguf"
	"gauntlet/internal/model/checkpoint/weights"
)

// count is a number of parameters.
type count struct {
	total   int64
	experts int64 // of the total, those in experts that a router chooses between
	aside   int64 // and those that answering in text never uses
}

func (c count) active(s shape) int64 {
	if s.consult == 0 || s.consult > s.experts {
		return c.total - c.aside
	}
	return c.total - c.aside - c.experts/s.experts*(s.experts-s.consult)
}

var (
	// bookkeeping are the tensors that say how to read others, or that are computed rather than learned.
	bookkeeping = []string{
		"inv_freq", "position_ids", "masked_bias", "k_scale", "v_scale", "q_scale", "kv_scale",
		"weight_scale", "weight_scale_inv", "weight_scale_2", "weight_global_scale", "weight_zero_point", "weight_shape", "weight_g_idx",
		"input_scale", "input_global_scale", "input_zero_point", "qzeros", "g_idx", "SCB", "weight_format",
	}
	asideParts = regexp.MustCompile(`(?:^|\.)(?:mtp|visual|vision\w*|audio\w*|multi_modal_projector)\.`)
)

// countTensors gives the same count for a model and for any quantized copy of it.
func countTensors(c config, p packing, tensors weights.Set) (n count) {
	tied := c.text("tie_word_embeddings").Bool() || c.Get("tie_word_embeddings").Bool()
	for name, t := range tensors {
		module, part := splitName(name)
		_, isGPTQ := tensors[module+".qweight"]
		values := t.Elements()
		switch {
		case slices.Contains(bookkeeping, part), strings.Contains(name, ".weight."), strings.HasSuffix(part, "_scales"),
			tied && name == "lm_head.weight",
			isGPTQ && (part == "scales" || part == "bias" && c.isExportersBias(module, tensors)):
			continue
		case part == "weight_packed" || part == "qweight":
			values = 8 * t.Size() / p.bitsOf(module, tensors)
		case t.DType == "U8" && holdsWeights(part):
			values *= 2
		}
		n.total += values
		if asideParts.MatchString(name) {
			n.aside += values
		} else if strings.Contains(name, ".experts.") {
			n.experts += values
		}
	}
	return n
}

// isExportersBias reports whether a module's bias is one of the zeros that some GPTQ
// exporters give every module. They show in a feed-forward network that should have none.
func (c config) isExportersBias(module string, tensors weights.Set) bool {
	if _, biased := tensors["model.layers.0.mlp.down_proj.bias"]; !biased || c.text("mlp_bias").Bool() {
		return false
	}
	attention := strings.Contains(module, ".self_attn.")
	ownQKV := c.text("model_type").String() == "qwen2" && !strings.HasSuffix(module, ".o_proj")
	return !attention || !ownQKV && !c.text("attention_bias").Bool()
}

func countGGUF(tensors []gguf.Tensor) (n count) {
	for _, t := range tensors {
		if strings.HasPrefix(t.Name, "rope_") { // computed, not learned
			continue
		}
		n.total += t.Elements()
		if strings.Contains(t.Name, "_exps.") {
			n.experts += t.Elements()
		}
	}
	return n
}
