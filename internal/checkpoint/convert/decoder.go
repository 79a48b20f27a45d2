package convert

import (
	"cmp"
	"encoding/json"
	"math"
)

// decoderConfig is the part of config.json that decoder-only families share.
type decoderConfig struct {
	Vocabulary   int64   `json:"vocab_size"`
	Context      int64   `json:"max_position_embeddings"`
	Hidden       int64   `json:"hidden_size"`
	Intermediate int64   `json:"intermediate_size"`
	Layers       int64   `json:"num_hidden_layers"`
	Heads        int64   `json:"num_attention_heads"`
	KVHeads      int64   `json:"num_key_value_heads"`
	HeadDim      int64   `json:"head_dim"`
	NormEpsilon  float64 `json:"rms_norm_eps"`
	Activation   string  `json:"hidden_act"`
	Tied         bool    `json:"tie_word_embeddings"`

	RopeTheta      float64     `json:"rope_theta"`
	RopeScaling    *ropeConfig `json:"rope_scaling"`
	RopeParameters *ropeConfig `json:"rope_parameters"` // replaces the two above from transformers 5 on
}

type ropeConfig struct {
	Type            string  `json:"rope_type"`
	OldType         string  `json:"type"`
	Theta           float64 `json:"rope_theta"`
	Factor          float64 `json:"factor"`
	LowFactor       float64 `json:"low_freq_factor"`
	HighFactor      float64 `json:"high_freq_factor"`
	OriginalContext float64 `json:"original_max_position_embeddings"`
}

// decoder reads config.json with transformers' defaults, and sets the metadata that follows from it.
func decoder(config []byte, l *layout) (decoderConfig, error) {
	c := decoderConfig{Context: 2048, NormEpsilon: 1e-6, Activation: "silu", RopeTheta: 10_000}
	if err := json.Unmarshal(config, &c); err != nil {
		return c, l.badConfig("%v", err)
	}
	c.KVHeads = cmp.Or(c.KVHeads, c.Heads)
	c.HeadDim = cmp.Or(c.HeadDim, c.Hidden/max(c.Heads, 1))
	l.vocabularySize = c.Vocabulary

	for _, count := range []struct {
		name, key  string
		value, max int64
	}{
		{"vocab_size", "vocab_size", c.Vocabulary, maxTokens},
		{"max_position_embeddings", "context_length", c.Context, 1 << 30},
		{"hidden_size", "embedding_length", c.Hidden, 1 << 20},
		{"intermediate_size", "feed_forward_length", c.Intermediate, 1 << 20},
		{"num_hidden_layers", "block_count", c.Layers, 512},
		{"num_attention_heads", "attention.head_count", c.Heads, 1 << 10},
		{"num_key_value_heads", "attention.head_count_kv", c.KVHeads, c.Heads},
		{"head_dim", "attention.key_length", c.HeadDim, 1 << 10},
	} {
		if count.value < 1 || count.value > count.max {
			return c, l.badConfig("%s is %d, not between 1 and %d", count.name, count.value, count.max)
		}
		l.setCount(count.key, count.value)
	}
	if c.HeadDim%2 != 0 || c.Heads%c.KVHeads != 0 {
		return c, l.badConfig("head_dim must be even, and num_key_value_heads must divide num_attention_heads")
	}
	if c.Activation != "silu" {
		return c, l.unsupported("activation", c.Activation)
	}
	l.setCount("attention.value_length", c.HeadDim)
	l.setFloat("attention.layer_norm_rms_epsilon", c.NormEpsilon)
	return c, rope(c, l)
}

// rope sets how positions rotate queries and keys.
func rope(c decoderConfig, l *layout) error {
	r := *cmp.Or(c.RopeParameters, c.RopeScaling, &ropeConfig{})
	r.Theta = cmp.Or(r.Theta, c.RopeTheta)
	if r.Theta <= 0 {
		return l.badConfig("rope_theta is %g", r.Theta)
	}
	l.setCount("rope.dimension_count", c.HeadDim)
	l.setFloat("rope.freq_base", r.Theta)

	switch kind := cmp.Or(r.Type, r.OldType); kind {
	case "", "default", "dynamic": // Dynamic scaling starts only beyond the context length.
	case "linear":
		if r.Factor <= 0 {
			return l.badConfig("its rope scaling has no factor")
		}
		l.setString("rope.scaling.type", kind)
		l.setFloat("rope.scaling.factor", r.Factor)
	case "llama3":
		if min(r.Factor, r.LowFactor, r.HighFactor, r.OriginalContext) <= 0 {
			return l.badConfig("its rope scaling lacks a factor or the original context length")
		}
		l.constant("rope_freqs.weight", r.llama3Divisors(c.HeadDim))
	default:
		return l.unsupported("rope scaling", kind)
	}
	return nil
}

// llama3Divisors returns what each frequency is divided by. One that turns many times
// within the original context stays, a slow one takes the whole factor, and the rest blend.
func (r ropeConfig) llama3Divisors(headDim int64) []float32 {
	divisors := make([]float32, headDim/2)
	for i := range divisors {
		turns := r.OriginalContext / (2 * math.Pi * math.Pow(r.Theta, float64(2*i)/float64(headDim)))
		switch {
		case turns >= r.HighFactor:
			divisors[i] = 1
		case turns <= r.LowFactor:
			divisors[i] = float32(r.Factor)
		default:
			kept := (turns - r.LowFactor) / (r.HighFactor - r.LowFactor)
			divisors[i] = float32(1 / (kept + (1-kept)/r.Factor))
		}
	}
	return divisors
}
