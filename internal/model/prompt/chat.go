package prompt

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"gauntlet/internal/platform/fault"
)

// Role is who wrote a [ChatMessage].
type Role string

// The roles.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// ChatMessage is a message as OpenAI's protocol has it.
type ChatMessage struct {
	Role       Role       `json:"role"`
	Content    Content    `json:"content"`
	Name       string     `json:"name,omitempty"`
	ToolCalls  []ToolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"` // of the call that a tool's message answers
}

// IsSystem reports whether m is an instruction, and no turn of the chat.
func (m ChatMessage) IsSystem() bool { return m.Role == System || m.Role == "developer" }

// Content is a message's text. In JSON it may also be a list of parts of text.
type Content string

// UnmarshalJSON implements [json.Unmarshaler].
func (c *Content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		text, _ := jsontext.AppendUnquote(make([]byte, 0, 1024), data) // it can only have met invalid UTF-8, which it replaces
		*c = Content(text)
		return nil
	}
	var parts []struct{ Type, Text, Refusal string }
	if err := json.Unmarshal(data, &parts); err != nil {
		return err
	}
	texts := make([]string, len(parts))
	for i, part := range parts {
		if texts[i] = part.Text + part.Refusal; part.Type != "text" && part.Type != "refusal" {
			return invalidMessages("a message has a part of the type %.40q", part.Type).WithHint("send only text")
		}
	}
	*c = Content(strings.Join(texts, "\n"))
	return nil
}

func invalidMessages(format string, args ...any) *fault.Error {
	return fault.New(fault.Invalid, "invalid_messages", format, args...)
}

// FromChat returns the conversation that the messages hold, and keeps them as they are. For a preset, those
// of the system before the first turn are the persona, or example dialogue if they are so named. A later one is read as the user's.
func FromChat(messages []ChatMessage) (Conversation, error) {
	nameOf := func(role Role, otherwise string) string {
		if i := slices.IndexFunc(messages, func(m ChatMessage) bool { return m.Role == role && m.Name != "" }); i >= 0 {
			return messages[i].Name
		}
		return otherwise
	}
	c := Conversation{Messages: messages, BotName: nameOf(Assistant, "Assistant"), UserName: nameOf(User, defaultUserName)}
	examples := map[string]string{"example_user": c.UserName, "example_assistant": c.BotName}
	var persona, dialogue []string
	for i, m := range messages {
		text, system := string(m.Content), m.IsSystem()
		switch {
		case system && c.ChatHistory == nil && examples[m.Name] != "":
			dialogue = append(dialogue, examples[m.Name]+": "+text)
		case system && c.ChatHistory == nil:
			persona = append(persona, text)
		case system || m.Role == User || m.isResult():
			c.ChatHistory = append(c.ChatHistory, Message{Message: text}) // a sender who is not the bot
		case m.Role == Assistant:
			c.ChatHistory = append(c.ChatHistory, Message{Sender: c.BotName, Message: text})
		default:
			return c, invalidMessages("messages[%d] has the role %.40q", i, m.Role).WithHint("use system, user, assistant or tool")
		}
	}
	if len(messages) == 0 {
		return c, invalidMessages("there are no messages").WithHint("send at least one")
	}
	c.Memory, c.Prompt = strings.Join(persona, "\n\n"), strings.Join(dialogue, "\n")
	return c, c.Check()
}

// Chat returns what a model with its own chat template gets, which must not be changed: the
// messages as they were sent, or else the persona and the scene as a system message, and then the turns.
func (c Conversation) Chat() []ChatMessage {
	if len(c.Messages) > 0 {
		return c.Messages
	}
	turns := c.Turns()
	for i := range turns {
		turns[i].Content = cmp.Or(turns[i].Content, silence)
	}
	if system := c.SystemPrompt(); system != "" {
		return slices.Insert(turns, 0, ChatMessage{Role: System, Content: Content(system)})
	}
	return turns
}

// SystemPrompt is the persona and the example dialogue with their macros filled in, or "" if there is neither.
func (c Conversation) SystemPrompt() string {
	names := script{botName: c.BotName, userName: cmp.Or(c.UserName, defaultUserName)}
	var persona string
	if strings.TrimSpace(c.Memory) != "" {
		persona = c.BotName + "'s persona: " + names.fillMacros(c.Memory)
	}
	return strings.TrimSpace(persona + "\n\n" + names.fillMacros(c.Prompt))
}

// Turns returns the history as the strictest chat templates demand: roles alternate, and the
// user's is first and last. So one side's messages in a row are joined, and where the bot
// speaks unprompted, as in a greeting, the user's turn before it is empty.
func (c Conversation) Turns() []ChatMessage {
	history := make([]ChatMessage, 0, len(c.ChatHistory)+2)
	speaking, lines := User, []string{}
	passTo := func(next Role) {
		history = append(history, ChatMessage{Role: speaking, Content: Content(strings.Join(lines, "\n"))})
		speaking, lines = next, lines[:0]
	}
	for _, m := range c.ChatHistory {
		sender := User
		if m.Sender == c.BotName {
			sender = Assistant
		}
		if sender != speaking {
			passTo(sender)
		}
		lines = append(lines, m.Message)
	}
	if speaking == Assistant {
		passTo(User)
	}
	passTo(Assistant)
	return history
}

const (
	bytesPerToken    = 4 // about right for English
	tokensPerMessage = 4
)

// Estimate returns about how many tokens a text has, where no tokenizer can be asked.
func Estimate(text string) int { return (len(text) + bytesPerToken - 1) / bytesPerToken }

// silence stands for an empty turn, which some hosted models refuse.
const silence = "..."

func (c Content) tokens() int { return Estimate(string(c)) + tokensPerMessage }

// FitChat returns c as messages of about limit tokens at most, and what it left out. If they do not fit, the system prompt
// keeps its start and at least half the room, and then the oldest turns go. Turns still alternate, from the user's.
func FitChat(c Conversation, limit int) (messages []ChatMessage, dropped Dropped) {
	turns, spare, tokens := c.Turns(), limit, 0
	for i := range turns {
		turns[i].Content = cmp.Or(turns[i].Content, silence)
		spare -= turns[i].Content.tokens()
	}
	system, room := c.SystemPrompt(), max(limit/2, spare-tokensPerMessage)*bytesPerToken
	dropped.MemoryChars = utf8.RuneCountInString(system[head(system, room):])
	if system = system[:head(system, room)]; system != "" {
		messages, tokens = []ChatMessage{{Role: System, Content: Content(system)}}, Content(system).tokens()
	}

	first := len(turns) - 1
	last, room := string(turns[first].Content), max(0, limit-tokens-tokensPerMessage)*bytesPerToken
	cut := len(last) - tail(last, room)
	turns[first].Content, dropped.MessageChars = Content(last[cut:]), utf8.RuneCountInString(last[:cut])
	tokens += turns[first].Content.tokens()
	full := false
	for ; first > 0 && !full; first -= 2 {
		asked, answered := &turns[first-2].Content, turns[first-1].Content
		if full = tokens+asked.tokens()+answered.tokens() > limit; full {
			*asked = silence // the answer may still fit
		}
		if tokens+asked.tokens()+answered.tokens() > limit {
			break
		}
		tokens += asked.tokens() + answered.tokens()
	}
	for i, turn := range c.Turns() {
		if turn.Content != "" && (i < first || i == first && full && turns[i].Content == silence) {
			dropped.Messages++
		}
	}
	return append(messages, turns[first:]...), dropped
}

// ChatText lays messages out for a person to read.
func ChatText(messages []ChatMessage) string {
	var text strings.Builder
	for _, m := range messages {
		fmt.Fprintf(&text, "[%s]\n%s\n", m.Role, m.Content)
		for _, call := range m.ToolCalls {
			fmt.Fprintf(&text, "%s(%s)\n", call.Called().Name, call.Called().Arguments)
		}
	}
	return text.String()
}
