package convert_test

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint/convert"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/model/checkpoint/weights"
	"gauntlet/internal/platform/fault"
)

func TestEveryMissingMisshapenOrMisnamedTensorIsRefusedByName(t *testing.T) {
	for _, architecture := range modeltest.Architectures() {
		good, _ := load(t, modeltest.Llama{}.WriteAs(t, architecture), architecture)
		for name, tensor := range good.Tensors {
			if regexp.MustCompile(`visual\.|^(mtp|vision_tower|multi_modal_projector)\.`).MatchString(name) {
				continue
			}
			module, _, _ := strings.Cut(name, "experts.") // A fused tensor is named by its first expert.
			repeated := "model.language_model.language_model." + strings.TrimPrefix(name, "model.")
			wider := tensor
			wider.Shape = slices.Clone(tensor.Shape)
			wider.Shape[len(wider.Shape)-1]++
			integers := tensor
			integers.DType = "I8"

			for _, edit := range []struct {
				set  weights.Set
				says string
			}{
				{nil, module},
				{weights.Set{name: wider}, module},
				{weights.Set{name: integers}, module},
				{weights.Set{repeated: tensor}, "model.language_model.language_model."},
				{weights.Set{name: tensor, name + "2": tensor}, name + "2"},
			} {
				c := good
				c.Tensors = maps.Clone(good.Tensors)
				delete(c.Tensors, name)
				maps.Copy(c.Tensors, edit.set)
				wantRefusal(t, c, "weights_mismatch", edit.says)
			}
		}
	}
}

func TestSettingsThatLlamaCppWouldIgnoreAreRefused(t *testing.T) {
	for _, c := range []struct{ architecture, members, says string }{
		{qwen2, `"use_sliding_window":true,"sliding_window":64,"max_window_layers":1`, "sliding window"},
		{qwen2, `"head_dim":16`, "head_dim"},
		{qwen3, `"attention_bias":true`, "attention_bias"},
		{qwen3, `"rope_scaling":{"rope_type":"llama3"}`, "llama3"},
		{qwen3, `"rope_scaling":{"rope_type":"yarn","factor":4,"attention_factor":1}`, "attention factor"},
		{qwen3, `"rope_scaling":{"rope_type":"yarn","factor":4,"beta_fast":8}`, "ramp"},
		{qwen3MoE, `"norm_topk_prob":false`, "norm_topk_prob"},
		{qwen3MoE, `"mlp_only_layers":[0]`, "mlp_only_layers"},
		{qwen3MoE, `"decoder_sparse_step":2`, "decoder_sparse_step"},
		{qwen35MoE, `"linear_value_head_dim":64`, "linear_value_head_dim"},
		{qwen35MoE, `"layer_types":["full_attention","linear_attention"]`, "layer_types"},
		{qwen35MoE, `"layer_types":["sliding_attention","full_attention"]`, "layer_types"},
	} {
		checkpoint, _ := load(t, modeltest.Llama{}.WriteAs(t, c.architecture), c.architecture)
		checkpoint.Config = with(checkpoint.Config, c.members)
		wantRefusal(t, checkpoint, "architecture_unsupported", c.says)
	}
}

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// Every loop over a number from the config allocates, so the cap on memory is one on time too.
func TestImpossibleNumbersAreRefusedCheaply(t *testing.T) {
	const largest = `"vocab_size":524288,"hidden_size":1048576,"num_hidden_layers":512,"num_experts":512,"moe_intermediate_size":1048576,` +
		`"num_attention_heads":1024,"head_dim":1024,"linear_num_value_heads":1024,"linear_key_head_dim":1024,"linear_value_head_dim":1024`
	for _, architecture := range []string{llama, qwen2, qwen3, qwen3MoE, qwen35, qwen35MoE} {
		good, _ := load(t, modeltest.Llama{}.WriteAs(t, architecture), architecture)
		var config map[string]any
		check(t, json.Unmarshal(good.Config, &config))
		edits := []string{largest}
		for key, value := range config {
			if _, number := value.(float64); !number || strings.HasSuffix(key, "_token_id") {
				continue
			}
			values := []string{"-1", "0", "-9223372036854775808", "1e300", "1e999", `"8"`}
			switch key {
			case "head_dim", "num_key_value_heads", "intermediate_size": // 0 stands for the default.
				values[1] = "4294967360"
			case "rms_norm_eps", "rope_theta":
			default:
				values = append(values, "4294967360", "9223372036854775807")
			}
			for _, value := range values {
				edits = append(edits, `"`+key+`":`+value)
			}
		}
		for _, members := range edits {
			c := good
			c.Config = with(good.Config, members)
			var err error
			if cost := allocatedBy(func() { _, err = convert.New(c) }); err == nil || fault.From(err).Kind != fault.Invalid || cost > 1<<20 {
				t.Errorf("%s with %s: %v, after allocating %d bytes", architecture, members, err, cost)
			}
		}
	}
}

func FuzzAcceptedConfigConvertsWhole(f *testing.F) {
	architectures := []string{llama, qwen2, qwen3, qwen3MoE, qwen35, qwen35MoE}
	checkpoints, files := make([]convert.Checkpoint, len(architectures)), make([]weights.Files, len(architectures))
	for i, architecture := range architectures {
		checkpoints[i], files[i] = load(f, modeltest.Llama{}.WriteAs(f, architecture), architecture)
		for _, members := range []string{
			`"rope_scaling":{"rope_type":"llama3","factor":8,"low_freq_factor":1,"high_freq_factor":4,"original_max_position_embeddings":64}`,
			`"rope_parameters":{"rope_type":"yarn","factor":4,"partial_rotary_factor":0.5}`,
			`"layer_types":["linear_attention","full_attention"]`,
		} {
			f.Add(uint8(i), with(checkpoints[i].Config, members))
		}
	}
	const tokenizer = `{"pre_tokenizer":{"type":"ByteLevel"},"model":{"vocab":{"a":3},"merges":["a a"]}}`
	f.Fuzz(func(t *testing.T, family uint8, config []byte) {
		i := int(family) % len(architectures)
		c := checkpoints[i]
		c.Config = config
		model, err := convert.New(c)
		if err != nil {
			if fault.From(err).Kind != fault.Invalid {
				t.Fatal(err)
			}
			return
		}
		conversion, err := model.Start(t.Context(), io.Discard, bytes.NewBufferString(tokenizer))
		check(t, err)
		var done int64
		check(t, conversion.Finish(t.Context(), files[i], func(n int64) { done = n }))
		if done != model.Size() {
			t.Fatalf("%d bytes of %d were written", done, model.Size())
		}
	})
}
