package openaiapi

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/serving/reply"
)

// completion is a whole answer, or one chunk of a streamed one.
type completion struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int64    `json:"created"`
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	Usage   *usage   `json:"usage,omitempty"`

	Battle  battle.ID      `json:"battle_id,omitempty"`
	Ignored []string       `json:"ignored_parameters,omitempty"`
	Dropped prompt.Dropped `json:"dropped,omitzero"`
}

// choice has a Message or a Delta in a chat, and else a Text.
type choice struct {
	Index        int       `json:"index"`
	Message      *message  `json:"message,omitempty"`
	Delta        *message  `json:"delta,omitempty"`
	Text         *string   `json:"text,omitempty"`
	Logprobs     *struct{} `json:"logprobs"`
	FinishReason *string   `json:"finish_reason"`
}

type message struct {
	Role         string           `json:"role,omitempty"`
	Content      *string          `json:"content"` // null in a whole message that has only tool calls
	Thinking     string           `json:"reasoning_content,omitempty"`
	ToolCalls    []toolCall       `json:"tool_calls,omitempty"`
	FunctionCall *prompt.Function `json:"function_call,omitempty"`
}

type toolCall struct {
	Index *int `json:"index,omitempty"` // only in a stream
	prompt.ToolCall
}

type usage struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
	Total      int `json:"total_tokens"`
}

// An answer is one choice, once it is whole.
type answer struct {
	battle.Side
	thinking string
}

// response writes one request's answers, whole or as a stream. Nothing is
// written before the first text, so that a failure until then has its own status.
type response struct {
	w    http.ResponseWriter
	head completion

	chat, stream, streamUsage bool
	functions                 bool // the request has tools in their older form, and so must the answer
	together                  bool // stream all choices in each chunk, as a chat client takes the first of each for one reply

	mu    sync.Mutex
	begun bool
	sent  map[int]progress // of each choice that has begun
}

// progress is how many bytes of a choice have been streamed.
type progress struct{ text, thinking int }

// prepare takes the parameters that say how to answer.
func (out *response) prepare(p *params, chat bool) {
	var options struct {
		Usage bool `json:"include_usage"`
	}
	p.take("stream", &out.stream)
	p.take("stream_options", &options)
	out.chat, out.streamUsage, out.sent = chat, options.Usage, map[int]progress{}
	out.functions = p.left["functions"] != nil && !asksNothing.Match(p.left["functions"])
	out.head = completion{ID: "cmpl-" + rand.Text(), Object: "text_completion", Created: time.Now().Unix()}
	if chat {
		out.head.ID, out.head.Object = "chat"+out.head.ID, "chat.completion"
	}
	if chat && out.stream {
		out.head.Object += ".chunk"
	}
	if !p.take("model", &out.head.Model) {
		p.refuse("model", "is required")
	}
}

// identify gives the answer an id that a thumb can be sent to, unless a chunk has had another.
func (out *response) identify(id battle.ReplyID) {
	if prefix, _, _ := strings.Cut(out.head.ID, "-"); !out.begun {
		out.head.ID = prefix + "-" + string(id)
	}
}

// onText returns where one choice's text goes as it is made, or nil if the caller wants it whole.
func (out *response) onText(index int) func(string) {
	if !out.stream {
		return nil
	}
	return func(text string) { out.chunk(index, message{Content: &text}, nil) }
}

// onThinking is [response.onText] for what a model thinks.
func (out *response) onThinking(index int) func(string) {
	if !out.stream || !out.chat {
		return nil
	}
	return func(thinking string) { out.chunk(index, message{Content: new(""), Thinking: thinking}, nil) }
}

func (out *response) chunk(index int, delta message, finishReason *string) {
	out.mu.Lock()
	defer out.mu.Unlock()
	out.send(out.part(index, delta, finishReason))
}

// part returns the next part of a streamed choice.
func (out *response) part(index int, delta message, finishReason *string) choice {
	c := choice{Index: index, Text: delta.Content, FinishReason: finishReason}
	sent, begun := out.sent[index]
	if out.chat {
		c.Text, c.Delta = nil, &delta
	}
	if !begun {
		delta.Role = "assistant"
	}
	out.sent[index] = progress{sent.text + len(*delta.Content), sent.thinking + len(delta.Thinking)}
	return c
}

func (out *response) send(choices ...choice) {
	chunk := out.head
	chunk.Choices = choices
	out.event(chunk)
}

func (out *response) event(body any) {
	if !out.begun {
		out.begun = true
		out.announce()
		out.w.Header().Set("Content-Type", "text/event-stream")
		out.w.Header().Set("X-Accel-Buffering", "no")
	}
	encoded, _ := json.Marshal(body) // it holds only text, numbers and JSON that has been read
	// If the client has gone, these fail, and the request's context ends.
	_, _ = fmt.Fprintf(out.w, "data: %s\n\n", encoded)
	_ = http.NewResponseController(out.w).Flush()
}

func (out *response) announce() {
	if out.head.Ignored != nil {
		out.w.Header().Set("Gauntlet-Ignored-Parameters", strings.Join(out.head.Ignored, ", "))
	}
	if out.head.Dropped != (prompt.Dropped{}) {
		out.w.Header().Set("Gauntlet-Dropped-Messages", strconv.Itoa(out.head.Dropped.Messages))
	}
	if out.head.Battle != "" {
		out.w.Header().Set("Gauntlet-Battle-Id", string(out.head.Battle))
	}
}

// finish writes what has not been streamed.
func (out *response) finish(answers []answer, used usage) {
	used.Total = used.Prompt + used.Completion
	whole := out.head
	whole.Usage, whole.Choices = &used, []choice{}
	var texts, ends []choice
	for i, a := range answers {
		rest, reason := out.unsent(i, a)
		switch {
		case out.stream && out.together && len(answers) > 1:
			texts, ends = append(texts, out.part(i, rest, nil)), append(ends, out.part(i, message{Content: new("")}, &reason))
		case out.stream && len(a.ToolCalls) > 0: // some clients read no more of a chunk that has a finish_reason
			out.chunk(i, rest, nil)
			out.chunk(i, message{Content: new("")}, &reason)
		case out.stream:
			out.chunk(i, rest, &reason)
		case out.chat:
			if rest.Role = "assistant"; a.Text == "" && len(a.ToolCalls) > 0 {
				rest.Content = nil
			}
			whole.Choices = append(whole.Choices, choice{Index: i, Message: &rest, FinishReason: &reason})
		default:
			whole.Choices = append(whole.Choices, choice{Index: i, Text: rest.Content, FinishReason: &reason})
		}
	}
	if !out.stream {
		out.announce()
		out.write(http.StatusOK, whole)
		return
	}
	if texts != nil {
		out.send(texts...)
		out.send(ends...)
	}
	if out.streamUsage {
		out.event(whole)
	}
	_, _ = fmt.Fprint(out.w, "data: [DONE]\n\n")
}

// unsent returns what of an answer has not been streamed, and its finish_reason.
func (out *response) unsent(index int, a answer) (rest message, reason string) {
	sent := out.sent[index]
	rest = message{Content: new(a.Text[min(len(a.Text), sent.text):]), Thinking: a.thinking[min(len(a.thinking), sent.thinking):]}
	reason = string(cmp.Or(a.FinishReason, reply.Stop))
	if out.functions && len(a.ToolCalls) > 0 {
		rest.FunctionCall = &a.ToolCalls[0].Function
		return rest, strings.Replace(reason, string(reply.ToolCalls), "function_call", 1)
	}
	for i, call := range a.ToolCalls {
		if rest.ToolCalls = append(rest.ToolCalls, toolCall{ToolCall: call}); out.stream {
			rest.ToolCalls[i].Index = new(i)
		}
	}
	return rest, reason
}
