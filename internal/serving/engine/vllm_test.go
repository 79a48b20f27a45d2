package engine_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/testenv"
)

// bench/peers/test_vllm.py gives each request in the golden file to vLLM's own schemas.
func TestTheRequestsThatVLLMGets(t *testing.T) {
	var mu sync.Mutex
	var requests strings.Builder
	fake := enginetest.VLLM(enginetest.Model, enginetest.ContextTokens)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); len(body) > 0 {
			mu.Lock()
			fmt.Fprintf(&requests, "%s %s\n", r.URL.Path, bytes.TrimSpace(body))
			mu.Unlock()
			r.Body = io.NopCloser(bytes.NewReader(body))
		}
		fake.ServeHTTP(w, r)
	}))
	defer server.Close()
	client := engine.NewPool().Client(engine.Target{URL: server.URL, Dialect: engine.VLLM})

	plain := request(t, client)
	full, greedy := plain, plain
	full.N, full.Logprobs, full.StopWords = 8, true, []string{"\n", "####", "You:", "User:", "Bot:", "<|im_end|>"}
	full.Sampling = engine.Sampling{Temperature: new(0.9), TopP: new(0.95), MinP: new(0.05), TopK: new(80), PresencePenalty: new(0.3), FrequencyPenalty: new(-0.2)}
	greedy.N, greedy.Sampling = 4, recipe.Greedy()
	for _, r := range []engine.Request{plain, full, greedy} {
		complete(t, client, r)
	}
	for _, r := range nativeRequests(full.Sampling) {
		fitted, err := client.FitChat(t.Context(), r, 0)
		if err != nil {
			t.Fatal(err)
		}
		complete(t, client, fitted.Request)
	}
	inputs := [][]int{{101, 7592, 102}, {101, 102}}
	_, classified := client.Classify(t.Context(), inputs, engine.Live)
	_, embedded := client.Embed(t.Context(), inputs, engine.Live)
	if classified != nil || embedded != nil {
		t.Fatal(classified, embedded)
	}
	mu.Lock()
	defer mu.Unlock()
	testenv.Golden(t, "testdata/vllm-requests.txt", requests.String())
}

// nativeRequests are a plain chat, one with a tool's result, one for JSON, and one to be continued.
func nativeRequests(s engine.Sampling) []engine.Request {
	s.Seed, s.RepetitionPenalty = new(7), new(1.1)
	hello := prompt.ChatMessage{Role: prompt.User, Name: "ann", Content: "Hello"}
	call := prompt.ToolCall{ID: "call1", Type: "function", Function: prompt.Function{Name: "now", Arguments: "{}"}}
	return []engine.Request{
		{N: 2, MaxTokens: 32, Sampling: s, Logprobs: true, StopWords: []string{"###"}, Messages: []prompt.ChatMessage{{Role: prompt.System, Content: "Be brief."}, hello}},
		{
			N: 1, Messages: []prompt.ChatMessage{hello, {Role: prompt.Assistant, ToolCalls: []prompt.ToolCall{call}}, {Role: prompt.Tool, ToolCallID: call.ID, Content: "Noon"}},
			ChatOptions: engine.ChatOptions{Tools: []byte(`[{"type":"function","function":{"name":"now"}}]`), ToolChoice: []byte(`"auto"`), ParallelToolCalls: []byte("false")},
		},
		{N: 1, Messages: []prompt.ChatMessage{hello}, ChatOptions: engine.ChatOptions{ResponseFormat: []byte(`{"type":"json_object"}`)}},
		{N: 1, Messages: []prompt.ChatMessage{hello, {Role: prompt.Assistant, Content: "Well,"}}},
	}
}

func TestAVLLMHasTheSlotsThatItsTargetStates(t *testing.T) {
	target := enginetest.New(t, engine.VLLM).Target()
	target.Slots = 4
	client := engine.NewPool().Client(target)
	r := request(t, client)
	r.N = 4
	complete(t, client, r)
	r.N = 5
	_, err := client.Complete(t.Context(), r)
	wantFault(t, err, fault.Invalid, "engine_too_small", "at most 4 samples")
}
