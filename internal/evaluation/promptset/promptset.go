// Package promptset reads the prompts that a comparison's models answer, and replies that were made elsewhere.
package promptset

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/fault"
)

// Prompt is one row of a prompts file. It has either Text or Messages.
type Prompt struct {
	ID             string               `json:"id,omitempty" doc:"Its number, from 1, if it is left out."`
	Text           string               `json:"prompt,omitempty"`
	Messages       []prompt.ChatMessage `json:"messages,omitempty"`
	Tags           []string             `json:"tags,omitempty"`
	Tools          json.RawMessage      `json:"tools,omitempty"`
	ResponseFormat json.RawMessage      `json:"response_format,omitempty"`

	ToolChoice        json.RawMessage `json:"tool_choice,omitempty"`
	ParallelToolCalls json.RawMessage `json:"parallel_tool_calls,omitempty"`
}

// Conversation returns what the models are sent.
func (p Prompt) Conversation() (prompt.Conversation, error) {
	if (p.Text == "") == (len(p.Messages) == 0) {
		return prompt.Conversation{}, invalid("it needs either prompt or messages").WithHint("give one of the two")
	}
	if !IsLabel(p.ID) || slices.ContainsFunc(p.Tags, func(tag string) bool { return !IsLabel(tag) }) {
		return prompt.Conversation{}, invalid("its id and each of its tags must be one line of at most %d bytes", MaxLabelBytes)
	}
	if len(p.Tags) > maxTags {
		return prompt.Conversation{}, invalid("it has over %d tags", maxTags).WithHint("keep those that the report should be split by")
	}
	if p.Tools != nil && !gjson.ParseBytes(p.Tools).IsArray() || p.ResponseFormat != nil && !gjson.ParseBytes(p.ResponseFormat).IsObject() {
		return prompt.Conversation{}, invalid("tools must be a list, and response_format an object").WithHint("write them as OpenAI's API takes them")
	}
	messages := p.Messages
	if p.Text != "" {
		messages = []prompt.ChatMessage{{Role: prompt.User, Content: prompt.Content(p.Text)}}
	}
	c, err := prompt.FromChat(messages)
	if err != nil {
		return c, err
	}
	c.ToolChoice, c.ParallelToolCalls = p.ToolChoice, p.ParallelToolCalls
	return c.With(p.Tools, p.ResponseFormat)
}

const maxTags = 64

// MaxLabelBytes is the limit on an id, a tag or a name.
const MaxLabelBytes = 200

// IsLabel reports whether s is one short line of text.
func IsLabel(s string) bool {
	return len(s) <= MaxLabelBytes && utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl)
}

func invalid(format string, args ...any) *fault.Error {
	return fault.New(fault.Invalid, "invalid_prompt", format, args...)
}

// Reply is one row of a file of ready replies.
type Reply struct {
	ID   string `json:"id" doc:"Of the prompt that it answers."`
	Text string `json:"reply"`
}
