package checkpoint

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"gauntlet/internal/model/checkpoint/gguf"
)

// Each number of a shape is capped far above any real model's, so that no product of them overflows.
const (
	maxCount = 1 << 10
	maxWidth = 1 << 13
)

// shape is what decides an engine's memory, and how a model can be split between GPUs.
type shape struct {
	heads, kvHeads   int64
	tokenBytes       int64 // of the cache, for each token
	slotBytes        int64 // of recurrent layers' state, for each sample
	inner            int64 // the width of a feed-forward network, or of an expert
	experts, consult int64 // in a layer, and how many of them one token uses
}

// config is a config.json.
type config struct{ gjson.Result }

// text returns the language model's setting, which a model with a vision tower nests.
func (c config) text(key string) gjson.Result {
	if nested := c.Get("text_config." + key); nested.Exists() {
		return nested
	}
	return c.Get(key)
}

// number returns the first of the settings that is positive, or 0.
func (c config) number(limit int64, keys ...string) int64 {
	for _, key := range keys {
		if n := c.text(key).Int(); n > 0 {
			return min(n, limit)
		}
	}
	return 0
}

// contextLength is the least that the config states under any name, or 0. vLLM does not start with more.
func (c config) contextLength() int {
	const limit = 1 << 30
	var least int64
	for _, key := range []string{
		"max_position_embeddings", "n_positions", "model_max_length", "max_seq_len", "seq_length", "max_sequence_length", "max_seq_length", "seq_len",
	} {
		if n := c.number(limit, key); n > 0 {
			least = min(n, cmp.Or(least, n))
		}
	}
	return int(least)
}

func (c config) shape() shape {
	s := shape{
		heads:   max(1, c.number(maxCount, "num_attention_heads", "n_head")),
		inner:   c.number(1<<20, "moe_intermediate_size", "intermediate_size"),
		experts: c.number(1<<16, "num_experts", "num_local_experts", "n_routed_experts"),
		consult: c.number(1<<16, "num_experts_per_tok"),
	}
	s.kvHeads = cmp.Or(c.number(maxCount, "num_key_value_heads"), s.heads)
	cached := 2 * s.kvHeads * cmp.Or(c.number(maxWidth, "head_dim"), c.number(maxWidth*s.heads, "hidden_size", "n_embd")/s.heads)
	if latent := c.number(maxWidth, "kv_lora_rank"); latent > 0 { // all heads share one compressed key and value
		s.kvHeads, cached = 1, latent+c.number(maxWidth, "qk_rope_head_dim")
	}

	layers := c.number(maxCount, "num_hidden_layers", "n_layer")
	recurrent := min(layers, int64(strings.Count(c.text("layer_types").Raw, `"linear_attention"`)))
	if every := c.number(maxCount, "full_attention_interval"); recurrent == 0 && every > 0 {
		recurrent = layers - layers/every
	}
	s.tokenBytes = (layers - recurrent) * cached * cachedValueBytes
	s.slotBytes = recurrent * stateValueBytes * c.number(maxCount, "linear_num_value_heads") *
		c.number(maxWidth, "linear_key_head_dim") * c.number(maxWidth, "linear_value_head_dim")
	s.slotBytes += c.mambaState(layers)
	return s
}

// mambaState returns the bytes that Mamba layers keep for each sample. Each family has its own names for the sizes.
func (c config) mambaState(layers int64) int64 {
	const maxInner = 1 << 20
	inner := cmp.Or(
		c.number(maxInner, "mamba_d_ssm"),
		c.number(maxCount, "mamba_num_heads")*c.number(maxCount, "mamba_head_dim"),
		c.number(16, "mamba_expand", "expand")*c.number(maxInner/16, "hidden_size"),
	)
	kinds := c.text("layer_types").Raw + c.text("layers_block_type").Raw
	listed := strings.Count(c.text("hybrid_override_pattern").Str, "M")
	for _, kind := range []string{`"mamba"`, `"hybrid"`, `"linear_attention"`} {
		listed += strings.Count(kinds, kind)
	}
	return cmp.Or(min(int64(listed), maxCount), layers) * stateValueBytes * inner * c.number(maxWidth, "mamba_d_state", "ssm_state_size", "state_size")
}

const (
	cachedValueBytes = 2
	stateValueBytes  = 4
)

func ggufShape(h *gguf.Header, architecture string) shape {
	number := func(limit int64, key string) int64 { return min(max(0, h.Integers[architecture+"."+key]), limit) }
	s := shape{
		heads:   max(1, number(maxCount, "attention.head_count")),
		experts: number(1<<16, "expert_count"),
		consult: number(1<<16, "expert_used_count"),
	}
	s.kvHeads = cmp.Or(number(maxCount, "attention.head_count_kv"), s.heads)
	width := cmp.Or(number(maxWidth, "attention.key_length"), number(maxWidth*s.heads, "embedding_length")/s.heads)
	layers := number(maxCount, "block_count")
	recurrent := layers - layers/max(1, number(maxCount, "full_attention_interval"))
	s.tokenBytes = (layers - recurrent) * 2 * s.kvHeads * width * cachedValueBytes
	// Where no interval says which layers are recurrent, any may be.
	s.slotBytes = cmp.Or(recurrent, layers) * stateValueBytes * number(1<<20, "ssm.inner_size") * number(maxWidth, "ssm.state_size")
	return s
}

// widestSplit returns the most GPUs that vLLM can divide each layer between, as a power of
// two. group is how many weights share a scale, which no GPU's part may cut; 0 means none do.
func (s shape) widestSplit(group int64) int {
	n := int64(1)
	for next := n * 2; s.heads%next == 0; n, next = next, next*2 {
		if s.kvHeads%next != 0 && next%s.kvHeads != 0 || s.inner%(next*max(1, group)) != 0 {
			break
		}
	}
	return int(n)
}
