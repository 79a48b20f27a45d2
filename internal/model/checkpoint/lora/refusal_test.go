package lora_test

import (
	"bytes"
	"errors"
	"io"
	"math"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint/safetensors"
	"gauntlet/internal/model/checkpoint/weights"
	"gauntlet/internal/platform/fault"
)

func sound() scene {
	return scene{
		base:    shapes{query + ".weight": {3, 5}, embeddingWeight: {7, 5}, headWeight: {7, 5}, experts + ".down_proj": {2, 5, 4}},
		adapter: shapes{}.linear(query, 3, 2, 5),
	}
}

func wantFault(t *testing.T, err error, code fault.Code, says string) {
	t.Helper()
	if !fault.Is(err, code) || !strings.Contains(err.Error(), says) || !strings.Contains(err.Error(), "me/adapter") || fault.From(err).Hint == "" {
		t.Errorf("got %v, want %s with %q and a hint", err, code, says)
	}
}

var refusedSettings = map[string]string{
	`,`:                                    "not valid",
	`"init_lora_weights":"pissa_niter_4",`: "changed copy of its base",
	`"layer_replication":[[0,2]],`:         "layer_replication",
	`"trainable_token_indices":[5],`:       "trainable_token_indices",
	`"use_next_years_idea":true,`:          "use_next_years_idea",
	`"arrow_config":{"top_k":3},`:          "arrow_config",
	`"use_dora":true,`:                     "does not agree",
	`"rank_pattern":{"q_proj":3},`:         "has the rank 2 and its config says 3",
	`"rank_pattern":[1],`:                  "has no number",
	`"alpha_pattern":{"(?!v)_proj":3},`:    "cannot use",
	`"alpha_pattern":{"q_proj":1e99},`:     "too large",
}

func TestSettingsThatCannotBeReproducedAreRefused(t *testing.T) {
	s := sound()
	for settings, says := range refusedSettings {
		s.settings = settings
		wantFault(t, s.merge(t).err, "adapter_unsupported", says)
	}
	s.settings = `"alpha_pattern":{` + strings.Repeat(`"a*":1,`, 10_000) + `"b":1},`
	wantFault(t, s.merge(t).err, "adapter_unsupported", "bytes of regular expressions")

	s.settings = `"init_lora_weights":"gaussian","use_qalora":false,"loftq_config":{},"layer_replication":null,"megatron_config":{ },`
	m := s.merge(t)
	check(t, m.err)
	wantFault(t, m.run([]byte(`{"peft_type":"IA3"}`), "{}").err, "adapter_unsupported", "IA3")
}

func TestTensorsThatDoNotFitAreRefused(t *testing.T) {
	for _, c := range []struct {
		adapter shapes
		code    fault.Code
		says    string
	}{
		{shapes{}, "adapter_unsupported", "no LoRA weights"},
		{shapes{query + ".lora_A.weight": {2, 5}}, "adapter_unsupported", "not matrices of one rank"},
		{shapes{}.linear(query, 3, 0, 5), "adapter_unsupported", "not an array"},
		{sound().adapter.and(query+".lora_E", 2), "adapter_unsupported", "no part of plain LoRA"},
		{sound().adapter.linear(query+".base_layer", 3, 2, 5), "adapter_unsupported", "twice"},
		{shapes{}.linear(query, 3, 2, 6), "adapter_mismatch", "[3 6], not [3 5]"},
		{shapes{}.linear("model.layers.9.q_proj", 3, 2, 5), "adapter_mismatch", "which the base lacks"},
		{sound().adapter.and("score.weight", 1, 5), "adapter_mismatch", "which the base lacks"},
		{sound().adapter.and(headWeight, 7, 6), "adapter_mismatch", "[7 6]"},
		{sound().adapter.and(embeddingWeight, 9, 5), "adapter_mismatch", "9 tokens and the head 7"},
		{shapes{}.embedding(9, 2, 5), "adapter_mismatch", "[9 5], not [7 5]"},
		{shapes{}.linear(experts, 5, 3, 4), "adapter_mismatch", "2 experts"},
	} {
		s := sound()
		s.adapter = c.adapter
		wantFault(t, s.merge(t).err, c.code, c.says)
	}
}

func TestExpertsInAnUnknownOrderAreRefused(t *testing.T) {
	s := sound()
	s.adapter = shapes{}.linear(experts, 5, 4, 4)
	m := s.merge(t)
	check(t, m.err)
	wantFault(t, m.run(s.config(), `{"model_type":"gpt_oss"}`).err, "adapter_unsupported", "gpt_oss")
	old := bytes.Replace(s.config(), []byte("0.19.0"), []byte("0.18.1"), 1)
	wantFault(t, m.run(old, `{"model_type":"qwen3_moe"}`).err, "adapter_unsupported", "before 0.19")
}

func TestQuantizedBaseIsRefusedWithTheFieldToSet(t *testing.T) {
	m := sound().merge(t)
	wantFault(t, m.run(sound().config(), `{"quantization_config":{"quant_method":"bitsandbytes"}}`).err, "adapter_unsupported", "base_repo")
	m.base[query+".weight"] = weights.Tensor{DType: safetensors.E4M3, Shape: []int64{3, 5}}
	wantFault(t, m.run(sound().config(), `{}`).err, "adapter_unsupported", "base_repo")
}

func TestDivergedAdapterNamesTheTensorWhenItIsRead(t *testing.T) {
	m := sound().merge(t)
	m.adapter[query+".lora_B.weight"] = m.tensor(safetensors.F32, []float32{5: float32(math.NaN())}, 3, 2)
	check(t, m.run(sound().config(), "{}").err)
	_, err := io.ReadAll(m.result[query+".weight"].Open(m.files))
	wantFault(t, err, "adapter_unsupported", query)
}

func TestFileCutShortIsNotTakenForTheEndOfATensor(t *testing.T) {
	m := sound().merge(t)
	for name := range m.files {
		m.files[name] = bytes.NewReader(nil)
	}
	if _, err := io.ReadAll(m.result[query+".weight"].Open(m.files)); !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}

func FuzzConfigsMergeOrAreRefusedWithAFault(f *testing.F) {
	for settings := range refusedSettings {
		f.Add(scene{settings: settings}.config(), tied)
	}
	f.Add(scene{settings: `"modules_to_save":["lm_head"],"alpha_pattern":{".*q_proj":1},`}.config(), `{"text_config":{},"tie_word_embeddings":true}`)
	s := sound()
	s.adapter.and(embeddingWeight, 9, 5).and(headWeight, 9, 5)
	f.Fuzz(func(t *testing.T, config []byte, baseConfig string) {
		m := s.merge(t).run(config, baseConfig)
		if m.err == nil {
			m.values(m.result[query+".weight"])
		} else if !fault.Is(m.err, "adapter_unsupported") && !fault.Is(m.err, "adapter_mismatch") {
			t.Fatal(m.err)
		}
	})
}
