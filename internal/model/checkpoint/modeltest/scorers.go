package modeltest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint/safetensors"
)

// ScorerTokens is how many tokens a [BERT] reads.
const ScorerTokens = 512

// Classifier returns a new folder that holds a tiny BERT with the given labels. With more than two, each stands alone.
func Classifier(t testing.TB, labels ...string) string {
	t.Helper()
	return BERT{Labels: labels}.Write(t)
}

// Embedder returns a new folder that holds a tiny BERT for sentence-transformers, which pools by the mean.
func Embedder(t testing.TB) string {
	t.Helper()
	return BERT{}.Write(t)
}

// RewardModel returns a new folder that holds the default [Llama] with a head of one score, as reward models have.
func RewardModel(t testing.TB) string {
	t.Helper()
	dir := Llama{Edit: func(tensors []Tensor) []Tensor {
		head := slices.IndexFunc(tensors, func(t Tensor) bool { return t.Name == "lm_head.weight" })
		tensors[head] = shaped("score.weight", 1, tensors[head].Shape[1])
		return tensors
	}}.Write(t)
	SetJSON(t, dir, "config.json", "architectures", `["LlamaForSequenceClassification"]`)
	SetJSON(t, dir, "config.json", "id2label", `{"0": "LABEL_0"}`)
	return dir
}

// BERT describes a checkpoint with 2 layers of width 64. Like many of its kind, it has vocab.txt and no tokenizer.json.
type BERT struct {
	// Labels are those of a classifier. With none, it is an embedder.
	Labels []string
	// Seed chooses the weights.
	Seed uint64
	// Edit, if it is set, changes the list of tensors before they are written.
	Edit func([]Tensor) []Tensor
}

const bertWidth = 64

// Write returns a new folder that holds the checkpoint.
func (m BERT) Write(t testing.TB) string {
	t.Helper()
	dir, pieces := filepath.Join(t.TempDir(), "tiny-bert"), wordPieces()
	check(t, os.Mkdir(dir, 0o755))
	check(t, os.WriteFile(filepath.Join(dir, "vocab.txt"), []byte(strings.Join(pieces, "\n")+"\n"), 0o644))
	Llama{Seed: m.Seed, DType: safetensors.F32}.writeShard(t, filepath.Join(dir, "model.safetensors"), m.tensors(int64(len(pieces))), nil)
	config := object{
		"model_type": "bert", "architectures": []string{"BertModel"}, "vocab_size": len(pieces), "max_position_embeddings": ScorerTokens,
		"num_hidden_layers": 2, "num_attention_heads": 2, "hidden_size": bertWidth, "intermediate_size": 2 * bertWidth,
	}
	if len(m.Labels) == 0 {
		check(t, os.Mkdir(filepath.Join(dir, "1_Pooling"), 0o755))
		writeJSON(t, dir, "1_Pooling/config.json", object{"pooling_mode_cls_token": false, "pooling_mode_mean_tokens": true})
		writeJSON(t, dir, "modules.json", []object{
			{"path": "", "type": "sentence_transformers.models.Transformer"},
			{"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"},
		})
	} else {
		named := object{}
		for i, label := range m.Labels {
			named[strconv.Itoa(i)] = label
		}
		config["architectures"], config["id2label"] = []string{"BertForSequenceClassification"}, named
	}
	if len(m.Labels) > 2 {
		config["problem_type"] = "multi_label_classification"
	}
	writeJSON(t, dir, "config.json", config)
	writeJSON(t, dir, "tokenizer_config.json", object{"do_lower_case": true})
	return dir
}

// wordPieces has the special tokens, each visible ASCII character, and each pair of letters.
func wordPieces() []string {
	pieces := []string{"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"}
	for c := '!'; c <= '~'; c++ {
		pieces = append(pieces, string(c), "##"+string(c))
	}
	for _, first := range letters {
		for _, second := range letters {
			pieces = append(pieces, string(first)+string(second), "##"+string(first)+string(second))
		}
	}
	return pieces
}

func (m BERT) tensors(vocabulary int64) []Tensor {
	root := ""
	if len(m.Labels) > 0 {
		root = "bert."
	}
	tensors := []Tensor{
		shaped(root+"embeddings.word_embeddings.weight", vocabulary, bertWidth),
		shaped(root+"embeddings.position_embeddings.weight", ScorerTokens, bertWidth),
		shaped(root+"embeddings.token_type_embeddings.weight", 2, bertWidth),
	}
	add := func(module string, shape ...int64) {
		tensors = append(tensors, shaped(module+".weight", shape...), shaped(module+".bias", shape[0]))
	}
	add(root+"embeddings.LayerNorm", bertWidth)
	for i := range 2 {
		layer := fmt.Sprintf("%sencoder.layer.%d.", root, i)
		for _, module := range []string{"self.query", "self.key", "self.value", "output.dense"} {
			add(layer+"attention."+module, bertWidth, bertWidth)
		}
		add(layer+"attention.output.LayerNorm", bertWidth)
		add(layer+"intermediate.dense", 2*bertWidth, bertWidth)
		add(layer+"output.dense", bertWidth, 2*bertWidth)
		add(layer+"output.LayerNorm", bertWidth)
	}
	add(root+"pooler.dense", bertWidth, bertWidth)
	if len(m.Labels) > 0 {
		add("classifier", int64(len(m.Labels)), bertWidth)
	}
	if m.Edit != nil {
		return m.Edit(tensors)
	}
	return tensors
}
