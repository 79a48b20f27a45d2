package export

import (
	"cmp"
	"slices"
	"strings"

	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/model/prompt"
)

type message = prompt.ChatMessage

func said(text string, calls []prompt.ToolCall) []message {
	return []message{{Role: prompt.Assistant, Content: prompt.Content(text), ToolCalls: calls}}
}

// messagesOf returns a conversation's opening system messages and the rest, exactly as they were sent if it came as messages.
func messagesOf(c prompt.Conversation) (system, turns []message) {
	if len(c.Messages) == 0 {
		if text := c.SystemPrompt(); text != "" {
			system = []message{{Role: prompt.System, Content: prompt.Content(text)}}
		}
		return system, c.Turns()
	}
	first := slices.IndexFunc(c.Messages, func(m message) bool { return m.Role != prompt.System && m.Role != "developer" })
	if first < 0 {
		return c.Messages, nil
	}
	return c.Messages[:first], c.Messages[first:]
}

func joined(messages []message) string {
	texts := make([]string, len(messages))
	for i, m := range messages {
		texts[i] = string(m.Content)
	}
	return strings.Join(texts, "\n\n")
}

func (v vote) sides() (a, b battle.Side, err error) {
	a, aErr := battle.ReadSide(v.AText.String, v.AToolCalls, v.AFinishReason)
	b, bErr := battle.ReadSide(v.BText.String, v.BToolCalls, v.BFinishReason)
	return a, b, cmp.Or(aErr, bErr)
}
