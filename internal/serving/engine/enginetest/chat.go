package enginetest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/serving/engine"
)

// chat is a request to a route that applies the fake's template.
type chat struct {
	Messages []prompt.ChatMessage `json:"messages"`
	Tools    json.RawMessage      `json:"tools"`
	Continue bool                 `json:"continue_final_message"`
}

// render applies the template, which is ChatML after a BOS.
func (s *Server) render(c chat) string {
	var b strings.Builder
	if c.Tools != nil {
		fmt.Fprintf(&b, "<|im_start|>tools\n%s<|im_end|>\n", c.Tools)
	}
	for _, m := range c.Messages {
		fmt.Fprintf(&b, "<|im_start|>%s\n%s", m.Role, m.Content)
		for _, call := range m.ToolCalls {
			fmt.Fprintf(&b, "%s(%s)", call.Function.Name, call.Function.Arguments)
		}
		b.WriteString("<|im_end|>\n")
	}
	if c.Continue {
		return strings.TrimSuffix(b.String(), "<|im_end|>\n")
	}
	return b.String() + "<|im_start|>assistant\n" + s.Opening
}

// chatRoute serves chat completions for a model whose context has so many tokens.
func (s *Server) chatRoute(contextTokens int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			chat
			completion
			Logprobs bool                  `json:"logprobs"`
			Format   struct{ Type string } `json:"response_format"`
		}
		body := read(w, r, &request)
		if body == nil {
			return
		}
		text, c := s.render(request.chat), request.completion
		ids := encode(text, true)
		if len(ids)+c.MaxTokens > contextTokens {
			fail(w, http.StatusBadRequest, fmt.Sprintf("This model's maximum context length is %d tokens.", contextTokens))
			return
		}
		c.N, c.MaxTokens = max(c.N, 1), cmp.Or(c.MaxTokens, contextTokens-len(ids))
		answer := (*s.reply.Load())(Call{Context: r.Context(), Prompt: text, Tokens: ids, N: c.N, Body: body, Messages: request.Messages})
		if answer.failed(w) {
			return
		}
		otherwise := DefaultText
		if answer.ToolCalls != nil {
			otherwise = ""
		} else if strings.HasPrefix(request.Format.Type, "json") {
			otherwise = DefaultJSON
		}
		choices := make([]chatChoice, c.N)
		for i := range choices {
			choices[i] = c.playChat(answer, cycle(answer.Texts, i, otherwise))
			if request.Continue && s.dialect == engine.LlamaCpp {
				choices[i].text = prompt.Unfinished(request.Messages) + choices[i].text
			}
			if request.Logprobs {
				choices[i].logprobs = object{"content": slices.Repeat([]object{{"logprob": cycle(answer.Logprobs, i, -1)}}, choices[i].tokens)}
			}
		}
		usage := object{"prompt_tokens": len(ids), "completion_tokens": choices[0].tokens}
		if c.Stream {
			streamChat(w, choices, usage, answer.Between)
			return
		}
		whole := make([]object, len(choices))
		for i, choice := range choices {
			message := object{"role": "assistant", "content": choice.text, "reasoning_content": choice.thinking, "tool_calls": choice.calls}
			whole[i] = object{"index": i, "message": message, "finish_reason": choice.finishReason, "logprobs": choice.logprobs}
		}
		write(w, http.StatusOK, object{"choices": whole, "usage": usage})
	}
}

type chatChoice struct {
	sample
	thinking string
	calls    []prompt.ToolCall
	tokens   int
	logprobs object
}

// playChat spends the limit on the thinking first.
func (c completion) playChat(answer Answer, text string) chatChoice {
	thought := completion{MaxTokens: c.MaxTokens}.play(answer.Thinking)
	c.MaxTokens -= len(thought.starts)
	choice := chatChoice{sample: c.play(text), thinking: thought.text}
	if choice.tokens = len(thought.starts) + len(choice.starts); answer.ToolCalls != nil && choice.finishReason == "stop" {
		choice.calls, choice.finishReason = answer.ToolCalls, "tool_calls"
	}
	return choice
}

// streamChat sends each choice a character at a time.
func streamChat(w http.ResponseWriter, choices []chatChoice, usage object, between func()) {
	for i, choice := range choices {
		spell := func(text string, delta func(string) object) {
			for _, character := range text {
				if send(w, object{"choices": []object{{"index": i, "delta": delta(string(character))}}}); between != nil {
					between()
				}
			}
		}
		spell(choice.thinking, func(s string) object { return object{"reasoning_content": s} })
		spell(choice.text, func(s string) object { return object{"content": s} })
		for j, call := range choice.calls {
			opening := object{"index": j, "id": call.ID, "type": "function", "function": object{"name": call.Function.Name}}
			send(w, object{"choices": []object{{"index": i, "delta": object{"tool_calls": []object{opening}}}}})
			spell(call.Function.Arguments, func(s string) object {
				return object{"tool_calls": []object{{"index": j, "function": object{"arguments": s}}}}
			})
		}
		send(w, object{"choices": []object{{"index": i, "delta": object{}, "finish_reason": choice.finishReason, "logprobs": choice.logprobs}}})
	}
	send(w, object{"choices": []object{}, "usage": usage})
	fmt.Fprint(w, "data: [DONE]\n\n")
}
