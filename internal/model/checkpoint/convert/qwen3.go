package convert

import "cmp"

// qwen3 lays out the dense Qwen3.
func qwen3(config []byte, l *layout) error {
	c := qwenDefaults(128)
	if err := l.read(config, &c); err != nil {
		return err
	}
	d, err := c.decoder("qwen3", l)
	if err != nil {
		return err
	}
	return qwen3Stack(d, c, d.feedForward)
}

// qwen3MoE lays out the Qwen3 whose every layer is a mixture of experts.
func qwen3MoE(config []byte, l *layout) error {
	c := struct {
		qwenConfig
		expertConfig
		Normalized  bool    `json:"norm_topk_prob"`
		DenseLayers []int64 `json:"mlp_only_layers"`
		SparseStep  int64   `json:"decoder_sparse_step"`
	}{qwenConfig: qwenDefaults(0), SparseStep: 1}
	if err := l.read(config, &c); err != nil {
		return err
	}
	switch {
	case !c.Normalized:
		return l.unsupported("setting", "norm_topk_prob: false")
	case len(c.DenseLayers) > 0:
		return l.unsupported("setting", "mlp_only_layers")
	case c.SparseStep != 1:
		return l.unsupported("setting", "decoder_sparse_step")
	}
	c.FullLayers, c.LayerTypes = 0, nil // Here a window covers every layer.
	c.Intermediate = cmp.Or(c.Intermediate, c.ExpertWidth)
	d, err := c.decoder("qwen3moe", l)
	if err != nil {
		return err
	}
	if err := d.setExperts(c.expertConfig, "qwen3_moe"); err != nil {
		return err
	}
	return qwen3Stack(d, c.qwenConfig, func(at layer) { d.experts(at, c.expertConfig) })
}

func qwen3Stack(d decoder, c qwenConfig, feedForward func(layer)) error {
	if c.AttentionBias {
		return d.unsupported("setting", "attention_bias")
	}
	d.stack(func(at layer) {
		d.attention(at, d.HeadDim)
		d.headNorms(at)
		d.norm(at.to+"ffn_norm", at.from+"post_attention_layernorm", d.Hidden)
		feedForward(at)
	})
	return nil
}

// headNorms takes the norms of each query and key.
func (d decoder) headNorms(at layer) {
	d.norm(at.to+"attn_q_norm", at.from+"self_attn.q_norm", d.HeadDim)
	d.norm(at.to+"attn_k_norm", at.from+"self_attn.k_norm", d.HeadDim)
}
