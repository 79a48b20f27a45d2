package prompt

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"gauntlet/internal/platform/fault"
)

// ChatRequest is the part of a request in OpenAI's protocol that a model reads. A field that was not sent is nil.
type ChatRequest struct {
	Messages                                             []SentMessage
	Tools, ToolChoice, ParallelToolCalls, ResponseFormat json.RawMessage
	Functions, FunctionCall                              json.RawMessage // the older form of Tools and ToolChoice
}

// SentMessage is a [ChatMessage] with the fields that OpenAI's protocol has and engines lack.
type SentMessage struct {
	ChatMessage
	Refusal      Content   `json:"refusal"`
	FunctionCall *Function `json:"function_call"`
	Audio        *struct{} `json:"audio"`
}

// Conversation checks the request, and returns it in the one form that every engine takes.
// A fault about tools or the format has one problem, which names the field.
func (r ChatRequest) Conversation() (Conversation, error) {
	messages, err := r.messages()
	if err != nil {
		return Conversation{}, err
	}
	c, err := FromChat(messages)
	if err != nil {
		return c, err
	}
	c.Tools, c.ToolChoice, c.ParallelToolCalls, c.ResponseFormat = given(r.Tools), given(r.ToolChoice), given(r.ParallelToolCalls), given(r.ResponseFormat)
	if err := c.takeFunctions(given(r.Functions), given(r.FunctionCall)); err != nil {
		return c, err
	}
	return c.With(c.Tools, c.ResponseFormat)
}

// With returns c with tools and a response format, and refuses those that every engine would.
func (c Conversation) With(tools, format json.RawMessage) (Conversation, error) {
	c.Tools, c.ResponseFormat = tools, format
	if err := c.Check(); err != nil {
		return c, err
	}
	err := cmp.Or(c.checkTools(), c.checkFormat())
	return c, err
}

// messages gives each function call an id, which the function's result then answers.
func (r ChatRequest) messages() ([]ChatMessage, error) {
	messages, lastCall := make([]ChatMessage, len(r.Messages)), ""
	for i, m := range r.Messages {
		if m.FunctionCall != nil && len(m.ToolCalls) == 0 {
			lastCall = fmt.Sprintf("call%05d", i) // Mistral's templates demand nine letters and digits
			m.ToolCalls = []ToolCall{{ID: lastCall, Type: "function", Function: *m.FunctionCall}}
		}
		if m.Role == "function" {
			m.Role, m.ToolCallID = Tool, cmp.Or(lastCall, fmt.Sprintf("call%05d", i))
		}
		switch {
		case m.Audio != nil:
			return nil, invalidMessages("messages[%d] has audio", i).WithHint("send only text")
		case m.Role == Tool && m.ToolCallID == "":
			return nil, invalidMessages("messages[%d] is a tool's, and has no tool_call_id", i).WithHint("give the id of the call that it answers")
		}
		for j := range m.ToolCalls {
			call := &m.ToolCalls[j]
			call.Type, call.Custom, call.Extra = cmp.Or(call.Type, "function"), given(call.Custom), given(call.Extra)
		}
		m.Content = cmp.Or(m.Content, m.Refusal)
		messages[i] = m.ChatMessage
	}
	return messages, nil
}

// given returns nil for a value that asks for nothing, and else the value as valid UTF-8.
func given(value json.RawMessage) json.RawMessage {
	if len(bytes.Trim(value, "[]{} \t\r\n")) == 0 || string(value) == "null" {
		return nil
	}
	return bytes.ToValidUTF8(value, []byte("\uFFFD"))
}

func invalidField(name, message, hint string) error {
	return fault.New(fault.Invalid, "invalid_parameter", "%s %s", name, message).WithHint("%s", hint).WithProblems(fault.Problem{Field: name, Message: message})
}

func asTool(function gjson.Result) string {
	return `{"type":"function","function":` + function.Raw + `}`
}

func asList(values []string) json.RawMessage {
	return json.RawMessage("[" + strings.Join(values, ",") + "]")
}

func (c *Conversation) takeFunctions(functions, call json.RawMessage) error {
	if (functions != nil || call != nil) && c.Tools != nil {
		return invalidField("functions", "and function_call cannot be sent with tools", "send only tools and tool_choice")
	}
	if functions != nil {
		var tools []string
		for _, function := range gjson.ParseBytes(functions).Array() {
			tools = append(tools, asTool(function))
		}
		c.Tools, c.ParallelToolCalls = asList(tools), json.RawMessage("false") // the answer has room for one call
	}
	if named := gjson.ParseBytes(call); named.IsObject() {
		c.ToolChoice = json.RawMessage(asTool(named))
	} else if call != nil {
		c.ToolChoice = call
	}
	return nil
}

// toolName returns the name of a tool, or of the one that a tool_choice picks, or "".
func toolName(tool gjson.Result) string {
	if kind := tool.Get("type").Str; kind == "function" || kind == "custom" {
		return tool.Get(kind + ".name").Str
	}
	return ""
}

// checkTools refuses what every engine would, so that no contestant is blamed for it.
func (c *Conversation) checkTools() error {
	list, choice := gjson.ParseBytes(c.Tools), gjson.ParseBytes(c.ToolChoice)
	tools := list.Array()
	if c.Tools != nil && !list.IsArray() || slices.ContainsFunc(tools, func(t gjson.Result) bool { return toolName(t) == "" }) {
		return invalidField("tools", "must be a list of tools that each have a type and a name", `send [{"type": "function", "function": {"name": ...}}]`)
	}
	if choice.Get("type").Str == "allowed_tools" { // only OpenAI knows this form
		var kept []string
		allowed := choice.Get("allowed_tools.tools").Array()
		tools = slices.DeleteFunc(tools, func(t gjson.Result) bool { return !hasTool(allowed, toolName(t)) })
		for _, tool := range tools {
			kept = append(kept, tool.Raw)
		}
		choice = choice.Get("allowed_tools.mode")
		c.Tools, c.ToolChoice = given(asList(kept)), json.RawMessage(cmp.Or(choice.Raw, "{}"))
	}
	optional := c.ToolChoice == nil || choice.Str == "auto" || choice.Str == "none"
	switch parallel := string(c.ParallelToolCalls); {
	case parallel != "" && parallel != "true" && parallel != "false":
		return invalidField("parallel_tool_calls", "is of the wrong type", "send true or false")
	case len(tools) == 0 && optional:
		c.ToolChoice, c.ParallelToolCalls = nil, nil
	case !optional && (len(tools) == 0 || choice.Str != "required" && !hasTool(tools, toolName(choice))):
		return invalidField("tool_choice", "picks none of the tools that were sent", `send "auto", "none", "required" or one of the tools`)
	}
	return nil
}

func hasTool(tools []gjson.Result, name string) bool {
	return slices.ContainsFunc(tools, func(t gjson.Result) bool { return toolName(t) == name })
}

func (c *Conversation) checkFormat() error {
	switch format := gjson.ParseBytes(c.ResponseFormat); format.Get("type").Str {
	case "text":
		c.ResponseFormat = nil
	case "json_object":
	case "json_schema":
		if !format.Get("json_schema").IsObject() {
			return invalidField("response_format", "has no json_schema", `add {"name": ..., "schema": ...} under that name`)
		}
	default:
		if c.ResponseFormat != nil {
			return invalidField("response_format", "has no known type", "use text, json_object or json_schema")
		}
	}
	return nil
}
