package convert

import (
	"slices"
	"strconv"
)

// qwenConfig is the part of config.json that Qwen2 and Qwen3 share.
type qwenConfig struct {
	decoderConfig
	AttentionBias bool `json:"attention_bias"`

	Sliding    bool     `json:"use_sliding_window"`
	Window     *int64   `json:"sliding_window"`
	FullLayers int64    `json:"max_window_layers"` // how many come before the first that slides
	LayerTypes []string `json:"layer_types"`       // replaces the one above
}

func qwenDefaults(headDim int64) qwenConfig {
	return qwenConfig{decoderConfig: decoderDefaults(32768, headDim), Window: new(int64(4096)), FullLayers: 28}
}

// decoder refuses a window that would hide any token, since llama.cpp lets a Qwen see them all.
func (c qwenConfig) decoder(architecture string, l *layout) (decoder, error) {
	d, err := newDecoder(architecture, c.decoderConfig, l)
	if err != nil {
		return d, err
	}
	slides := slices.Contains(c.LayerTypes, "sliding_attention") || c.LayerTypes == nil && c.FullLayers < c.Layers
	if c.Sliding && slides && c.Window != nil && *c.Window < c.Context {
		return d, l.unsupported("sliding window", strconv.FormatInt(*c.Window, 10))
	}
	return d, d.setRope(d.HeadDim)
}

// qwen2 lays out Qwen2 and Qwen2.5.
func qwen2(config []byte, l *layout) error {
	c := qwenDefaults(0)
	if err := l.read(config, &c); err != nil {
		return err
	}
	d, err := c.decoder("qwen2", l)
	if err != nil {
		return err
	}
	if d.Heads*d.HeadDim != d.Hidden { // llama.cpp's Qwen2 has square projections.
		return l.unsupported("head_dim", strconv.FormatInt(d.HeadDim, 10))
	}
	d.stack(func(at layer) {
		d.attention(at, d.HeadDim)
		d.take(at.to+"attn_q.bias", at.from+"self_attn.q_proj.bias", nil, d.Heads*d.HeadDim)
		d.take(at.to+"attn_k.bias", at.from+"self_attn.k_proj.bias", nil, d.KVHeads*d.HeadDim)
		d.take(at.to+"attn_v.bias", at.from+"self_attn.v_proj.bias", nil, d.KVHeads*d.HeadDim)
		d.norm(at.to+"ffn_norm", at.from+"post_attention_layernorm", d.Hidden)
		d.feedForward(at)
	})
	return nil
}
