package convert

import (
	"cmp"
	"math"
	"slices"
)

// gemma3Config is the language model's part of config.json.
type gemma3Config struct {
	decoderConfig
	HiddenActivation string  `json:"hidden_activation"`
	Bidirectional    bool    `json:"use_bidirectional_attention"`
	QueryScalar      float64 `json:"query_pre_attn_scalar"`
	LogitCap         float64 `json:"final_logit_softcapping"`

	Window     int64    `json:"sliding_window"`
	Period     int64    `json:"sliding_window_pattern"` // every such layer attends fully
	LayerTypes []string `json:"layer_types"`            // replaces the one above

	LocalTheta float64 `json:"rope_local_base_freq"`
	Ropes      struct {
		Full    *ropeConfig `json:"full_attention"`
		Sliding ropeConfig  `json:"sliding_attention"`
	} `json:"rope_parameters"`
}

// gemma3 lays out the language model of Gemma 3.
func gemma3(config []byte, l *layout) error {
	// Google's own files leave out whatever has transformers' default.
	c := gemma3Config{
		decoderConfig: decoderDefaults(131072, 256), HiddenActivation: "gelu_pytorch_tanh",
		QueryScalar: 256, Window: 4096, Period: 6, LocalTheta: 10_000,
	}
	c.Vocabulary, c.Hidden, c.Intermediate, c.Layers, c.Heads, c.KVHeads = 262208, 2304, 9216, 26, 8, 4
	c.Tied, c.RopeTheta = true, 1e6
	nested, err := l.readText(config, &c, &c.Tied)
	if err != nil {
		return err
	}
	if c.HiddenActivation != "gelu_pytorch_tanh" {
		return l.unsupported("activation", c.HiddenActivation)
	}
	if nested { // With a vision tower, transformers caps no logit.
		c.LogitCap = 0
	}
	c.Activation, c.RopeParameters = "silu", c.Ropes.Full // hidden_act is not read, and llama.cpp knows Gemma's own.
	d, err := newDecoder("gemma3", c.decoderConfig, l)
	if err != nil {
		return err
	}
	if err := cmp.Or(c.setAttention(d), d.setRope(d.HeadDim)); err != nil {
		return err
	}
	d.root, d.normScale = l.languageModel(), func(weight float32) float32 { return 1 + weight }
	queries := d
	queries.normScale = c.queryNormScale(d)
	d.stack(func(at layer) {
		d.attention(at, d.HeadDim)
		queries.norm(at.to+"attn_q_norm", at.from+"self_attn.q_norm", d.HeadDim)
		d.norm(at.to+"attn_k_norm", at.from+"self_attn.k_norm", d.HeadDim)
		d.norm(at.to+"post_attention_norm", at.from+"post_attention_layernorm", d.Hidden)
		d.norm(at.to+"ffn_norm", at.from+"pre_feedforward_layernorm", d.Hidden)
		d.feedForward(at)
		d.norm(at.to+"post_ffw_norm", at.from+"post_feedforward_layernorm", d.Hidden)
	})
	return nil
}

// setAttention says which layers slide, and how. llama.cpp knows only a regular mix of the two kinds.
func (c gemma3Config) setAttention(d decoder) error {
	if c.LayerTypes != nil {
		c.Period = cmp.Or(int64(slices.Index(c.LayerTypes, "full_attention")+1), c.Layers+1)
	}
	for i, kind := range c.LayerTypes {
		if full := int64(i+1)%c.Period == 0; full != (kind == "full_attention") {
			return d.unsupported("setting", "irregular layer_types")
		}
	}
	switch {
	case c.Bidirectional:
		return d.unsupported("setting", "use_bidirectional_attention")
	case c.Ropes.Sliding.kind() != "default":
		return d.unsupported("rope scaling of sliding layers", c.Ropes.Sliding.kind())
	case !slices.Contains([]string{"default", "linear"}, d.rope().kind()):
		return d.unsupported("rope scaling", d.rope().kind())
	case !positive(c.QueryScalar):
		return d.badConfig("query_pre_attn_scalar is %g", c.QueryScalar)
	}
	if c.LogitCap != 0 {
		if err := d.setPositive("final_logit_softcapping", "final_logit_softcapping", c.LogitCap); err != nil {
			return err
		}
	}
	return cmp.Or(
		d.setCounts([]count{
			{"sliding_window", "attention.sliding_window", c.Window, maxContext},
			{"sliding_window_pattern", "attention.sliding_window_pattern", c.Period, maxContext},
		}),
		d.setPositive("rope_local_base_freq", "rope.freq_base_swa", cmp.Or(c.Ropes.Sliding.Theta, c.LocalTheta)),
	)
}

// queryNormScale puts query_pre_attn_scalar into the queries' norm, since llama.cpp guesses it from the number of layers.
func (c gemma3Config) queryNormScale(d decoder) func(float32) float32 {
	const layersOf27B = 62
	guessed := d.HeadDim
	if d.Layers == layersOf27B {
		guessed = d.Hidden / d.Heads
	}
	factor := float32(math.Sqrt(float64(guessed) / c.QueryScalar))
	return func(weight float32) float32 { return (1 + weight) * factor }
}
