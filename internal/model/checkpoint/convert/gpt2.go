package convert

import (
	"cmp"
	"fmt"
)

// The limits keep small each matrix, which is held in memory to be transposed. GPT-2 XL's are 1600 by 6400.
const (
	maxGPT2Width = 2048
	maxGPT2Inner = 4 * maxGPT2Width
)

type gpt2Config struct {
	Vocabulary   int64   `json:"vocab_size"`
	Positions    int64   `json:"n_positions"`
	Hidden       int64   `json:"n_embd"`
	Intermediate int64   `json:"n_inner"`
	Layers       int64   `json:"n_layer"`
	Heads        int64   `json:"n_head"`
	NormEpsilon  float64 `json:"layer_norm_epsilon"`
	Activation   string  `json:"activation_function"`
	Scaled       bool    `json:"scale_attn_weights"`
	ScaledByRank bool    `json:"scale_attn_by_inverse_layer_idx"`
}

// gpt2 lays out GPT-2 with a classifier's head.
func gpt2(config []byte, l *layout) error {
	c := gpt2Config{Positions: 1024, NormEpsilon: 1e-5, Activation: "gelu_new", Scaled: true}
	if err := l.read(config, &c); err != nil {
		return err
	}
	c.Intermediate = cmp.Or(c.Intermediate, 4*c.Hidden)
	if err := c.set(l); err != nil {
		return err
	}
	root, hidden := l.rootOf("transformer."), c.Hidden
	conv1D := func(name, source string, outputs, inputs int64) {
		l.add(name+".weight", transpose(l.claim(source+".weight", inputs, outputs)))
		l.take(name+".bias", source+".bias", nil, outputs)
	}
	l.take("token_embd.weight", root+"wte.weight", nil, c.Vocabulary, hidden)
	l.addF32("position_embd.weight", l.claim(root+"wpe.weight", c.Positions, hidden))
	for i := int64(0); i < c.Layers && l.err == nil; i++ {
		to, from := fmt.Sprintf("blk.%d.", i), fmt.Sprintf("%sh.%d.", root, i)
		l.layerNorm(to+"attn_norm", from+"ln_1", hidden)
		conv1D(to+"attn_qkv", from+"attn.c_attn", 3*hidden, hidden)
		conv1D(to+"attn_output", from+"attn.c_proj", hidden, hidden)
		l.layerNorm(to+"ffn_norm", from+"ln_2", hidden)
		conv1D(to+"ffn_up", from+"mlp.c_fc", c.Intermediate, hidden)
		conv1D(to+"ffn_down", from+"mlp.c_proj", hidden, c.Intermediate)
	}
	l.layerNorm("output_norm", root+"ln_f", hidden)
	l.headLayer("score", l.labels, hidden, "")
	l.drop(".attn.bias") // the causal mask, which old checkpoints hold
	l.drop(".attn.masked_bias")
	return nil
}

func (c gpt2Config) set(l *layout) error {
	l.architecture, l.vocabularySize = "gpt2", c.Vocabulary
	if err := l.setCounts([]count{
		{"vocab_size", "vocab_size", c.Vocabulary, maxTokens},
		{"n_positions", "context_length", c.Positions, maxWidth},
		{"n_embd", "embedding_length", c.Hidden, maxGPT2Width},
		{"n_inner", "feed_forward_length", c.Intermediate, maxGPT2Inner},
		{"n_layer", "block_count", c.Layers, 512},
		{"n_head", "attention.head_count", c.Heads, maxHeads},
	}); err != nil {
		return err
	}
	switch {
	case c.Hidden%c.Heads != 0:
		return l.badConfig("n_head must divide n_embd")
	case !isTanhGELU(c.Activation):
		return l.unsupported("activation", c.Activation)
	case !c.Scaled:
		return l.unsupported("setting", "scale_attn_weights: false")
	case c.ScaledByRank:
		return l.unsupported("setting", "scale_attn_by_inverse_layer_idx")
	}
	return l.setPositive("layer_norm_epsilon", "attention.layer_norm_epsilon", c.NormEpsilon)
}
