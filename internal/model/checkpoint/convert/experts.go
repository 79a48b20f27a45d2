package convert

import (
	"cmp"
	"fmt"

	"gauntlet/internal/model/checkpoint/weights"
)

const maxExperts = 512 // llama.cpp's own limit

// expertConfig is the part of config.json that describes a mixture of experts.
type expertConfig struct {
	Experts      int64 `json:"num_experts"`
	LocalExperts int64 `json:"num_local_experts"` // the same, as transformers 5 saves it for some families
	Active       int64 `json:"num_experts_per_tok"`
	ExpertWidth  int64 `json:"moe_intermediate_size"`
}

func (e expertConfig) count() int64 { return cmp.Or(e.LocalExperts, e.Experts) }

// setExperts sets the metadata of a mixture, and splits the source's experts if they are fused.
func (d decoder) setExperts(e expertConfig, modelType string) error {
	if err := d.setCounts([]count{
		{"num_experts", "expert_count", e.count(), maxExperts},
		{"num_experts_per_tok", "expert_used_count", e.Active, e.count()},
		{"moe_intermediate_size", "expert_feed_forward_length", e.ExpertWidth, maxWidth},
	}); err != nil {
		return err
	}
	split, err := d.unclaimed.SplitExperts(modelType)
	if err != nil {
		d.mismatch("%v", err)
		return d.err
	}
	d.unclaimed = split
	return nil
}

// experts takes a layer's router, and stacks each projection of all its experts into one tensor.
func (d decoder) experts(at layer, e expertConfig) {
	d.addF32(at.to+"ffn_gate_inp.weight", d.claim(at.from+"mlp.gate.weight", e.count(), d.Hidden))
	for _, p := range d.projections(e.ExpertWidth) {
		parts := make([]weights.Tensor, e.count())
		for i := range parts {
			parts[i] = d.claim(fmt.Sprintf("%smlp.experts.%d.%s_proj.weight", at.from, i, p.name), p.shape...)
		}
		d.addQuantizable(at.to+"ffn_"+p.name+"_exps.weight", append([]int64{e.count()}, p.shape...), parts...)
	}
}
