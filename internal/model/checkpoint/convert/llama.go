package convert

// llama lays out Llama 2 and 3, Mistral, and the many models that share their shape.
func llama(config []byte, l *layout) error {
	c := llamaConfig{decoderConfig: decoderDefaults(2048, 0)}
	if err := l.read(config, &c); err != nil {
		return err
	}
	return c.lay(l, "model.")
}

// mistral3 lays out the Mistral that is inside Mistral Small 3.1 and 3.2.
func mistral3(config []byte, l *layout) error {
	c := llamaConfig{decoderConfig: decoderDefaults(131072, 0), Type: "mistral"}
	c.Tied = true
	if _, err := l.readText(config, &c, &c.Tied); err != nil {
		return err
	}
	if c.Type != "mistral" {
		return l.unsupported("language model", c.Type)
	}
	return c.lay(l, l.languageModel())
}

type llamaConfig struct {
	decoderConfig
	Type   string `json:"model_type"`
	Window int64  `json:"sliding_window"`
}

func (c llamaConfig) lay(l *layout, root string) error {
	d, err := newDecoder("llama", c.decoderConfig, l)
	if err != nil {
		return err
	}
	if d.root = root; c.Type == "mistral" {
		l.window = c.Window
	}
	if err := d.setRope(d.HeadDim); err != nil {
		return err
	}
	queries, keys, paired := d.Heads*d.HeadDim, d.KVHeads*d.HeadDim, pairHalves(d.HeadDim)
	d.stack(func(at layer) {
		d.linear(at.to+"attn_q", at.from+"self_attn.q_proj", paired, queries, d.Hidden)
		d.linear(at.to+"attn_k", at.from+"self_attn.k_proj", paired, keys, d.Hidden)
		d.linear(at.to+"attn_v", at.from+"self_attn.v_proj", nil, keys, d.Hidden)
		d.linear(at.to+"attn_output", at.from+"self_attn.o_proj", nil, d.Hidden, queries)
		d.norm(at.to+"ffn_norm", at.from+"post_attention_layernorm", d.Hidden)
		for _, p := range d.projections(d.Intermediate) {
			d.linear(at.to+"ffn_"+p.name, at.from+"mlp."+p.name+"_proj", nil, p.shape[0], p.shape[1])
		}
	})
	return nil
}

// pairHalves interleaves the two halves of each head. Transformers rotates row i
// with row i + headDim/2, where llama.cpp's Llama rotates neighbours.
func pairHalves(headDim int64) order {
	return func(row int64) int64 {
		within := row % headDim
		return row - within + within/2 + within%2*(headDim/2)
	}
}
