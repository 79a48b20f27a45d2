package modeltest

import (
	"maps"
	"slices"
)

// The sizes of the parts that a Llama lacks.
const (
	experts, expertWidth              = 4, 32
	keyHeads, valueHeads, linearWidth = 2, 4, 32
	kernel                            = 4
)

// family is how an architecture differs from Llama.
type family struct {
	modelType string
	biases    bool // on queries, keys and values
	headNorms bool
	sparse    bool
	hybrid    bool   // every other layer has linear attention; experts are fused, beside a shared one
	fused     bool   // queries with keys and values, and gate with up
	sandwich  bool   // a norm on each side of the feed-forward network
	tower     string // the model_type of a wrapper that keeps the language model under language_model.
	vision    bool   // the language model is nested, beside a vision tower and an MTP head
}

var families = map[string]family{
	"Gemma3ForCausalLM":                  {modelType: "gemma3_text", headNorms: true, sandwich: true},
	"Gemma3ForConditionalGeneration":     {modelType: "gemma3_text", headNorms: true, sandwich: true, tower: "gemma3"},
	"Mistral3ForConditionalGeneration":   {modelType: "mistral", tower: "mistral3"},
	"Phi3ForCausalLM":                    {modelType: "phi3", fused: true},
	"LlamaForCausalLM":                   {modelType: "llama"},
	"MistralForCausalLM":                 {modelType: "mistral"},
	"Qwen2ForCausalLM":                   {modelType: "qwen2", biases: true},
	"Qwen3ForCausalLM":                   {modelType: "qwen3", headNorms: true},
	"Qwen3MoeForCausalLM":                {modelType: "qwen3_moe", headNorms: true, sparse: true},
	"Qwen3_5ForCausalLM":                 {modelType: "qwen3_5_text", headNorms: true, hybrid: true},
	"Qwen3_5ForConditionalGeneration":    {modelType: "qwen3_5", headNorms: true, hybrid: true, vision: true},
	"Qwen3_5MoeForCausalLM":              {modelType: "qwen3_5_moe_text", headNorms: true, hybrid: true, sparse: true},
	"Qwen3_5MoeForConditionalGeneration": {modelType: "qwen3_5_moe", headNorms: true, hybrid: true, sparse: true, vision: true},
}

// Architectures returns the names that [Llama.WriteAs] takes.
func Architectures() []string { return slices.Sorted(maps.Keys(families)) }

// config returns the family's config.json, given a Llama's.
func (f family) config(architecture string, config object) object {
	config["model_type"] = f.modelType
	if f.sparse {
		maps.Copy(config, object{"num_experts": experts, "num_experts_per_tok": 2, "moe_intermediate_size": expertWidth, "norm_topk_prob": true})
	}
	if f.hybrid {
		maps.Copy(config, object{
			"full_attention_interval": 2, "linear_conv_kernel_dim": kernel, "linear_num_key_heads": keyHeads,
			"linear_num_value_heads": valueHeads, "linear_key_head_dim": linearWidth, "linear_value_head_dim": linearWidth,
		})
	}
	if f.sparse && f.hybrid {
		config["shared_expert_intermediate_size"] = config["intermediate_size"]
		delete(config, "intermediate_size")
		delete(config, "norm_topk_prob")
	}
	if f.sandwich {
		maps.Copy(config, object{"sliding_window": 16, "sliding_window_pattern": 2})
	}
	if f.tower != "" {
		config = object{"model_type": f.tower, "text_config": config, "tie_word_embeddings": config["tie_word_embeddings"]}
	}
	if f.vision {
		config["model_type"] = f.modelType + "_text"
		config = object{"model_type": f.modelType, "text_config": config, "vision_config": object{}, "tie_word_embeddings": config["tie_word_embeddings"]}
	}
	config["architectures"] = []string{architecture}
	return config
}
