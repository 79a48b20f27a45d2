package convert

import (
	"cmp"
	"slices"
)

// qwen35Config is the language model's part of config.json.
type qwen35Config struct {
	decoderConfig
	deltaNetConfig
	expertConfig
	SharedWidth   int64    `json:"shared_expert_intermediate_size"`
	AttentionBias bool     `json:"attention_bias"`
	RopeShare     float64  `json:"partial_rotary_factor"`
	Interval      int64    `json:"full_attention_interval"`
	LayerTypes    []string `json:"layer_types"` // replaces the one above
}

// qwen35 lays out the language model of the dense Qwen3.5.
func qwen35(config []byte, l *layout) error {
	c, d, err := qwen35Decoder("qwen35", config, l)
	if err != nil {
		return err
	}
	c.stack(d, d.feedForward)
	return nil
}

// qwen35MoE lays out the language model of the Qwen3.5 with experts, one of which every token uses.
func qwen35MoE(config []byte, l *layout) error {
	c, d, err := qwen35Decoder("qwen35moe", config, l)
	if err != nil {
		return err
	}
	if err := cmp.Or(
		d.setExperts(c.expertConfig, "qwen3_5_moe"),
		d.setCounts([]count{{"shared_expert_intermediate_size", "expert_shared_feed_forward_length", c.SharedWidth, maxWidth}}),
	); err != nil {
		return err
	}
	c.stack(d, func(at layer) {
		d.experts(at, c.expertConfig)
		d.add(at.to+"ffn_gate_inp_shexp.weight", reshape(d.claim(at.from+"mlp.shared_expert_gate.weight", 1, d.Hidden), d.Hidden))
		for _, p := range d.projections(c.SharedWidth) {
			d.take(at.to+"ffn_"+p.name+"_shexp.weight", at.from+"mlp.shared_expert."+p.name+"_proj.weight", nil, p.shape...)
		}
	})
	return nil
}

// qwen35Decoder sets the metadata that both kinds share, and leaves out all but the language model.
func qwen35Decoder(architecture string, config []byte, l *layout) (qwen35Config, decoder, error) {
	c, err := readQwen35(config, l)
	if err != nil {
		return c, decoder{}, err
	}
	d, err := newDecoder(architecture, c.decoderConfig, l)
	if err != nil {
		return c, d, err
	}
	d.normScale = func(weight float32) float32 { return 1 + weight }
	d.root = l.languageModel()
	d.drop("mtp.") // It drafts tokens for speculative decoding.
	return c, d, cmp.Or(c.setInterval(d), c.setRope(d), d.setDeltaNet(c.deltaNetConfig))
}

// readQwen35 reads the language model's settings.
func readQwen35(config []byte, l *layout) (qwen35Config, error) {
	c := qwen35Config{decoderConfig: decoderDefaults(32768, 256), deltaNetConfig: deltaNetDefaults, RopeShare: 0.25, Interval: 4}
	if _, err := l.readText(config, &c, &c.Tied); err != nil {
		return c, err
	}
	if c.AttentionBias {
		return c, l.unsupported("setting", "attention_bias")
	}
	c.Intermediate = cmp.Or(c.Intermediate, c.ExpertWidth)
	if c.LayerTypes != nil {
		c.Interval = int64(slices.Index(c.LayerTypes, "full_attention") + 1)
	}
	return c, nil
}

func (c qwen35Config) attendsFully(layer int64) bool { return (layer+1)%c.Interval == 0 }

// setInterval says which layers have full attention. llama.cpp knows only a regular mix of the two kinds.
func (c qwen35Config) setInterval(d decoder) error {
	if c.LayerTypes != nil && int64(len(c.LayerTypes)) != c.Layers {
		return d.badConfig("it has %d layers and %d layer_types", c.Layers, len(c.LayerTypes))
	}
	if c.Interval < 2 || c.Interval > c.Layers {
		return d.unsupported("setting", "layer_types of one kind")
	}
	for i, kind := range c.LayerTypes {
		if full := c.attendsFully(int64(i)); full && kind != "full_attention" || !full && kind != "linear_attention" {
			return d.unsupported("setting", "irregular layer_types")
		}
	}
	d.setCount("full_attention_interval", c.Interval)
	return nil
}

// setRope rotates a share of each head. Its pairs are dealt in turn to an image's three axes, which
// are all the same in text. So mrope_section does not matter, as long as no pair is left without an axis.
func (c qwen35Config) setRope(d decoder) error {
	dims, err := d.rotatedDims(c.RopeShare)
	if err != nil {
		return err
	}
	pairs := int32(dims / 2)
	d.setCountList("rope.dimension_sections", (pairs+2)/3, (pairs+1)/3, pairs/3, 0)
	return d.setRope(dims)
}

func (c qwen35Config) stack(d decoder, feedForward func(layer)) {
	d.stack(func(at layer) {
		if c.attendsFully(at.index) {
			d.attention(at, 2*d.HeadDim) // Each query comes with a gate.
			d.headNorms(at)
		} else {
			d.deltaNet(at, c.deltaNetConfig)
		}
		d.norm(at.to+"post_attention_norm", at.from+"post_attention_layernorm", d.Hidden)
		feedForward(at)
	})
}
