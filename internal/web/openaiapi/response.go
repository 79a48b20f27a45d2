package openaiapi

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"gauntlet/internal/evaluation/battle"
)

// completion is a whole answer, or one chunk of a streamed one.
type completion struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int64    `json:"created"`
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	Usage   *usage   `json:"usage,omitempty"`

	Battle  battle.ID `json:"battle_id,omitempty"`
	Ignored []string  `json:"ignored_parameters,omitempty"`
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
	Role    string `json:"role,omitempty"`
	Content string `json:"content"`
}

type usage struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
	Total      int `json:"total_tokens"`
}

// An answer is one choice, once it is whole.
type answer struct {
	text   string
	cutOff bool
}

// response writes one request's answers, whole or as a stream. Nothing is
// written before the first text, so that a failure until then has its own status.
type response struct {
	w    http.ResponseWriter
	head completion

	chat, stream, streamUsage bool

	mu    sync.Mutex
	begun bool
	sent  map[int]int // how many bytes of each choice that has begun
}

// prepare takes the parameters that say how to answer.
func (out *response) prepare(p *params, chat bool) {
	var options struct {
		Usage bool `json:"include_usage"`
	}
	p.take("stream", &out.stream)
	p.take("stream_options", &options)
	out.chat, out.streamUsage, out.sent = chat, options.Usage, map[int]int{}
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

// onText returns where one choice's text goes as it is made, or nil if the caller wants it whole.
func (out *response) onText(index int) func(string) {
	if !out.stream {
		return nil
	}
	return func(text string) { out.chunk(index, text, nil) }
}

func (out *response) chunk(index int, text string, finishReason *string) {
	out.mu.Lock()
	defer out.mu.Unlock()
	c := choice{Index: index, Text: &text, FinishReason: finishReason}
	if out.chat {
		c.Text, c.Delta = nil, &message{Content: text}
		if _, begun := out.sent[index]; !begun {
			c.Delta.Role = "assistant"
		}
	}
	out.sent[index] += len(text)
	chunk := out.head
	chunk.Choices = []choice{c}
	out.event(chunk)
}

func (out *response) event(body any) {
	if !out.begun {
		out.begun = true
		out.announce()
		out.w.Header().Set("Content-Type", "text/event-stream")
		out.w.Header().Set("X-Accel-Buffering", "no")
	}
	encoded, _ := json.Marshal(body) // it holds only text and numbers
	// If the client has gone, these fail, and the request's context ends.
	_, _ = fmt.Fprintf(out.w, "data: %s\n\n", encoded)
	_ = http.NewResponseController(out.w).Flush()
}

func (out *response) announce() {
	if out.head.Ignored != nil {
		out.w.Header().Set("Gauntlet-Ignored-Parameters", strings.Join(out.head.Ignored, ", "))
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
	for i, a := range answers {
		c := choice{Index: i, Text: &a.text, FinishReason: new("stop")}
		if a.cutOff {
			c.FinishReason = new("length")
		}
		if out.chat {
			c.Text, c.Message = nil, &message{"assistant", a.text}
		}
		if out.stream {
			out.chunk(i, a.text[min(len(a.text), out.sent[i]):], c.FinishReason)
		} else {
			whole.Choices = append(whole.Choices, c)
		}
	}
	if !out.stream {
		out.announce()
		out.write(http.StatusOK, whole)
		return
	}
	if out.streamUsage {
		out.event(whole)
	}
	_, _ = fmt.Fprint(out.w, "data: [DONE]\n\n")
}
