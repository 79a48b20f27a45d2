package convert

import "fmt"

// llama lays out Llama 2 and 3, Mistral, and the many models that share their shape.
func llama(config []byte, l *layout) error {
	l.architecture = "llama"
	c, err := decoder(config, l)
	if err != nil {
		return err
	}
	hidden, queries, keys := c.Hidden, c.Heads*c.HeadDim, c.KVHeads*c.HeadDim
	paired := pairHalves(c.HeadDim)

	l.take("token_embd.weight", "model.embed_tokens.weight", nil, c.Vocabulary, hidden)
	for i := range c.Layers {
		block, layer := fmt.Sprintf("blk.%d.", i), fmt.Sprintf("model.layers.%d.", i)
		l.take(block+"attn_norm.weight", layer+"input_layernorm.weight", nil, hidden)
		l.linear(block+"attn_q", layer+"self_attn.q_proj", paired, queries, hidden)
		l.linear(block+"attn_k", layer+"self_attn.k_proj", paired, keys, hidden)
		l.linear(block+"attn_v", layer+"self_attn.v_proj", nil, keys, hidden)
		l.linear(block+"attn_output", layer+"self_attn.o_proj", nil, hidden, queries)
		l.take(block+"ffn_norm.weight", layer+"post_attention_layernorm.weight", nil, hidden)
		l.linear(block+"ffn_gate", layer+"mlp.gate_proj", nil, c.Intermediate, hidden)
		l.linear(block+"ffn_up", layer+"mlp.up_proj", nil, c.Intermediate, hidden)
		l.linear(block+"ffn_down", layer+"mlp.down_proj", nil, hidden, c.Intermediate)
	}
	l.take("output_norm.weight", "model.norm.weight", nil, hidden)
	if c.Tied {
		l.drop("lm_head.weight") // llama.cpp then uses the embedding
	} else {
		l.take("output.weight", "lm_head.weight", nil, c.Vocabulary, hidden)
	}
	l.drop("rotary_emb.inv_freq")
	return nil
}

// pairHalves interleaves the two halves of each head. Transformers rotates row i
// with row i + headDim/2, where llama.cpp's Llama rotates neighbours.
func pairHalves(headDim int64) rowOrder {
	return func(row int64) int64 {
		within := row % headDim
		return row - within + within/2 + within%2*(headDim/2)
	}
}
