package convert_test

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/model/checkpoint/safetensors"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/fleet/process/processtest"
	"gauntlet/internal/testenv"
)

// convertedFile returns the path of a new GGUF file for the model.
func convertedFile(t *testing.T, m modeltest.Llama, architecture string) string {
	dir := m.WriteAs(t, architecture)
	c, files := load(t, dir, architecture)
	path := filepath.Join(dir, "model.gguf")
	check(t, os.WriteFile(path, converted(t, dir, c, files), 0o644))
	return path
}

// generate has the real llama-server continue the ids 300 to 347, greedily.
func generate(t *testing.T, path string, tokens int) engine.Sample {
	request := engine.Request{N: 1, MaxTokens: tokens, Logprobs: true, Sampling: recipe.Greedy()}
	for i := range 48 {
		request.Prompt = append(request.Prompt, 300+i)
	}
	client := engine.NewPool().Client(engine.Target{URL: processtest.Start(t, path), Dialect: engine.LlamaCpp})
	completion, err := client.Complete(t.Context(), request)
	check(t, err)
	return completion.Samples[0]
}

func TestEveryFamilyIsQuantizedAndWritesPrintableText(t *testing.T) {
	quantizer := filepath.Join(testenv.LlamaCpp(t), "llama-quantize")
	for _, architecture := range []string{llama, mistral, qwen2, qwen3, qwen3MoE, qwen35, wrapped, gemma3, phi3, mistral3} {
		for _, quantization := range []string{"q8_0", "q4_k_m"} {
			t.Run(architecture+"/"+quantization, func(t *testing.T) {
				t.Parallel()
				// Only rows of 256 values take the K types.
				plain := convertedFile(t, modeltest.Llama{Hidden: 256, Heads: 4}, architecture)
				quantized := plain + "." + quantization
				if said, err := exec.CommandContext(t.Context(), quantizer, plain, quantized, quantization, "1").CombinedOutput(); err != nil {
					t.Fatalf("%v:\n%s", err, said)
				}
				if before, after := len(read(t, plain)), len(read(t, quantized)); after > before*2/3 {
					t.Errorf("%d bytes became %d", before, after)
				}
				if text := generate(t, quantized, 40).Text; !regexp.MustCompile(`^[ -~\n]{40,}$`).MatchString(text) {
					t.Errorf("got %q", text)
				}
			})
		}
	}
}

// Each list holds the log probabilities of transformers 5.21's own greedy tokens, up to the first close call.
func TestQwenFamiliesPredictWhatTransformersDoes(t *testing.T) {
	for architecture, want := range map[string][]float64{
		qwen2:     {-3.748, -4.142, -4.071},
		qwen3:     {-3.825},
		qwen3MoE:  {-3.209, -3.495, -3.781, -3.485},
		qwen35:    {-1.173, -1.542, -2.099, -1.635},
		qwen35MoE: {-1.219, -2.062, -1.346, -1.597},
	} {
		t.Run(architecture, func(t *testing.T) {
			t.Parallel()
			got := generate(t, convertedFile(t, modeltest.Llama{DType: safetensors.F32}, architecture), len(want)).Logprobs
			if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 0.04 }) {
				t.Errorf("got %.3f, want %.3f", got, want)
			}
		})
	}
}
