package checkpoint_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/hubtest"
	"gauntlet/internal/model/checkpoint/modeltest"
)

func quantized(t *testing.T, source *checkpoint.Source, mode string) string {
	return build(t, "", planFor(t, source, mode, vLLM), checkpoint.Reporter{})
}

func TestSideFilesArriveByteForByteAndCodeAndSecondCopiesDoNot(t *testing.T) {
	dir := modeltest.Llama{Shards: 2}.Write(t)
	wanted := []string{"preprocessor_config.json", "processor_config.json", "chat_template.jinja", "LICENSE"}
	unwanted := []string{"modeling.py", "consolidated.safetensors", "params.json", "training_args.bin"}
	for _, name := range append(wanted, unwanted...) {
		write(t, dir, name, fmt.Sprintf("{ %q : 1.0 }\r\n", name))
	}
	server, source, err := publish(t, dir)
	check(t, err)
	for _, mode := range []string{"none", "fp8", "w4a16"} {
		result := quantized(t, source, mode)
		for _, name := range append(wanted, "tokenizer.json") {
			if !bytes.Equal(read(t, result, name), read(t, dir, name)) {
				t.Errorf("%s: %s changed", mode, name)
			}
		}
		for _, name := range unwanted {
			if _, err := os.Stat(filepath.Join(result, name)); err == nil || strings.Contains(strings.Join(server.Requests(), " "), name) {
				t.Errorf("%s: %s was taken", mode, name)
			}
		}
	}
}

func TestQuantizedCheckpointPassesThroughUnchanged(t *testing.T) {
	dir := quantized(t, openLocal(t, modeltest.Tiny(t)), "w4a16")
	_, source, err := publish(t, dir)
	check(t, err)
	result := quantized(t, source, "fp8")
	for _, name := range []string{"model.safetensors", "config.json"} {
		if !bytes.Equal(read(t, result, name), read(t, dir, name)) {
			t.Errorf("%s changed", name)
		}
	}
}

func TestContextIsTheShortestThatTheConfigStates(t *testing.T) {
	for stated, want := range map[string]int{"2048": 2048, "1000000": modeltest.ContextLength} {
		dir := modeltest.Tiny(t)
		modeltest.SetJSON(t, dir, "config.json", "max_sequence_length", stated)
		if got := openLocal(t, dir).ContextLength; got != want {
			t.Errorf("with a max_sequence_length of %s, the context is %d, want %d", stated, got, want)
		}
	}
}

func TestConfigThatTheWeightsNoLongerMatchIsNotPassedOn(t *testing.T) {
	dir := modeltest.Tiny(t)
	modeltest.SetJSON(t, dir, "config.json", "quantization_config", blockFP8Config)
	if config := read(t, quantized(t, openLocal(t, dir), "none"), "config.json"); bytes.Contains(config, []byte("quant_method")) {
		t.Errorf("got %s", config)
	}
}

func TestWhatVLLMCannotServeIsRefusedFromHeaders(t *testing.T) {
	unknown, short := modeltest.Tiny(t), modeltest.Tiny(t)
	modeltest.SetJSON(t, unknown, "config.json", "architectures", `["HomeMadeForCausalLM"]`)
	modeltest.SetJSON(t, short, "config.json", "num_hidden_layers", "3")
	_, err := openLocal(t, unknown).Plan(t.Context(), "fp8", vLLM)
	wantRefusal(t, err, "architecture_unsupported", "runtime.architectures")
	planFor(t, openLocal(t, unknown), "fp8", checkpoint.Target{Format: checkpoint.Safetensors, Architectures: []string{"HomeMadeForCausalLM"}})

	_, err = openLocal(t, short).Plan(t.Context(), "fp8", vLLM)
	wantRefusal(t, err, "weights_mismatch", "model.layers.2.")
	_, err = openLocal(t, modeltest.TinyGGUF(t)).Plan(t.Context(), "auto", vLLM)
	wantRefusal(t, err, "weights_missing", "for llama.cpp")
	_, err = openLocal(t, modeltest.Tiny(t)).Plan(t.Context(), "q8_0", vLLM)
	wantRefusal(t, err, "quantization_unknown", "none, fp8, w4a16")
}

func TestOrganisationsCopyIsUsedOnlyIfItIsOfTheSameWeights(t *testing.T) {
	model, other := modeltest.Tiny(t), modeltest.Llama{Seed: 9}.Write(t)
	for says, c := range map[string]struct {
		repo, copyOf, mode string
		stated             bool
	}{
		"Model already exists. Using team/chat-FP8": {"alice/chat", model, "fp8", true},
		"There is no such copy":                     {"team/chat", "", "", false},
		"it was made from":                          {"alice/chat", other, "fp8", true},
		"has no gauntlet.json":                      {"team/chat", model, "fp8", false},
		"its quantization is w4a16":                 {"team/chat", model, "w4a16", false},
	} {
		server := hubtest.New(t)
		open := func(dir string) *checkpoint.Source {
			server.AddRepo(c.repo, dir)
			source, err := placesOf(server).Open(t.Context(), checkpoint.Origin{Repo: c.repo})
			check(t, err)
			return source
		}
		if c.copyOf != "" {
			dir := quantized(t, open(c.copyOf), c.mode)
			if !c.stated {
				check(t, os.Remove(filepath.Join(dir, "gauntlet.json")))
			}
			server.AddRepo("team/chat-FP8", dir)
		}
		var log strings.Builder
		plan, err := planFor(t, open(model), "fp8", vLLM).FindCopy(t.Context(), placesOf(server), "team", vLLM,
			checkpoint.Reporter{Log: func(line string) { fmt.Fprintln(&log, line) }})
		check(t, err)
		if used := plan.Origin().Repo == "team/chat-FP8"; used != strings.HasPrefix(says, "Model") || !strings.Contains(log.String(), says) {
			t.Errorf("want %q; the plan is for %s, and the log says:\n%s", says, plan.Origin().Repo, &log)
		}
	}
}
