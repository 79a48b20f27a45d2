package engine

import (
	"testing"
	"time"
)

func TestUsageCoversEverySample(t *testing.T) {
	counted := []Sample{{Text: "a", PromptTokens: 100, Tokens: 3}, {Text: "b", PromptTokens: 100, Logprobs: []float64{-1, -1}}}
	for name, c := range map[string]struct {
		dialect dialect
		samples []Sample
		want    Usage
	}{
		"an engine reads the prompt once": {vllm{}, counted, Usage{100, 5, 2 * time.Second}},
		"a hosted model, for each sample": {new(openAI), counted, Usage{200, 5, 2 * time.Second}},
		"a part is no count":              {vllm{}, []Sample{counted[0], {Text: "b", PromptTokens: 100}}, Usage{SlotTime: 2 * time.Second}},
	} {
		if got := (&Client{dialect: c.dialect}).usageOf(Request{N: 2}, c.samples, time.Second); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
