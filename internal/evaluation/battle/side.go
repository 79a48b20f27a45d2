package battle

import (
	"crypto/rand"
	"database/sql"
	"strings"
	"unicode/utf8"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/reply"
)

// Side is a reply as a voter may see it, and so has no thinking.
type Side struct {
	Text         string             `json:"text"`
	ToolCalls    []prompt.ToolCall  `json:"tool_calls,omitempty"`
	FinishReason reply.FinishReason `json:"finish_reason,omitempty" enum:"stop,length,tool_calls" doc:"length means that the reply was cut off."`
}

// ReadSide returns the side that the columns of a stored reply hold.
func ReadSide(text string, toolCalls, finishReason sql.NullString) (s Side, err error) {
	s = Side{Text: text, FinishReason: reply.FinishReason(finishReason.String)}
	err = store.Decode(toolCalls.String, &s.ToolCalls)
	return s, err
}

// String lays the side out for a person: its text, and then a line for each tool call.
func (s Side) String() string {
	if len(s.ToolCalls) == 0 {
		return s.Text
	}
	lines := []string{s.Text}
	for _, call := range s.ToolCalls {
		lines = append(lines, call.Called().Name+"("+call.Called().Arguments+")")
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

func (s Side) length() int64 { return int64(utf8.RuneCountInString(s.String())) }

func (t attempt) side() Side {
	return Side{Text: t.Text, ToolCalls: t.ToolCalls, FinishReason: t.FinishReason}
}

// blind gives tool calls new ids and takes off what a provider added, since either would tell who made them.
func blind(calls []prompt.ToolCall) {
	for i := range calls {
		calls[i].ID, calls[i].Extra = rand.Text()[:9], nil // Mistral's templates demand nine letters and digits
	}
}

// mostDropped returns the most that any of the replies lost. A figure for each would tell whose it is.
func mostDropped(replies []attempt) (d prompt.Dropped) {
	for _, r := range replies {
		d.Messages, d.MessageChars = max(d.Messages, r.Dropped.Messages), max(d.MessageChars, r.Dropped.MessageChars)
		d.PromptChars, d.MemoryChars = max(d.PromptChars, r.Dropped.PromptChars), max(d.MemoryChars, r.Dropped.MemoryChars)
	}
	return d
}
