package e2e

import (
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/reply"
)

// Ollama's own OpenAI route answers all of these, from what is left after it has cut them.
func TestOllamaCutsNothingInSilence(t *testing.T) {
	t.Parallel()
	target := engine.Target{URL: startOllama(t, modeltest.TinyGGUF(t), "tiny"), Dialect: engine.OpenAI, Model: "tiny"}
	ask := func(client *engine.Client, tools string, texts ...prompt.Content) (reply.Reply, error) {
		messages := []prompt.ChatMessage{{Role: prompt.System, Content: texts[0]}}
		for i, text := range texts[1:] {
			messages = append(messages, prompt.ChatMessage{Role: []prompt.Role{prompt.User, prompt.Assistant}[i%2], Content: text})
		}
		c := must(prompt.FromChat(messages))
		c.Tools = []byte(tools)
		return reply.Generate(t.Context(), client, reply.Request{Conversation: c, Native: true, Params: recipe.GenerationParams{BestOf: 1, MaxOutputTokens: 4}})
	}
	client, long := engine.NewPool().Client(target), prompt.Content(strings.Repeat("Q7", modeltest.ContextLength))
	if _, err := ask(client, "", long, "Hi"); !fault.Is(err, reply.CodeTooLong) {
		t.Errorf("a long system prompt, as the first request, gave %v", err)
	}
	if got, err := ask(client, "", "Be kind.", long, "Yes?", "Hi", "Hello", "Well?"); err != nil || got.Dropped.Messages != 2 {
		t.Errorf("a long old turn gave %+v, %v", got.Dropped, err)
	}
	if _, err := ask(client, `[{"type":"function","function":{"name":"f"}}]`, "Be kind.", "Hi"); !fault.Is(err, reply.CodeUnsupported) {
		t.Errorf("tools, which its template lacks, gave %v", err)
	}
}
