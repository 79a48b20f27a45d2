package checkpoint_test

import (
	"bytes"
	"testing"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/hubtest"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/platform/fault"
)

func TestAdapterIsMergedIntoTheBaseThatWasPinned(t *testing.T) {
	server, base := hubtest.New(t), modeltest.Tiny(t)
	open := func(o checkpoint.Origin) *checkpoint.Source {
		source, err := placesOf(server).Open(t.Context(), o)
		check(t, err)
		return source
	}
	server.AddRepo("org/base", base)
	server.AddRepo("org/tuned", modeltest.Adapter{Base: "org/base"}.Write(t))
	server.AddRepo("org/sibling", modeltest.Adapter{Base: "org/base", Seed: 2}.Write(t))
	first, whole := open(checkpoint.Origin{Repo: "org/tuned"}), open(checkpoint.Origin{Repo: "org/base"})
	if first.Parameters != tinyParameters || first.Origin.BaseRevision != whole.Commit || server.WeightBytes() != 0 {
		t.Errorf("got %+v from %+v, after %d bytes of weights", first.Facts, first.Origin, server.WeightBytes())
	}
	plan, sibling := planFor(t, first, "none", llamaCpp), planFor(t, open(checkpoint.Origin{Repo: "org/sibling"}), "none", llamaCpp)
	plain := planFor(t, whole, "none", llamaCpp)
	if download := checkpoint.DownloadOf(plan.Key); plan.Key == sibling.Key || download != checkpoint.DownloadOf(sibling.Key) || download != checkpoint.DownloadOf(plain.Key) {
		t.Errorf("want three keys and one download: %s, %s, %s", plan.Key, sibling.Key, plain.Key)
	}
	merged := read(t, quantized(t, first, "none"), "model.safetensors")
	if bytes.HasSuffix(read(t, base, "model.safetensors"), merged[len(merged)/2:]) {
		t.Error("the adapter changed nothing")
	}

	server.AddRepo("org/base", modeltest.Llama{Seed: 5}.Write(t))
	moved, pinned := open(checkpoint.Origin{Repo: "org/tuned"}), open(first.Origin)
	if planFor(t, moved, "none", llamaCpp).Key == plan.Key || !bytes.Equal(read(t, quantized(t, pinned, "none"), "model.safetensors"), merged) {
		t.Error("a pinned adapter must keep its base, and a new one follow it")
	}
}

func TestAdaptersOwnTokenizerReplacesTheBases(t *testing.T) {
	base := modeltest.Tiny(t)
	write(t, base, "chat_template.jinja", "the base's")
	adapter := modeltest.Adapter{Base: base}.Write(t)
	if got := openLocal(t, adapter).ChatTemplate; got != "the base's" {
		t.Errorf("with no tokenizer of its own, the template is %q", got)
	}
	write(t, adapter, "tokenizer.json", string(read(t, base, "tokenizer.json"))+" ")
	write(t, adapter, "tokenizer_config.json", `{"chat_template":"its own"}`)
	result := quantized(t, openLocal(t, adapter), "fp8")
	if got := openLocal(t, result).ChatTemplate; got != "its own" || !bytes.Equal(read(t, result, "tokenizer.json"), read(t, adapter, "tokenizer.json")) {
		t.Errorf("the template is %q, or the tokenizer is the base's", got)
	}
}

func TestAdapterWithNoUsableBaseIsRefusedBeforeAnyDownload(t *testing.T) {
	server, onServer := hubtest.New(t), modeltest.Tiny(t)
	server.AddRepo("org/wide", modeltest.Llama{Hidden: 128}.Write(t))
	server.AddRepo("org/fp8", quantized(t, openLocal(t, onServer), "fp8"))
	server.AddRepo("org/gated", onServer)
	server.Gate("org/gated", "hf_secret")
	for base, want := range map[string]struct {
		code fault.Code
		says string
	}{
		onServer:    {"adapter_base_unknown", "base_repo"}, // A repo must not lead to the server's files.
		"./out":     {"adapter_base_unknown", "base_repo"},
		"org/gone":  {"repo_not_found", "the base of org/tuned"},
		"org/gated": {"repo_gated", "the base of org/tuned"},
		"org/tuned": {"adapter_mismatch", "not a whole model"},
		"org/wide":  {"adapter_mismatch", "q_proj"},
		"org/fp8":   {"adapter_unsupported", "base_repo"},
	} {
		server.AddRepo("org/tuned", modeltest.Adapter{Base: base}.Write(t))
		_, err := placesOf(server).Open(t.Context(), checkpoint.Origin{Repo: "org/tuned"})
		wantRefusal(t, err, want.code, want.says)
	}
	_, err := placesOf(server).Open(t.Context(), checkpoint.Origin{Repo: "org/tuned", Base: onServer})
	check(t, err)
	if server.WeightBytes() != 0 {
		t.Errorf("%d bytes of weights were downloaded", server.WeightBytes())
	}
}
