package prompt

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"
)

// ToolCall is a model's call of a tool, as OpenAI's protocol has it.
type ToolCall struct {
	ID       string          `json:"id"`
	Type     string          `json:"type"`
	Function Function        `json:"function,omitzero"`
	Custom   json.RawMessage `json:"custom,omitempty"`        // in place of Function, for a tool that takes free text
	Extra    json.RawMessage `json:"extra_content,omitempty"` // Gemini's signature, which it demands back
}

// Called returns the call's function, or a custom tool's name and input in that form.
func (c ToolCall) Called() Function {
	if custom := gjson.ParseBytes(c.Custom); custom.IsObject() {
		return Function{Name: custom.Get("name").Str, Arguments: custom.Get("input").Str}
	}
	return c.Function
}

// Function is what a [ToolCall] calls.
type Function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"` // JSON, as the model wrote it
}

// Abilities are what a conversation may need of a model beside text.
type Abilities struct {
	Tools bool `json:"tools"`
	JSON  bool `json:"json"`
}

// Covers reports whether a has all that is needed.
func (a Abilities) Covers(needed Abilities) bool {
	return (a.Tools || !needed.Tools) && (a.JSON || !needed.JSON)
}

// Needs returns what a model must be able to do to answer c.
func (c Conversation) Needs() Abilities {
	format := gjson.GetBytes(c.ResponseFormat, "type").Str
	return Abilities{
		Tools: gjson.GetBytes(c.Tools, "0").Exists() || slices.ContainsFunc(c.Messages, func(m ChatMessage) bool { return m.isResult() || len(m.ToolCalls) > 0 }),
		JSON:  format != "" && format != "text",
	}
}

// isResult reports whether m is a tool's result, under today's role or the one before it.
func (m ChatMessage) isResult() bool { return m.Role == Tool || m.Role == "function" }
