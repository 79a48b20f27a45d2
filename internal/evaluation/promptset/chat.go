package promptset

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/rowfile"
)

// shareGPTRoles are the senders that OpenAI's protocol calls something else.
var shareGPTRoles = map[string]prompt.Role{
	"human": prompt.User, "gpt": prompt.Assistant, "chatgpt": prompt.Assistant, "bing": prompt.Assistant, "bard": prompt.Assistant,
	"model": prompt.Assistant, "function_call": prompt.Assistant, "observation": prompt.Tool,
}

// readChat reads OpenAI's or ShareGPT's messages. It drops the assistant's final turn, which the models are to write.
func readChat(list gjson.Result) (messages []prompt.ChatMessage, err error) {
	if !list.IsArray() {
		return nil, errors.New(`its messages are not a list in JSON: write them as [{"role": "user", "content": "..."}]`)
	}
	lastCall := ""
	for i, turn := range list.Array() {
		m, err := readTurn(turn, i)
		if err != nil {
			return nil, fmt.Errorf("message %d: %w", i+1, err)
		}
		if len(m.ToolCalls) > 0 {
			lastCall = m.ToolCalls[0].ID
		} else if m.Role == prompt.Tool {
			m.ToolCallID = cmp.Or(m.ToolCallID, lastCall)
		}
		messages = append(messages, m)
	}
	for len(messages) > 0 && messages[len(messages)-1].Role == prompt.Assistant {
		messages = messages[:len(messages)-1]
	}
	if !slices.ContainsFunc(messages, func(m prompt.ChatMessage) bool { return !rowfile.IsBlank(string(m.Content)) }) {
		return nil, errors.New("its messages hold nothing to answer: add one from the user")
	}
	return messages, nil
}

func readTurn(turn gjson.Result, number int) (m prompt.ChatMessage, err error) {
	from := strings.ToLower(strings.TrimSpace(cmp.Or(turn.Get("role").Str, turn.Get("from").Str)))
	value := turn.Get("value")
	if from == "" || !value.Exists() && !turn.Get("content").Exists() && !turn.Get("tool_calls").Exists() {
		return m, errors.New("it needs role and content, or from and value")
	}
	err = json.Unmarshal([]byte(turn.Raw), &m)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return m, fmt.Errorf("its %s cannot be a %s: write it as OpenAI's API takes it", cmp.Or(wrong.Field, "content"), wrong.Value)
	}
	m.Role, m.Content = cmp.Or(shareGPTRoles[from], prompt.Role(from)), cmp.Or(m.Content, prompt.Content(value.String()))
	if call := gjson.Parse(string(m.Content)); from == "function_call" && call.Get("name").Exists() {
		function := prompt.Function{Name: call.Get("name").Str, Arguments: cmp.Or(call.Get("arguments").String(), "{}")}
		m.Content, m.ToolCalls = "", []prompt.ToolCall{{ID: fmt.Sprintf("call%05d", number), Type: "function", Function: function}}
	}
	return m, err
}

// wrapTools turns ShareGPT's bare functions into OpenAI's tools.
func wrapTools(tools json.RawMessage) json.RawMessage {
	if first := gjson.GetBytes(tools, "0"); !first.Get("name").Exists() || first.Get("type").Exists() {
		return tools
	}
	return json.RawMessage(gjson.GetBytes(tools, `#.{"function":@this,"type":!"function"}`).Raw)
}
