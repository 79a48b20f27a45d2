package convert

import (
	"cmp"
	"fmt"
)

const (
	maxContext = 1 << 30
	maxWidth   = 1 << 20
	maxHeads   = 1 << 10
	maxHeadDim = 1 << 10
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

// decoderDefaults returns what transformers assumes where config.json is silent.
func decoderDefaults(context, headDim int64) decoderConfig {
	return decoderConfig{Context: context, HeadDim: headDim, NormEpsilon: 1e-6, Activation: "silu", RopeTheta: 10_000}
}

// decoder lays out what decoder-only families share.
type decoder struct {
	decoderConfig
	*layout

	root      string                // what the names of the source's tensors start with
	normScale func(float32) float32 // from a norm's stored weight, if that is not the scale itself
}

// layer holds what the names of one layer's tensors start with, in the file and in the source.
type layer struct {
	index    int64
	to, from string
}

// newDecoder checks c, and sets the metadata that follows from it, except for the rope's.
func newDecoder(architecture string, c decoderConfig, l *layout) (decoder, error) {
	c.KVHeads = cmp.Or(c.KVHeads, c.Heads)
	c.HeadDim = cmp.Or(c.HeadDim, c.Hidden/max(c.Heads, 1))
	l.architecture, l.vocabularySize = architecture, c.Vocabulary
	d := decoder{decoderConfig: c, layout: l, root: "model."}

	if err := l.setCounts([]count{
		{"vocab_size", "vocab_size", c.Vocabulary, maxTokens},
		{"max_position_embeddings", "context_length", c.Context, maxContext},
		{"hidden_size", "embedding_length", c.Hidden, maxWidth},
		{"intermediate_size", "feed_forward_length", c.Intermediate, maxWidth},
		{"num_hidden_layers", "block_count", c.Layers, 512},
		{"num_attention_heads", "attention.head_count", c.Heads, maxHeads},
		{"num_key_value_heads", "attention.head_count_kv", c.KVHeads, c.Heads},
		{"head_dim", "attention.key_length", c.HeadDim, maxHeadDim},
	}); err != nil {
		return d, err
	}
	if c.HeadDim%2 != 0 || c.Heads%c.KVHeads != 0 {
		return d, l.badConfig("head_dim must be even, and num_key_value_heads must divide num_attention_heads")
	}
	if c.Activation != "silu" {
		return d, l.unsupported("activation", c.Activation)
	}
	l.setCount("attention.value_length", c.HeadDim)
	return d, l.setPositive("rms_norm_eps", "attention.layer_norm_rms_epsilon", c.NormEpsilon)
}

// stack lays out the embedding, each layer after its first norm, and the head.
func (d decoder) stack(each func(layer)) {
	d.take(embeddingName, d.root+"embed_tokens.weight", nil, d.Vocabulary, d.Hidden)
	for i := int64(0); i < d.Layers && d.err == nil; i++ {
		at := layer{i, fmt.Sprintf("blk.%d.", i), fmt.Sprintf("%slayers.%d.", d.root, i)}
		d.norm(at.to+"attn_norm", at.from+"input_layernorm", d.Hidden)
		each(at)
	}
	d.norm("output_norm", d.root+"norm", d.Hidden)
	if d.labels > 0 {
		d.headLayer("score", d.labels, d.Hidden, "")
	}
	d.takeHead()
	d.drop("rotary_emb.inv_freq")
}

func (d decoder) norm(name, source string, size int64) {
	d.add(name+".weight", widen(d.claim(source+".weight", size), d.normScale))
}

// attention takes the four projections, without biases. The query's has queryRows rows for each head.
func (d decoder) attention(at layer, queryRows int64) {
	from := at.from + "self_attn."
	d.take(at.to+"attn_q.weight", from+"q_proj.weight", nil, d.Heads*queryRows, d.Hidden)
	d.take(at.to+"attn_k.weight", from+"k_proj.weight", nil, d.KVHeads*d.HeadDim, d.Hidden)
	d.take(at.to+"attn_v.weight", from+"v_proj.weight", nil, d.KVHeads*d.HeadDim, d.Hidden)
	d.take(at.to+"attn_output.weight", from+"o_proj.weight", nil, d.Hidden, d.Heads*d.HeadDim)
}

// projection is one of the three matrices of a gated feed-forward network.
type projection struct {
	name  string
	shape []int64
}

func (d decoder) projections(width int64) []projection {
	return []projection{{"gate", []int64{width, d.Hidden}}, {"up", []int64{width, d.Hidden}}, {"down", []int64{d.Hidden, width}}}
}

// feedForward takes a layer's one feed-forward network, without biases.
func (d decoder) feedForward(at layer) {
	for _, p := range d.projections(d.Intermediate) {
		d.take(at.to+"ffn_"+p.name+".weight", at.from+"mlp."+p.name+"_proj.weight", nil, p.shape...)
	}
}
