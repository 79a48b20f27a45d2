// Package promptset reads the prompts that a comparison's models answer, and replies that were made elsewhere.
package promptset

import (
	"encoding/json"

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
}

// Conversation returns what the models are sent.
func (p Prompt) Conversation() (prompt.Conversation, error) {
	if (p.Text == "") == (len(p.Messages) == 0) {
		return prompt.Conversation{}, fault.New(fault.Invalid, "invalid_prompt", "it needs either prompt or messages").WithHint("give one of the two")
	}
	messages := p.Messages
	if p.Text != "" {
		messages = []prompt.ChatMessage{{Role: prompt.User, Content: prompt.Content(p.Text)}}
	}
	c, err := prompt.FromChat(messages)
	c.Tools, c.ResponseFormat = p.Tools, p.ResponseFormat
	return c, err
}

// Reply is one row of a file of ready replies.
type Reply struct {
	ID   string `json:"id" doc:"Of the prompt that it answers."`
	Text string `json:"reply"`
}
