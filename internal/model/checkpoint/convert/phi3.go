package convert

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"gauntlet/internal/model/checkpoint/weights"
)

// phi3 lays out Phi-3, Phi-3.5 and Phi-4, whose projections are fused as llama.cpp wants them.
func phi3(config []byte, l *layout) error {
	c := struct {
		decoderConfig
		Window          int64   `json:"sliding_window"`
		RopeShare       float64 `json:"partial_rotary_factor"`
		OriginalContext float64 `json:"original_max_position_embeddings"`
	}{decoderConfig: decoderDefaults(4096, 0), RopeShare: 1, OriginalContext: 4096}
	c.NormEpsilon = 1e-5
	if err := l.read(config, &c); err != nil {
		return err
	}
	d, err := newDecoder("phi3", c.decoderConfig, l)
	if err != nil {
		return err
	}
	if d.Heads*d.HeadDim != d.Hidden { // llama.cpp's Phi has square projections.
		return l.unsupported("head_dim", strconv.FormatInt(d.HeadDim, 10))
	}
	l.window = c.Window
	dims, err := d.rotatedDims(c.RopeShare)
	if err != nil {
		return err
	}
	if slices.Contains([]string{"longrope", "su", "yarn"}, d.rope().kind()) { // The last two are its old names.
		err = d.setLongRope(dims, c.OriginalContext)
	} else {
		err = d.setRope(dims)
	}
	if err != nil {
		return err
	}
	keys := d.KVHeads * d.HeadDim
	d.stack(func(at layer) {
		d.fused(at.to+"attn_qkv.weight", at.from+"self_attn.", "qkv", []string{"q", "k", "v"}, d.Hidden, keys, keys)
		d.take(at.to+"attn_output.weight", at.from+"self_attn.o_proj.weight", nil, d.Hidden, d.Hidden)
		d.norm(at.to+"ffn_norm", at.from+"post_attention_layernorm", d.Hidden)
		d.fused(at.to+"ffn_up.weight", at.from+"mlp.", "gate_up", []string{"gate", "up"}, d.Intermediate, d.Intermediate)
		d.take(at.to+"ffn_down.weight", at.from+"mlp.down_proj.weight", nil, d.Hidden, d.Intermediate)
	})
	return nil
}

// fused takes a projection that is stored whole, or in parts of the given rows.
func (d decoder) fused(name, block, whole string, parts []string, rows ...int64) {
	var total int64
	for _, n := range rows {
		total += n
	}
	if _, apart := d.unclaimed[block+parts[0]+"_proj.weight"]; !apart {
		d.take(name, block+whole+"_proj.weight", nil, total, d.Hidden)
		return
	}
	tensors := make([]weights.Tensor, len(parts))
	for i, part := range parts {
		tensors[i] = d.claim(block+part+"_proj.weight", rows[i], d.Hidden)
	}
	d.addQuantizable(name, []int64{total, d.Hidden}, tensors...)
}

// setLongRope gives llama.cpp a divisor for each frequency: one table for an engine
// that holds no more than the original context, and another for a larger one.
func (d decoder) setLongRope(dims int64, original float64) error {
	r := d.rope()
	if pairs := int(dims / 2); len(r.ShortFactors) != pairs || len(r.LongFactors) != pairs || original < 2 || original > maxContext {
		return d.badConfig("its rope scaling needs %d short and long factors, and the original context length", pairs)
	}
	d.setCount("rope.dimension_count", dims)
	d.setCount("rope.scaling.original_context_length", int64(original))
	d.add("rope_factors_short.weight", constant(r.ShortFactors))
	d.add("rope_factors_long.weight", constant(r.LongFactors))
	attention := math.Sqrt(1 + math.Log(max(1, cmp.Or(r.Factor, float64(d.Context)/original)))/math.Log(original))
	return cmp.Or(
		d.setPositive("rope_theta", "rope.freq_base", r.Theta),
		d.setPositive("attention_factor", "rope.scaling.attn_factor", *cmp.Or(r.AttentionFactor, &attention)),
	)
}
