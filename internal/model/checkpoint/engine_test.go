package checkpoint_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/model/checkpoint/safetensors"
	"gauntlet/internal/platform/child"
	"gauntlet/internal/testenv"
)

func quantizer(t testing.TB) string { return filepath.Join(testenv.LlamaCpp(t), "llama-quantize") }

// engine is a real llama-server.
type engine struct {
	t      *testing.T
	client *http.Client
}

func serve(t *testing.T, weights string) engine {
	program := filepath.Join(testenv.LlamaCpp(t), "llama-server")
	dir, err := os.MkdirTemp("", "engine") //nolint:usetesting // A socket's path must be short.
	check(t, err)
	socket := filepath.Join(dir, "llama.sock")
	cmd := child.Command(t.Context(), program, "-m", weights, "--host", socket, "--offline", "-t", "1", "-np", "1", "-c", "512")
	check(t, cmd.Start())
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	t.Cleanup(func() {
		_ = cmd.Wait()
		_ = os.RemoveAll(dir)
	})

	client := &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
	}}
	for {
		if resp, err := client.Get("http://localhost/health"); err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK {
			return engine{t, client}
		}
		select {
		case err := <-exited:
			t.Fatalf("%v:\n%s", err, strings.Join(cmd.Tail(), "\n"))
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (e engine) post(route string, request map[string]any, answer any) {
	e.t.Helper()
	body, err := json.Marshal(request)
	check(e.t, err)
	resp, err := e.client.Post("http://localhost"+route, "application/json", bytes.NewReader(body))
	check(e.t, err)
	defer resp.Body.Close()
	body, err = io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK || json.Unmarshal(body, answer) != nil {
		e.t.Fatalf("%s: %s %s %v", route, resp.Status, body, err)
	}
}

func TestTinyModelFromTheHubIsQuantizedAndWritesPrintableText(t *testing.T) {
	dir := modeltest.Tiny(t)
	for _, quantization := range []string{"auto", "w4a16", "f16"} {
		t.Run(quantization, func(t *testing.T) {
			_, plan := planRepo(t, dir, quantization)
			weights := build(t, quantizer(t), plan, checkpoint.Reporter{})
			if got := planLocal(t, weights, "auto").Quantization; got != plan.Quantization {
				t.Errorf("the file is %s, and the plan said %s", got, plan.Quantization)
			}
			var answer struct{ Content string }
			serve(t, weights).post("/completion", map[string]any{
				"prompt": "<|im_start|>user\nÇa va? 🙂<|im_end|>\n", "n_predict": 200, "temperature": 2, "top_k": 0, "top_p": 1, "min_p": 0,
			}, &answer)
			if !regexp.MustCompile(`^[ -~\n]{200,}$`).MatchString(answer.Content) {
				t.Errorf("got %q", answer.Content)
			}
		})
	}
}

func withBiases(tensors []modeltest.Tensor) []modeltest.Tensor {
	for _, tensor := range slices.Clone(tensors) {
		if module, ok := strings.CutSuffix(tensor.Name, "_proj.weight"); ok {
			tensors = append(tensors, modeltest.Tensor{Name: module + "_proj.bias", Shape: tensor.Shape[:1]})
		}
	}
	return tensors
}

// variants hold the three likeliest tokens after the ids 300 to 347, with the log
// probabilities that transformers 5.17 gives them in float32.
var variants = []struct {
	name   string
	model  modeltest.Llama
	config map[string]string
	want   map[int]float64
}{
	{"plain", modeltest.Llama{}, nil, map[int]float64{624: -3.723, 615: -3.955, 935: -3.963}},
	{
		"Mistral in F32 with wide heads",
		modeltest.Llama{DType: safetensors.F32, Heads: 4, KVHeads: 2, HeadDim: 64},
		map[string]string{"architectures": `["MistralForCausalLM"]`, "model_type": `"mistral"`},
		map[int]float64{312: -3.693, 723: -3.987, 774: -4.414},
	},
	{
		"biases in F16",
		modeltest.Llama{DType: safetensors.F16, Edit: withBiases},
		map[string]string{"attention_bias": "true", "mlp_bias": "true"},
		map[int]float64{624: -3.698, 615: -4.179, 532: -4.218},
	},
	{"tied", modeltest.Llama{Tied: true, DType: safetensors.F32}, nil, map[int]float64{347: -0.590, 67: -2.411, 29: -2.923}},
	{
		"Llama 3 rope scaling",
		modeltest.Llama{},
		map[string]string{"rope_scaling": `{"rope_type":"llama3","factor":8.0,"low_freq_factor":1.0,"high_freq_factor":4.0,"original_max_position_embeddings":64}`},
		map[int]float64{624: -3.444, 935: -3.979, 615: -4.115},
	},
	{
		"linear rope scaling",
		modeltest.Llama{},
		map[string]string{"rope_parameters": `{"rope_type":"linear","factor":4.0,"rope_theta":500.0}`},
		map[int]float64{624: -3.954, 615: -4.084, 935: -4.090},
	},
}

func TestConvertedModelPredictsWhatTransformersDoes(t *testing.T) {
	prompt := make([]int, 48)
	for i := range prompt {
		prompt[i] = 300 + i
	}
	for _, v := range variants {
		t.Run(v.name, func(t *testing.T) {
			dir := v.model.Write(t)
			for key, value := range v.config {
				modeltest.SetJSON(t, dir, "config.json", key, value)
			}
			var answer struct {
				Tokens []struct {
					Top []struct {
						ID      int
						LogProb float64
					} `json:"top_logprobs"`
				} `json:"completion_probabilities"`
			}
			serve(t, modeltest.GGUF(t, dir)).post("/completion", map[string]any{"prompt": prompt, "n_predict": 1, "n_probs": 20, "temperature": 0}, &answer)
			got := map[int]float64{}
			for _, token := range answer.Tokens[0].Top {
				got[token.ID] = token.LogProb
			}
			for id, want := range v.want {
				if logProb, ok := got[id]; !ok || math.Abs(logProb-want) > 0.04 {
					t.Errorf("token %d: got %.3f, want %.3f", id, logProb, want)
				}
			}
		})
	}
}
