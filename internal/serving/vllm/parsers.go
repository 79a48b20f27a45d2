package vllm

import "strings"

// A parserRule names the parser for the templates that have all of its markers.
type parserRule struct {
	name    string
	markers []string
}

// The first rule that matches counts.
var (
	toolParsers = []parserRule{
		{"qwen3_coder", []string{"<tool_call>", "<function="}},
		{"glm45", []string{"<tool_call>", "<arg_key>"}},
		{"hermes", []string{"<tool_call>"}},
		{"mistral", []string{"[TOOL_CALLS]"}},
		{"llama3_json", []string{"<|start_header_id|>", "ipython"}},
		{"gemma4", []string{"<|tool_call>"}},
		{"openai", []string{"<|channel|>", "<|call|>"}},
		{"kimi_k2", []string{"<|tool_calls_section_begin|>"}},
	}
	// Thinking that no rule covers comes between its tags, and Gauntlet takes it out itself.
	reasoningParsers = []parserRule{
		{"qwen3", []string{"<|im_start|>", "enable_thinking", "<think>"}},
		{"deepseek_r1", []string{`<｜Assistant｜><think>`}},
		{"gemma4", []string{"<|turn>", "<|channel>"}},
	}
)

// Parsers names what vLLM must read a model's tool calls and thinking with, going by the markers in
// its chat template. Either is empty if none is known. vLLM itself picks none, and then refuses tools.
func Parsers(chatTemplate string) (tools, reasoning string) {
	return parserFor(chatTemplate, toolParsers), parserFor(chatTemplate, reasoningParsers)
}

func parserFor(chatTemplate string, rules []parserRule) string {
	for _, rule := range rules {
		matches := true
		for _, marker := range rule.markers {
			matches = matches && strings.Contains(chatTemplate, marker)
		}
		if matches {
			return rule.name
		}
	}
	return ""
}
