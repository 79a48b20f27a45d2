package checkpoint_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/testenv"
)

// ggufRepo is laid out as the well-known publishers' are, by llama.cpp's own tools.
func ggufRepo(t *testing.T) string {
	dir, plain := t.TempDir(), modeltest.GGUF(t, modeltest.Llama{Hidden: 256}.Write(t))
	check(t, os.Mkdir(filepath.Join(dir, "BF16"), 0o755))
	for _, command := range [][]string{
		{"llama-quantize", plain, dir + "/Tiny-1.5-Q8_0.gguf", "Q8_0"},
		{"llama-quantize", plain, dir + "/Tiny-1.5.i1-Q4_K_M.gguf", "Q4_K_M"},
		{"llama-quantize", plain, dir + "/Tiny-1.5-Q2_K.gguf", "Q2_K"},
		{"llama-gguf-split", "--split-max-tensors", "8", plain, dir + "/BF16/Tiny-1.5-BF16"},
	} {
		if output, err := exec.Command(filepath.Join(testenv.LlamaCpp(t), command[0]), command[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	write(t, dir, "mmproj-F16.gguf", "not a language model")
	write(t, dir, "imatrix_unsloth.gguf", "nor this")
	return dir
}

func TestOneQuantizationOfAGGUFRepoIsTakenAsItIs(t *testing.T) {
	dir := ggufRepo(t)
	server, source, err := publish(t, dir)
	check(t, err)
	if source.Quantization != "bf16, q8_0, q4_k_m, q2_k" || source.Quantization != openLocal(t, dir).Quantization {
		t.Errorf("found %s on the Hub, and %s in the folder", source.Quantization, openLocal(t, dir).Quantization)
	}
	for asked, want := range map[string]string{"auto": "q8_0", "fp8": "q8_0", "w4a16": "q4_k_m", "q2_k": "q2_k", "none": "bf16"} {
		if got := planFor(t, source, asked, llamaCpp).Quantization; got != want {
			t.Errorf("%s gave %s, want %s", asked, got, want)
		}
	}
	if got := planFor(t, source, "auto", laptop(1<<20)).Quantization; got != "q4_k_m" {
		t.Errorf("with no room, auto gave %s, want nothing under 4 bits", got)
	}
	_, err = source.Plan(t.Context(), "q6_k", llamaCpp)
	wantRefusal(t, err, "quantization_unknown", "bf16, q8_0, q4_k_m, q2_k")

	before := len(server.Requests())
	if !bytes.Equal(read(t, build(t, "", planFor(t, source, "w4a16", llamaCpp), checkpoint.Reporter{})), read(t, dir, "Tiny-1.5.i1-Q4_K_M.gguf")) {
		t.Error("the file changed")
	}
	if requests := server.Requests()[before:]; slices.ContainsFunc(requests, func(path string) bool { return strings.Contains(path, "Q8_0") }) {
		t.Errorf("another quantization was requested: %q", requests)
	}

	write(t, dir, "Other-Q8_0.gguf", string(read(t, dir, "Tiny-1.5-Q8_0.gguf")))
	_, err = openLocal(t, dir).Plan(t.Context(), "auto", llamaCpp)
	wantRefusal(t, err, "weights_ambiguous", "Other-Q8_0.gguf")
}

func TestQuantizationsAreToldByThePublishersNames(t *testing.T) {
	content := string(read(t, modeltest.TinyGGUF(t)))
	for name, want := range map[string]string{
		"M-BF16.Q8_0.gguf": "q8_0", "M-fp16.i1-IQ4_XS.gguf": "iq4_xs", "M-Q4_K_M-imatrix.gguf": "q4_k_m",
		"M-UD-Q4_K_XL.gguf": "ud-q4_k_xl", "qwen2.5-0.5b-fp16.gguf": "f16", "model.gguf": "bf16",
	} {
		dir := t.TempDir()
		write(t, dir, name, content)
		if got := openLocal(t, dir).Quantization; got != want {
			t.Errorf("%s is taken for %s, want %s", name, got, want)
		}
	}
}

func TestSplitGGUFIsCountedWholeAndServed(t *testing.T) {
	dir := ggufRepo(t)
	second := filepath.Join(dir, "BF16", "Tiny-1.5-BF16-00002-of-00003.gguf")
	split := openLocal(t, second)
	if want := openLocal(t, filepath.Join(dir, "Tiny-1.5-Q8_0.gguf")).Parameters; split.Parameters != want {
		t.Errorf("the parts have %d parameters, want %d", split.Parameters, want)
	}
	_, plan := planRepo(t, dir, "none")
	var answer struct{ Content string }
	serve(t, build(t, "", plan, checkpoint.Reporter{})).post("/completion", map[string]any{"prompt": "Hi", "n_predict": 4}, &answer)
	if answer.Content == "" {
		t.Error("the engine wrote nothing")
	}

	check(t, os.Remove(second))
	_, err := openLocal(t, dir).Plan(t.Context(), "none", llamaCpp)
	wantRefusal(t, err, "shard_missing", "00002-of-00003")
}
