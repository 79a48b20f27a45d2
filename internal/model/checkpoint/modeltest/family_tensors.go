package modeltest

import (
	"fmt"
	"strings"
)

func shaped(name string, shape ...int64) Tensor { return Tensor{name, shape} }

// tensors turns a Llama's tensors into the family's.
func (f family) tensors(llama []Tensor, hidden, headDim int64) []Tensor {
	var tensors []Tensor
	for _, t := range llama {
		var layer int
		if _, err := fmt.Sscanf(t.Name, "model.layers.%d.%s", &layer, &t.Name); err != nil {
			tensors = append(tensors, t)
			continue
		}
		parts := []Tensor{t}
		switch block, _, _ := strings.Cut(t.Name, "."); {
		case block == "self_attn" && f.hybrid && layer%2 == 0:
			parts = linearAttention(t)
		case f.fused:
			parts = fuse(t)
		case block == "post_attention_layernorm" && f.sandwich:
			parts = append(parts, shaped("pre_feedforward_layernorm.weight", hidden), shaped("post_feedforward_layernorm.weight", hidden))
		case block == "self_attn":
			parts = f.attention(t, headDim)
		case block == "mlp" && f.sparse:
			parts = f.mixture(t, hidden)
		}
		for _, part := range parts {
			tensors = append(tensors, Tensor{fmt.Sprintf("model.layers.%d.%s", layer, part.Name), part.Shape})
		}
	}
	return f.wrap(tensors, hidden)
}

// wrap puts the language model beside a vision tower, if the family has one.
func (f family) wrap(tensors []Tensor, hidden int64) []Tensor {
	if f.tower != "" {
		for i := range tensors {
			tensors[i].Name = "language_model." + tensors[i].Name
		}
		return append(tensors, shaped("vision_tower.ln_pre.weight", hidden), shaped("multi_modal_projector.norm.weight", hidden))
	}
	if !f.vision {
		return tensors
	}
	for i := range tensors {
		tensors[i].Name = strings.Replace(tensors[i].Name, "model.", "model.language_model.", 1)
	}
	return append(tensors, shaped("model.visual.merger.linear_fc2.weight", hidden, hidden), shaped("mtp.fc.weight", hidden, 2*hidden))
}

// fuse returns Phi's tensor for the last of those that it joins, and nothing for the others.
func fuse(t Tensor) []Tensor {
	switch t.Name {
	case "self_attn.q_proj.weight", "self_attn.k_proj.weight", "mlp.gate_proj.weight":
		return nil
	case "self_attn.v_proj.weight":
		t = shaped("self_attn.qkv_proj.weight", t.Shape[1]+2*t.Shape[0], t.Shape[1])
	case "mlp.up_proj.weight":
		t = shaped("mlp.gate_up_proj.weight", 2*t.Shape[0], t.Shape[1])
	}
	return []Tensor{t}
}

// attention returns what stands for one of Llama's attention projections.
func (f family) attention(t Tensor, headDim int64) []Tensor {
	module := strings.TrimSuffix(t.Name, "_proj.weight")
	if f.hybrid && module == "self_attn.q" {
		t = shaped(t.Name, 2*t.Shape[0], t.Shape[1])
	}
	switch {
	case f.biases && module != "self_attn.o":
		return []Tensor{t, shaped(module+"_proj.bias", t.Shape[0])}
	case f.headNorms && (module == "self_attn.q" || module == "self_attn.k"):
		return []Tensor{t, shaped(module+"_norm.weight", headDim)}
	default:
		return []Tensor{t}
	}
}

// linearAttention returns the whole block for Llama's output projection, and nothing for the others.
func linearAttention(t Tensor) []Tensor {
	if t.Name != "self_attn.o_proj.weight" {
		return nil
	}
	const values, mixed = valueHeads * linearWidth, (2*keyHeads + valueHeads) * linearWidth
	hidden := t.Shape[0]
	return []Tensor{
		shaped("linear_attn.in_proj_qkv.weight", mixed, hidden), shaped("linear_attn.in_proj_z.weight", values, hidden),
		shaped("linear_attn.in_proj_a.weight", valueHeads, hidden), shaped("linear_attn.in_proj_b.weight", valueHeads, hidden),
		shaped("linear_attn.conv1d.weight", mixed, 1, kernel), shaped("linear_attn.norm.weight", linearWidth),
		shaped("linear_attn.A_log", valueHeads), shaped("linear_attn.dt_bias", valueHeads),
		shaped("linear_attn.out_proj.weight", hidden, values),
	}
}

// mixture returns what stands for one of Llama's feed-forward projections.
func (f family) mixture(t Tensor, hidden int64) []Tensor {
	projection, shape := strings.TrimPrefix(t.Name, "mlp."), []int64{expertWidth, hidden}
	var tensors []Tensor
	if projection == "down_proj.weight" {
		shape, tensors = []int64{hidden, expertWidth}, []Tensor{shaped("mlp.gate.weight", experts, hidden)}
	}
	if !f.hybrid {
		for i := range experts {
			tensors = append(tensors, Tensor{fmt.Sprintf("mlp.experts.%d.%s", i, projection), shape})
		}
		return tensors
	}
	if projection == "down_proj.weight" {
		tensors = append(tensors, shaped("mlp.shared_expert_gate.weight", 1, hidden),
			shaped("mlp.experts.gate_up_proj", experts, 2*expertWidth, hidden), shaped("mlp.experts.down_proj", experts, hidden, expertWidth))
	}
	return append(tensors, Tensor{"mlp.shared_expert." + projection, t.Shape})
}
