package checkpoint_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/hubtest"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/model/checkpoint/safetensors"
	"gauntlet/internal/serving/fleet/process/processtest"
)

// openStored opens a folder as it was pinned before origins named their rules.
func openStored(t *testing.T, dir string) *checkpoint.Source {
	var origin checkpoint.Origin
	check(t, json.Unmarshal(fmt.Appendf(nil, `{"repo":%q}`, dir), &origin))
	source, err := checkpoint.Places{}.Open(t.Context(), origin)
	check(t, err)
	return source
}

func plainGGUF(t *testing.T, source *checkpoint.Source) string {
	return build(t, "", planFor(t, source, "none", llamaCpp), checkpoint.Reporter{})
}

func TestATiedHeadIsKeptUnlessItIsACopy(t *testing.T) {
	dir := modeltest.Llama{Tied: true, Edit: adding("lm_head.weight", 992, 64)}.Write(t)
	if !bytes.Equal(read(t, plainGGUF(t, openLocal(t, dir))), read(t, modeltest.TinyGGUF(t))) {
		t.Error("the file differs from that of the same weights, untied")
	}
	tied := read(t, modeltest.GGUF(t, modeltest.Llama{Tied: true}.Write(t)))
	if !bytes.Equal(read(t, plainGGUF(t, openStored(t, dir))), tied) {
		t.Error("a stored submission gained a head")
	}

	file := read(t, dir, "model.safetensors")
	tensors, err := safetensors.ReadHeader(bytes.NewReader(file), int64(len(file)))
	check(t, err)
	values := map[string][]byte{}
	for _, tensor := range tensors {
		values[tensor.Name] = file[tensor.Offset:][:tensor.Size]
	}
	head := values["lm_head.weight"]
	copy(head, values["model.embed_tokens.weight"])
	for _, isCopy := range []bool{true, false} {
		write(t, dir, "model.safetensors", string(file))
		if got := openLocal(t, dir).Parameters; isCopy && got != tinyParameters-992*64 {
			t.Errorf("with a copy, it has %d parameters", got)
		}
		if got := bytes.Equal(read(t, plainGGUF(t, openLocal(t, dir))), tied); got != isCopy {
			t.Errorf("a copy: %t; left out: %t", isCopy, got)
		}
		head[len(head)-2] ^= 1
	}
}

func TestAStoredSubmissionKeepsItsKeyAndANewOneGetsAnother(t *testing.T) {
	dir := modeltest.Tiny(t)
	stored := planFor(t, openStored(t, dir), "none", llamaCpp)
	if !strings.Contains(stored.Key, "-gguf-bf16-v1--") || stored.Key == planLocal(t, dir, "none").Key {
		t.Errorf("stored: %s; new: %s", stored.Key, planLocal(t, dir, "none").Key)
	}
	for _, plan := range []checkpoint.Plan{stored, planLocal(t, dir, "none")} {
		text, err := json.Marshal(plan.Origin())
		check(t, err)
		var origin checkpoint.Origin
		if err := json.Unmarshal(text, &origin); err != nil || origin != plan.Origin() {
			t.Errorf("%s came back as %+v (%v)", text, origin, err)
		}
	}
}

func TestAnAdapterBesideWholeWeightsIsApplied(t *testing.T) {
	base, both := modeltest.Tiny(t), modeltest.Tiny(t)
	check(t, os.CopyFS(both, os.DirFS(modeltest.Adapter{Base: "org/base"}.Write(t))))
	merged := read(t, modeltest.GGUF(t, modeltest.Adapter{Base: base}.Write(t)))
	source := openLocal(t, both)
	pinned, err := checkpoint.Places{}.Open(t.Context(), source.Origin)
	check(t, err)
	if !bytes.Equal(read(t, plainGGUF(t, source)), merged) || !bytes.Equal(read(t, plainGGUF(t, pinned)), merged) {
		t.Error("the folder's adapter was not merged into its weights")
	}
	if !bytes.Equal(read(t, plainGGUF(t, openStored(t, both))), read(t, modeltest.GGUF(t, base))) {
		t.Error("a stored submission gained an adapter")
	}

	// On the Hub the weights beside an adapter are often merged already, and it goes onto the base that it names.
	server := hubtest.New(t)
	write(t, both, "model.safetensors", string(read(t, modeltest.Llama{Seed: 7}.Write(t), "model.safetensors")))
	server.AddRepo("org/base", base)
	server.AddRepo(repoID, both)
	source, err = placesOf(server).Open(t.Context(), checkpoint.Origin{Repo: repoID})
	check(t, err)
	if !bytes.Equal(read(t, plainGGUF(t, source)), merged) {
		t.Error("the repo's adapter was not merged into its base")
	}

	replacing("adapter_model.safetensors", "adapter_model.bin")(t, both)
	_, err = modeltest.Open(t, both)
	wantRefusal(t, err, "weights_missing", "pickled")
}

func TestDraftModelsArePassedOver(t *testing.T) {
	whole := read(t, modeltest.GGUF(t, modeltest.Llama{Hidden: 256}.Write(t)))
	draft := read(t, modeltest.GGUF(t, modeltest.Llama{Hidden: 8}.Write(t)))
	for _, names := range [][2]string{
		{"Tiny-Q8_0.gguf", "mtp-Tiny-Q8_0.gguf"},
		{"Tiny-MXFP4.gguf", "eagle3-Tiny-BF16.gguf"},
		{"Tiny-Q8_0.gguf", "Tiny-DRAFT-0.5B-Q4_0.gguf"},
		{"Tiny-MTP-Q8_0.gguf", "mtp-Tiny-MTP-Q8_0.gguf"},
		{"Draft-Writer-Q8_0.gguf", "mmproj-F16.gguf"},
	} {
		dir := t.TempDir()
		write(t, dir, names[0], string(whole))
		write(t, dir, names[1], string(draft))
		source := openLocal(t, dir)
		if plan := planFor(t, source, "auto", llamaCpp); plan.Weights != int64(len(whole)) || source.Bytes != plan.Weights {
			t.Errorf("%s: serves %d bytes of %d, want %d", names, plan.Weights, source.Bytes, len(whole))
		}
	}
}

func TestOnlyAMarkerWithNoEmbeddingIsRefused(t *testing.T) {
	for token, refused := range map[string]bool{"<|im_start|>": true, "<|endoftext|>": true, "<|pad|>": false} {
		dir := modeltest.Tiny(t)
		modeltest.SetJSON(t, dir, "tokenizer.json", "added_tokens", `[{"id":992,"content":"`+token+`","special":true}]`)
		_, source, err := publish(t, dir)
		check(t, err)
		for _, target := range []checkpoint.Target{llamaCpp, vLLM} {
			if _, err := source.Plan(t.Context(), "none", target); refused {
				wantRefusal(t, err, "weights_mismatch", token)
			} else {
				check(t, err)
			}
		}
	}
}

func TestALeftoverAutoMapIsAccepted(t *testing.T) {
	dir := modeltest.Llama{}.WriteAs(t, "Phi3ForCausalLM")
	modeltest.SetJSON(t, dir, "config.json", "auto_map", `{"AutoConfig":"configuration_phi3.Phi3Config"}`)
	for _, target := range []checkpoint.Target{llamaCpp, vLLM} {
		planFor(t, openLocal(t, dir), "none", target)
	}
}

func TestPhisProjectionsMayBeStoredApart(t *testing.T) {
	dir := modeltest.Tiny(t)
	modeltest.SetJSON(t, dir, "config.json", "architectures", `["Phi3ForCausalLM"]`)
	planFor(t, openLocal(t, dir), "none", vLLM)
	processtest.Start(t, modeltest.GGUF(t, dir))
}

func TestAModelsNameDoesNotStopLlamaCpp(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "distilled-from-phi3")
	check(t, os.Rename(modeltest.Tiny(t), dir))
	processtest.Start(t, modeltest.GGUF(t, dir))
}

func TestAWindowThatLlamaCppIgnoresBoundsTheContext(t *testing.T) {
	dir := modeltest.Llama{}.WriteAs(t, "MistralForCausalLM")
	modeltest.SetJSON(t, dir, "config.json", "sliding_window", "4096")
	for target, want := range map[*checkpoint.Target]int{&llamaCpp: 4096, &vLLM: modeltest.ContextLength} {
		if got := openLocal(t, dir).ContextOn(*target); got != want {
			t.Errorf("%q: got %d, want %d", target.Format, got, want)
		}
	}
}
