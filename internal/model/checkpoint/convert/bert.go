package convert

import (
	"cmp"
	"fmt"
	"strings"

	"gauntlet/internal/model/checkpoint/ends"
	"gauntlet/internal/model/checkpoint/gguf"
)

// maxEncoderWidth bounds the pooler, which is held in memory.
const maxEncoderWidth = 4096

// encoderConfig is config.json under BERT's names.
type encoderConfig struct {
	Vocabulary   int64   `json:"vocab_size"`
	Positions    int64   `json:"max_position_embeddings"`
	Hidden       int64   `json:"hidden_size"`
	Intermediate int64   `json:"intermediate_size"`
	Layers       int64   `json:"num_hidden_layers"`
	Heads        int64   `json:"num_attention_heads"`
	TokenTypes   int64   `json:"type_vocab_size"`
	Padding      int64   `json:"pad_token_id"`
	NormEpsilon  float64 `json:"layer_norm_eps"`
	Activation   string  `json:"hidden_act"`
	PositionKind string  `json:"position_embedding_type"`
	Causal       bool    `json:"is_decoder"`
}

var encoderDefaults = encoderConfig{Positions: 512, TokenTypes: 2, Padding: 1, NormEpsilon: 1e-12, Activation: "gelu", PositionKind: "absolute"}

// encoderNames are what one family calls the modules that all have.
type encoderNames struct {
	root, layers                        string
	query, key, value, output, attended string
	up, down, fed                       string
	pooler, classifier                  string
	activation                          ends.Activation // between those two
}

var bertNames = encoderNames{
	root: "bert.", layers: "encoder.layer",
	query: "attention.self.query", key: "attention.self.key", value: "attention.self.value",
	output: "attention.output.dense", attended: "attention.output.LayerNorm",
	up: "intermediate.dense", down: "output.dense", fed: "output.LayerNorm",
	pooler: "bert.pooler.dense", classifier: "classifier", activation: ends.Tanh,
}

func bert(config []byte, l *layout) error {
	c := encoderDefaults
	if err := l.read(config, &c); err != nil {
		return err
	}
	return l.encoder(c, bertNames, 0)
}

// roberta is BERT with another head, and with positions that start after the padding token's id.
func roberta(config []byte, l *layout) error {
	c, names := encoderDefaults, bertNames
	if err := l.read(config, &c); err != nil {
		return err
	}
	if c.Padding < 0 || c.Padding >= c.Positions {
		return l.badConfig("pad_token_id is %d", c.Padding)
	}
	names.root, names.pooler, names.classifier = "roberta.", "classifier.dense", "classifier.out_proj"
	return l.encoder(c, names, c.Padding+1)
}

// distilBERT is BERT under other names, and without token types.
func distilBERT(config []byte, l *layout) error {
	c := struct {
		encoderConfig
		Width      int64  `json:"dim"`
		InnerWidth int64  `json:"hidden_dim"`
		Depth      int64  `json:"n_layers"`
		HeadCount  int64  `json:"n_heads"`
		Function   string `json:"activation"`
	}{encoderConfig: encoderDefaults, Function: "gelu"}
	if err := l.read(config, &c); err != nil {
		return err
	}
	c.Hidden, c.Intermediate, c.Layers, c.Heads = c.Width, c.InnerWidth, c.Depth, c.HeadCount
	c.Activation, c.NormEpsilon, c.TokenTypes = c.Function, encoderDefaults.NormEpsilon, 0
	return l.encoder(c.encoderConfig, encoderNames{
		root: "distilbert.", layers: "transformer.layer",
		query: "attention.q_lin", key: "attention.k_lin", value: "attention.v_lin", output: "attention.out_lin", attended: "sa_layer_norm",
		up: "ffn.lin1", down: "ffn.lin2", fed: "output_layer_norm",
		pooler: "pre_classifier", classifier: "classifier", activation: ends.ReLU,
	}, 0)
}

// encoder lays out a model whose first token takes the position numbered first.
func (l *layout) encoder(c encoderConfig, names encoderNames, first int64) error {
	if err := l.setEncoder(c, first); err != nil {
		return err
	}
	root, hidden := l.rootOf(names.root), c.Hidden
	from := root + "embeddings."
	l.take("token_embd.weight", from+"word_embeddings.weight", nil, c.Vocabulary, hidden)
	l.addF32("position_embd.weight", l.claim(from+"position_embeddings.weight", c.Positions, hidden).Part(first*hidden, c.Positions-first, hidden))
	if c.TokenTypes > 0 { // A single text is all of the first type.
		l.addF32("token_types.weight", l.claim(from+"token_type_embeddings.weight", c.TokenTypes, hidden).Part(0, 1, hidden))
	}
	l.layerNorm("token_embd_norm", from+"LayerNorm", hidden)
	for i := int64(0); i < c.Layers && l.err == nil; i++ {
		to, from := fmt.Sprintf("blk.%d.", i), fmt.Sprintf("%s%s.%d.", root, names.layers, i)
		l.linear(to+"attn_q", from+names.query, nil, hidden, hidden)
		l.linear(to+"attn_k", from+names.key, nil, hidden, hidden)
		l.linear(to+"attn_v", from+names.value, nil, hidden, hidden)
		l.linear(to+"attn_output", from+names.output, nil, hidden, hidden)
		l.layerNorm(to+"attn_output_norm", from+names.attended, hidden)
		l.linear(to+"ffn_up", from+names.up, nil, c.Intermediate, hidden)
		l.linear(to+"ffn_down", from+names.down, nil, hidden, c.Intermediate)
		l.layerNorm(to+"layer_output_norm", from+names.fed, hidden)
	}
	if l.labels > 0 {
		l.headLayer(names.pooler, hidden, hidden, names.activation)
		l.headLayer(names.classifier, l.labels, hidden, "")
	}
	l.drop(root + "pooler.dense.") // if the head has not taken it, nothing reads it
	l.drop("embeddings.position_ids")
	return nil
}

func (l *layout) setEncoder(c encoderConfig, first int64) error {
	l.architecture, l.vocabularySize = "bert", c.Vocabulary
	if err := l.setCounts([]count{
		{"vocab_size", "vocab_size", c.Vocabulary, maxTokens},
		{"max_position_embeddings", "context_length", c.Positions - first, maxWidth},
		{"hidden_size", "embedding_length", c.Hidden, maxEncoderWidth},
		{"intermediate_size", "feed_forward_length", c.Intermediate, maxWidth},
		{"num_hidden_layers", "block_count", c.Layers, 512},
		{"num_attention_heads", "attention.head_count", c.Heads, maxHeads},
	}); err != nil {
		return err
	}
	switch {
	case c.Hidden%c.Heads != 0:
		return l.badConfig("num_attention_heads must divide hidden_size")
	case c.Activation != "gelu" && !isTanhGELU(c.Activation):
		return l.unsupported("activation", c.Activation)
	case cmp.Or(c.PositionKind, "absolute") != "absolute":
		return l.unsupported("position_embedding_type", c.PositionKind)
	case c.Causal:
		return l.unsupported("setting", "is_decoder")
	}
	l.metadata = append(l.metadata, gguf.Bool("bert.attention.causal", false), gguf.Uint32("tokenizer.ggml.token_type_count", 1))
	return l.setPositive("layer_norm_eps", "attention.layer_norm_epsilon", c.NormEpsilon)
}

// isTanhGELU reports whether an activation is the form of GELU that llama.cpp computes. The exact form is within 0.0005 of it.
func isTanhGELU(name string) bool {
	return name == "gelu_new" || name == "gelu_fast" || name == "gelu_pytorch_tanh"
}

// rootOf returns root if the tensors' names start with it. Those of a model that was saved without a head do not.
func (l *layout) rootOf(root string) string {
	for name := range l.unclaimed {
		if strings.HasPrefix(name, root) {
			return root
		}
	}
	return ""
}

// layerNorm takes a norm's scale and shift, which old checkpoints call gamma and beta.
func (l *layout) layerNorm(name, source string, size int64) {
	scale, shift := ".weight", ".bias"
	if _, old := l.unclaimed[source+".gamma"]; old {
		scale, shift = ".gamma", ".beta"
	}
	l.take(name+".weight", source+scale, nil, size)
	l.take(name+".bias", source+shift, nil, size)
}
