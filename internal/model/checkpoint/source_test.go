package checkpoint_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/platform/fault"
)

// The tiny model has two matrices of 992 by 64, a final norm, and in each of two
// layers two norms, attention of 192 rows and a feed-forward network of 384.
const tinyParameters = 2*992*64 + 64 + 2*(2+192+384)*64

func adding(name string, shape ...int64) func([]modeltest.Tensor) []modeltest.Tensor {
	return func(tensors []modeltest.Tensor) []modeltest.Tensor {
		return append(tensors, modeltest.Tensor{Name: name, Shape: shape})
	}
}

// edit changes a checkpoint's folder.
type edit func(t *testing.T, dir string)

func setting(file, key, value string) edit {
	return func(t *testing.T, dir string) { modeltest.SetJSON(t, dir, file, key, value) }
}

func writing(name, content string) edit {
	return func(t *testing.T, dir string) { write(t, dir, name, content) }
}

// replacing removes a file, and adds others in its place.
func replacing(name string, others ...string) edit {
	return func(t *testing.T, dir string) {
		check(t, os.Remove(filepath.Join(dir, name)))
		for _, other := range others {
			write(t, dir, other, "{}")
		}
	}
}

func truncating(name string) edit {
	return func(t *testing.T, dir string) { check(t, os.Truncate(filepath.Join(dir, name), 100_000)) }
}

func TestFactsComeFromHeadersAlone(t *testing.T) {
	server, source, err := publish(t, modeltest.Llama{Shards: 3}.Write(t))
	check(t, err)
	want := checkpoint.Facts{
		Commit: source.Commit, Architecture: "LlamaForCausalLM", Parameters: tinyParameters,
		ActiveParameters: tinyParameters, ContextLength: modeltest.ContextLength,
	}
	if source.Facts != want || source.ChatTemplate != modeltest.ChatTemplate || len(want.Commit) != 40 || server.WeightBytes() != 0 {
		t.Errorf("got %+v after %d bytes of weights, want %+v", source.Facts, server.WeightBytes(), want)
	}
}

func TestComputedTablesAreNeitherCountedNorConverted(t *testing.T) {
	dir := modeltest.Llama{Edit: adding("model.layers.0.self_attn.rotary_emb.inv_freq", 16)}.Write(t)
	for _, path := range []string{dir, modeltest.GGUF(t, dir)} {
		if got := openLocal(t, path).Parameters; got != tinyParameters {
			t.Errorf("%s has %d parameters", filepath.Base(path), got)
		}
	}
}

func TestUnusableRepoIsRefusedBeforeAnyWeightIsDownloaded(t *testing.T) {
	const (
		config, single, index = "config.json", "model.safetensors", "model.safetensors.index.json"
		shard                 = "model-00002-of-00002.safetensors"
		repeated              = "model.language_model.language_model.language_model.layers.0.mlp.up_proj.weight"
	)
	tiny, sharded := modeltest.Llama{}, modeltest.Llama{Shards: 2}
	for _, c := range []struct {
		model  modeltest.Llama
		change edit
		code   fault.Code
		says   string
	}{
		{tiny, replacing(single, "adapter_config.json", "adapter_model.bin"), "weights_missing", "pickled"},
		{tiny, replacing(single, "pytorch_model.bin"), "weights_missing", "pickled"},
		{tiny, replacing(single, "model-q8_0.gguf"), "weights_malformed", "GGUF"},
		{tiny, replacing(single, "consolidated.safetensors"), "weights_missing", "neither"},
		{sharded, replacing(index), "weights_missing", "shards but no"},
		{sharded, replacing(shard), "shard_missing", shard},
		{sharded, setting(index, "weight_map", `{"a":"../outside.safetensors"}`), "shard_missing", "outside"},
		{sharded, setting(index, "weight_map", `{"ghost":"`+shard+`"}`), "weights_malformed", "ghost"},
		{sharded, setting(index, "weight_map", `{}`), "weights_malformed", "0 shards"},
		{tiny, truncating(single), "weights_malformed", "cut short"},
		{tiny, writing(single, ""), "weights_malformed", "0 bytes"},
		{tiny, replacing("tokenizer.json", "tokenizer.model"), "tokenizer_missing", "tokenizer.json"},
		{tiny, replacing(config), "config_invalid", "config.json"},
		{tiny, writing(config, "{"), "config_invalid", "config.json"},
		{tiny, writing(config, strings.Repeat(" ", 5<<20)), "model_file_too_large", "config.json"},
		{tiny, writing(config, `{"architectures":["LlamaForCausalLM"],"model_type":"mine","auto_map":{"AutoModel":"mine.Model"}}`), "remote_code", "never runs"},
		{modeltest.Llama{Edit: adding(repeated, 4)}, nil, "tensor_name_repeated", repeated},
		{tiny, setting(config, "architectures", `["MambaForCausalLM"]`), "architecture_unsupported", "MambaForCausalLM"},
		{tiny, setting(config, "rope_scaling", `{"rope_type":"longrope"}`), "architecture_unsupported", "longrope"},
		{tiny, setting(config, "hidden_act", `"gelu"`), "architecture_unsupported", "gelu"},
		{tiny, setting(config, "num_attention_heads", "0"), "config_invalid", "num_attention_heads"},
		{tiny, setting(config, "num_hidden_layers", "1000000000"), "config_invalid", "num_hidden_layers"},
		{tiny, setting(config, "num_hidden_layers", "3"), "weights_mismatch", "no tensor model.layers.2."},
		{tiny, setting(config, "vocab_size", "1000"), "weights_mismatch", "[992 64] instead of [1000 64]"},
		{modeltest.Llama{Edit: adding("v_head.weight", 1, 64)}, nil, "weights_mismatch", "v_head.weight"},
	} {
		t.Run(string(c.code), func(t *testing.T) {
			dir := c.model.Write(t)
			if c.change != nil {
				c.change(t, dir)
			}
			server, source, err := publish(t, dir)
			if err == nil {
				_, err = source.Plan(t.Context(), "auto", llamaCpp)
			}
			wantRefusal(t, err, c.code, c.says)
			if server.WeightBytes() != 0 {
				t.Errorf("%d bytes of weights were downloaded", server.WeightBytes())
			}
		})
	}
}

func TestUnusableLocalPathIsRefused(t *testing.T) {
	dir, cut := modeltest.Tiny(t), modeltest.TinyGGUF(t)
	check(t, os.Truncate(cut, 100_000))
	for _, c := range []struct {
		path string
		code fault.Code
		says string
	}{
		{filepath.Join(dir, "absent"), "model_unreadable", "no such file"},
		{filepath.Join(dir, "model.safetensors"), "weights_malformed", "the folder that holds"},
		{cut, "weights_malformed", "cut short"},
		{t.TempDir(), "weights_missing", "model.safetensors"},
	} {
		_, err := modeltest.Open(t, c.path)
		wantRefusal(t, err, c.code, c.says)
	}
}

func TestQuantizationNamesMapToLlamaCppTypesAndShareKeysByResult(t *testing.T) {
	source := openLocal(t, modeltest.Tiny(t))
	keys := map[string]string{}
	for asked, want := range map[string]string{
		"": "q8_0", "auto": "q8_0", "fp8": "q8_0", "q8_0": "q8_0", "w4a16": "q4_k_m", "q4_k_m": "q4_k_m", "none": "bf16", "f16": "f16",
	} {
		plan, err := source.Plan(t.Context(), asked, llamaCpp)
		check(t, err)
		if plan.Quantization != want || !strings.Contains(plan.Why, want) || !regexp.MustCompile(`^[a-z0-9][a-z0-9_-]+$`).MatchString(plan.Key) {
			t.Errorf("%q: got %s, %q and key %q; want %s", asked, plan.Quantization, plan.Why, plan.Key, want)
		}
		keys[plan.Key] = want
	}
	if len(keys) != 4 {
		t.Errorf("want a key for each type, got %v", keys)
	}
	_, err := source.Plan(t.Context(), "int3", llamaCpp)
	wantRefusal(t, err, "quantization_unknown", "q8_0")
}

func TestWidthsThatCannotBeQuantizedAreKnownFromThePlan(t *testing.T) {
	dir := modeltest.Llama{Hidden: 40}.Write(t)
	if got := planLocal(t, dir, "auto").Quantization; got != "bf16" {
		t.Errorf("auto chose %s", got)
	}
	_, err := openLocal(t, dir).Plan(t.Context(), "q4_0", llamaCpp)
	wantRefusal(t, err, "quantization_unsupported", "none")
}

func TestKeyChangesWithTheFilesAndOnlyWithThem(t *testing.T) {
	dir := modeltest.Tiny(t)
	keys := func() []string {
		_, remote := planRepo(t, dir, "auto")
		return []string{remote.Key, planLocal(t, dir, "auto").Key}
	}
	first, again := keys(), keys()
	modeltest.SetJSON(t, dir, "config.json", "rope_theta", "500000")
	if changed := keys(); !slices.Equal(first, again) || changed[0] == first[0] || changed[1] == first[1] {
		t.Errorf("keys went from %q to %q to %q", first, again, changed)
	}
}
