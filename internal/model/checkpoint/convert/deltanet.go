package convert

import (
	"math"
	"strconv"
)

// deltaNetConfig describes Qwen3.5's linear attention, which llama.cpp files under state-space models.
type deltaNetConfig struct {
	Kernel     int64 `json:"linear_conv_kernel_dim"`
	KeyDim     int64 `json:"linear_key_head_dim"`
	ValueDim   int64 `json:"linear_value_head_dim"`
	KeyHeads   int64 `json:"linear_num_key_heads"`
	ValueHeads int64 `json:"linear_num_value_heads"`
}

var deltaNetDefaults = deltaNetConfig{Kernel: 4, KeyDim: 128, ValueDim: 128, KeyHeads: 16, ValueHeads: 32}

func (d decoder) setDeltaNet(c deltaNetConfig) error {
	if err := d.setCounts([]count{
		{"linear_conv_kernel_dim", "ssm.conv_kernel", c.Kernel, 64},
		{"linear_key_head_dim", "ssm.state_size", c.KeyDim, maxHeadDim},
		{"linear_num_key_heads", "ssm.group_count", c.KeyHeads, maxHeads},
		{"linear_num_value_heads", "ssm.time_step_rank", c.ValueHeads, maxHeads},
	}); err != nil {
		return err
	}
	if c.ValueHeads%c.KeyHeads != 0 {
		return d.badConfig("linear_num_key_heads must divide linear_num_value_heads")
	}
	if c.ValueDim != c.KeyDim { // llama.cpp has one size for both.
		return d.unsupported("linear_value_head_dim", strconv.FormatInt(c.ValueDim, 10))
	}
	d.setCount("ssm.inner_size", c.ValueHeads*c.ValueDim)
	return nil
}

// deltaNet takes one layer's linear attention.
func (d decoder) deltaNet(at layer, c deltaNetConfig) {
	from, keys, values := at.from+"linear_attn.", c.KeyHeads*c.KeyDim, c.ValueHeads*c.ValueDim
	mixed := 2*keys + values // queries, keys, values
	byHead, byValue, byMixed := c.dealHeads(0, 1), c.dealHeads(0, c.ValueDim), c.dealHeads(2*keys, c.ValueDim)

	d.take(at.to+"attn_qkv.weight", from+"in_proj_qkv.weight", byMixed, mixed, d.Hidden)
	d.take(at.to+"attn_gate.weight", from+"in_proj_z.weight", byValue, values, d.Hidden)
	d.take(at.to+"ssm_alpha.weight", from+"in_proj_a.weight", byHead, c.ValueHeads, d.Hidden)
	d.take(at.to+"ssm_beta.weight", from+"in_proj_b.weight", byHead, c.ValueHeads, d.Hidden)
	d.take(at.to+"ssm_dt.bias", from+"dt_bias", byHead, c.ValueHeads)
	d.take(at.to+"ssm_norm.weight", from+"norm.weight", nil, c.ValueDim) // the one norm that stores its scale

	kernels := reshape(d.claim(from+"conv1d.weight", mixed, 1, c.Kernel), mixed, c.Kernel)
	d.addF32(at.to+"ssm_conv1d.weight", reorderRows(kernels, byMixed))
	logDecay := reorderRows(d.claim(from+"A_log", c.ValueHeads), byHead)
	d.add(at.to+"ssm_a", widen(logDecay, func(x float32) float32 { return -float32(math.Exp(float64(x))) }))
	d.add(at.to+"ssm_out.weight", reorderColumns(d.claim(from+"out_proj.weight", d.Hidden, values), c.ValueDim, byHead))
}

// dealHeads orders the value heads, of size rows each, that begin at row start. Transformers keeps
// together those that share a key head, where llama.cpp gives head i the key head i mod KeyHeads.
func (c deltaNetConfig) dealHeads(start, size int64) order {
	return func(row int64) int64 {
		if row < start {
			return row
		}
		head, within := (row-start)/size, (row-start)%size
		source := head%c.KeyHeads*(c.ValueHeads/c.KeyHeads) + head/c.KeyHeads
		return start + source*size + within
	}
}
