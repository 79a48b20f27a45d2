package checkpoint_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint/safetensors"
)

// hollow is a checkpoint of any size that takes no disk: its header is real, and its data is a hole.
type hollow struct {
	config  string // the inside of config.json
	tensors []*safetensors.Tensor
}

func (h *hollow) add(name string, dtype safetensors.DType, shape ...int64) {
	h.tensors = append(h.tensors, &safetensors.Tensor{Name: name, DType: dtype, Shape: shape})
}

// plain adds BF16 weights of one shape.
func (h *hollow) plain(prefix, modules string, shape ...int64) {
	for module := range strings.FieldsSeq(modules) {
		h.add(prefix+module+".weight", safetensors.BF16, shape...)
	}
}

func (h *hollow) mlp(prefix string, hidden, inner int64) {
	h.plain(prefix, "gate_proj up_proj", inner, hidden)
	h.plain(prefix, "down_proj", hidden, inner)
}

func (h *hollow) attention(layer string, hidden, queries, keys, outputs int64) {
	h.plain(layer+"self_attn.", "q_proj", queries, hidden)
	h.plain(layer+"self_attn.", "k_proj v_proj", keys, hidden)
	h.plain(layer+"self_attn.", "o_proj", hidden, outputs)
}

// A packer replaces one projection of n outputs and k inputs with its quantized tensors.
type packer func(h *hollow, module string, n, k int64)

func (h hollow) packed(quantization string, pack packer) hollow {
	out := hollow{config: h.config + `,"quantization_config":` + quantization}
	for _, t := range h.tensors {
		if module, ok := strings.CutSuffix(t.Name, "_proj.weight"); ok {
			pack(&out, module+"_proj", t.Shape[0], t.Shape[1])
		} else {
			out.add(t.Name, t.DType, t.Shape...)
		}
	}
	return out
}

func (h hollow) write(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "model")
	check(t, os.Mkdir(dir, 0o755))
	write(t, dir, "config.json", "{"+h.config+"}")
	write(t, dir, "tokenizer.json", "{}")
	write(t, dir, "model.safetensors", string(safetensors.Arrange(h.tensors)))
	var size int64
	for _, tensor := range h.tensors {
		size = max(size, tensor.Offset+tensor.Size)
	}
	check(t, os.Truncate(filepath.Join(dir, "model.safetensors"), size))
	return dir
}

func mistral24B() hollow {
	h := hollow{config: `"architectures":["MistralForCausalLM"],"model_type":"mistral","hidden_size":5120,"intermediate_size":32768,
		"num_hidden_layers":40,"num_attention_heads":32,"num_key_value_heads":8,"head_dim":128,"vocab_size":131072,"max_position_embeddings":32768`}
	h.plain("", "model.embed_tokens lm_head", 131072, 5120)
	h.plain("model.", "norm", 5120)
	for i := range 40 {
		layer := fmt.Sprintf("model.layers.%d.", i)
		h.plain(layer, "input_layernorm post_attention_layernorm", 5120)
		h.attention(layer, 5120, 4096, 1024, 4096)
		h.mlp(layer+"mlp.", 5120, 32768)
	}
	return h
}

func qwen235B() hollow {
	h := hollow{config: `"architectures":["Qwen3MoeForCausalLM"],"model_type":"qwen3_moe","hidden_size":4096,"intermediate_size":12288,
		"moe_intermediate_size":1536,"num_experts":128,"num_experts_per_tok":8,"norm_topk_prob":true,"num_hidden_layers":94,
		"num_attention_heads":64,"num_key_value_heads":4,"head_dim":128,"vocab_size":151936,"max_position_embeddings":40960`}
	h.plain("", "model.embed_tokens lm_head", 151936, 4096)
	h.plain("model.", "norm", 4096)
	for i := range 94 {
		layer := fmt.Sprintf("model.layers.%d.", i)
		h.plain(layer, "input_layernorm post_attention_layernorm", 4096)
		h.plain(layer, "self_attn.q_norm self_attn.k_norm", 128)
		h.attention(layer, 4096, 8192, 512, 8192)
		h.plain(layer, "mlp.gate", 128, 4096)
		for expert := range 128 {
			h.mlp(fmt.Sprintf("%smlp.experts.%d.", layer, expert), 4096, 1536)
		}
	}
	return h
}

// qwen35B has its vision tower as one tensor.
func qwen35B() hollow {
	h := hollow{config: `"architectures":["Qwen3_5MoeForConditionalGeneration"],"model_type":"qwen3_5_moe","text_config":{"hidden_size":2048,
		"moe_intermediate_size":512,"shared_expert_intermediate_size":512,"num_experts":256,"num_experts_per_tok":8,"num_hidden_layers":40,
		"num_attention_heads":16,"num_key_value_heads":2,"head_dim":256,"vocab_size":248320,"max_position_embeddings":262144,
		"full_attention_interval":4,"linear_conv_kernel_dim":4,"linear_num_key_heads":16,"linear_num_value_heads":32,
		"linear_key_head_dim":128,"linear_value_head_dim":128}`}
	h.plain("", "model.language_model.embed_tokens lm_head", 248320, 2048)
	h.plain("", "model.language_model.norm mtp.norm mtp.pre_fc_norm_embedding mtp.pre_fc_norm_hidden", 2048)
	h.plain("", "mtp.fc", 2048, 4096)
	h.plain("", "model.visual.blocks", 446_571_248)
	for i := range 41 {
		layer := fmt.Sprintf("model.language_model.layers.%d.", i)
		if i == 40 {
			layer = "mtp.layers.0."
		}
		h.plain(layer, "input_layernorm post_attention_layernorm", 2048)
		if linear := layer + "linear_attn."; i%4 == 3 || i == 40 {
			h.attention(layer, 2048, 8192, 512, 4096)
			h.plain(layer, "self_attn.q_norm self_attn.k_norm", 256)
		} else {
			h.plain(linear, "in_proj_qkv", 8192, 2048)
			h.plain(linear, "in_proj_z", 4096, 2048)
			h.plain(linear, "in_proj_a in_proj_b", 32, 2048)
			h.plain(linear, "conv1d", 8192, 1, 4)
			h.plain(linear, "norm", 128)
			h.plain(linear, "out_proj", 2048, 4096)
			h.add(linear+"A_log", safetensors.F32, 32)
			h.add(linear+"dt_bias", safetensors.BF16, 32)
		}
		h.plain(layer, "mlp.gate", 256, 2048)
		h.plain(layer, "mlp.shared_expert_gate", 1, 2048)
		h.mlp(layer+"mlp.shared_expert.", 2048, 512)
		h.add(layer+"mlp.experts.gate_up_proj", safetensors.BF16, 256, 1024, 2048)
		h.add(layer+"mlp.experts.down_proj", safetensors.BF16, 256, 2048, 512)
	}
	return h
}

func blockFP8(h *hollow, module string, n, k int64) {
	h.add(module+".weight", safetensors.E4M3, n, k)
	h.add(module+".weight_scale_inv", safetensors.F32, n/128, k/128)
}

const blockFP8Config = `{"quant_method":"fp8","weight_block_size":[128,128]}`

func gptq(bits int64) packer {
	return func(h *hollow, module string, n, k int64) {
		h.add(module+".qweight", safetensors.I32, k*bits/32, n)
		h.add(module+".qzeros", safetensors.I32, k/128, n*bits/32)
		h.add(module+".scales", safetensors.F16, k/128, n)
	}
}
