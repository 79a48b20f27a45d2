// Package prompt turns a conversation into the text that a model reads. It
// renders a formatter's five templates into segments, each marked as template
// or user text, and shortens them to a token limit without cutting a template's
// own markers. It is pure: the caller supplies the tokenizer.
package prompt

import (
	"encoding/json"
	"fmt"
	"strings"

	"gauntlet/internal/platform/fault"
)

// The limits on a conversation, far above what any model's window holds.
const (
	maxNameBytes         = 256
	maxTextBytes         = 256 << 10
	maxMessages          = 10_000
	maxConversationBytes = 1 << 20
	maxToolBytes         = 1 << 20
)

const defaultUserName = "You"

// Conversation is a chat that awaits the bot's next message.
type Conversation struct {
	Memory      string    `json:"memory,omitempty"` // the character's persona
	Prompt      string    `json:"prompt,omitempty"` // the scene, or an example conversation
	ChatHistory []Message `json:"chat_history,omitempty"`
	BotName     string    `json:"bot_name"`
	UserName    string    `json:"user_name,omitempty"` // "You" when empty

	// Messages are a chat exactly as an app sent it. [FromChat] derives the fields above from them.
	Messages []ChatMessage `json:"messages,omitempty"`
	// These are OpenAI's JSON, as it was sent.
	Tools             json.RawMessage `json:"tools,omitempty"`
	ToolChoice        json.RawMessage `json:"tool_choice,omitempty"`
	ParallelToolCalls json.RawMessage `json:"parallel_tool_calls,omitempty"`
	ResponseFormat    json.RawMessage `json:"response_format,omitempty"`
}

// Message is one turn. It is the bot's if Sender equals the bot's name, and the user's otherwise.
type Message struct {
	Sender  string `json:"sender"`
	Message string `json:"message"`
}

// Check returns a fault if c lacks a bot name or is past a limit.
func (c Conversation) Check() error {
	if problems := c.excesses(); len(problems) > 0 {
		return fault.New(fault.TooLarge, "conversation_too_large", "the conversation is too large").
			WithHint("shorten it, or leave out its oldest messages").WithProblems(problems...)
	}
	if strings.TrimSpace(c.BotName) == "" {
		return fault.New(fault.Invalid, "invalid_conversation", "the conversation does not say who replies").
			WithHint("set bot_name").WithProblems(fault.Problem{Field: "bot_name", Message: "is required"})
	}
	return nil
}

// excesses lists what is past a limit. Of the messages it names only the first such.
func (c Conversation) excesses() []fault.Problem {
	var problems []fault.Problem
	limit := func(field string, got, most int, unit string) {
		if got > most {
			problems = append(problems, fault.Problem{
				Field: field, Message: fmt.Sprintf("has %d %s; the limit is %d", got, unit, most),
			})
		}
	}
	limit("bot_name", len(c.BotName), maxNameBytes, "bytes")
	limit("user_name", len(c.UserName), maxNameBytes, "bytes")
	limit("memory", len(c.Memory), maxTextBytes, "bytes")
	limit("prompt", len(c.Prompt), maxTextBytes, "bytes")
	limit("chat_history", len(c.ChatHistory), maxMessages, "messages")

	limit("tools", len(c.Tools)+len(c.ResponseFormat), maxToolBytes, "bytes, with response_format")

	total := 0
	for _, m := range c.Messages {
		for _, call := range m.ToolCalls {
			total += len(call.Function.Arguments) + len(call.Custom)
		}
	}
	for i, m := range c.ChatHistory {
		if len(m.Sender) > maxNameBytes || len(m.Message) > maxTextBytes {
			limit(fmt.Sprintf("chat_history[%d].sender", i), len(m.Sender), maxNameBytes, "bytes")
			limit(fmt.Sprintf("chat_history[%d].message", i), len(m.Message), maxTextBytes, "bytes")
			break
		}
		total += len(m.Message)
	}
	limit("chat_history", total, maxConversationBytes, "bytes of text")
	return problems
}
