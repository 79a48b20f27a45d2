package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"gauntlet/internal/model/prompt"
)

// Ollama's OpenAI route drops what does not fit without a word. Its own routes
// state the context and can refuse, so they are asked once an answer has shown that it is Ollama.
const (
	ollamaFingerprint = "fp_ollama"
	ollamaAPI         = "/api/" // lies beside /v1
)

// ollamaContext returns the context that a model is loaded with, or 0 if it is not loaded.
func ollamaContext(ctx context.Context, c *conn, model string) (int, error) {
	var loaded struct {
		Models []struct {
			Name    string `json:"name"`
			Context int    `json:"context_length"`
		} `json:"models"`
	}
	err := c.query(ctx, ollamaAPI+"ps", nil, &loaded)
	for _, m := range loaded.Models {
		if strings.EqualFold(strings.TrimSuffix(m.Name, ":latest"), strings.TrimSuffix(model, ":latest")) {
			return max(0, m.Context), err
		}
	}
	return 0, err
}

// countOnOllama has it read a chat and write one token. The real request finds that work in the cache.
func countOnOllama(ctx context.Context, c *conn, model string, r Request) (int, error) {
	messages := make([]map[string]any, len(r.Messages))
	for i, m := range r.Messages {
		messages[i] = map[string]any{"role": m.Role, "content": m.Content, "tool_calls": ollamaCalls(m.ToolCalls)}
	}
	var response struct {
		Tokens int `json:"prompt_eval_count"`
	}
	ctx, _, cancel := r.withTimeout(ctx)
	defer cancel()
	err := c.call(ctx, ollamaAPI+"chat", map[string]any{
		"model": model, "messages": messages, "tools": r.Tools, "stream": false, "truncate": false, "options": map[string]int{"num_predict": 1},
	}, &response)
	return cmp.Or(response.Tokens, r.estimate()), r.explain(err)
}

// ollamaCalls has arguments as objects.
func ollamaCalls(calls []prompt.ToolCall) (all []any) {
	for _, call := range calls {
		function := map[string]any{"name": call.Function.Name}
		if gjson.Valid(call.Function.Arguments) {
			function["arguments"] = json.RawMessage(call.Function.Arguments)
		}
		all = append(all, map[string]any{"function": function})
	}
	return all
}
