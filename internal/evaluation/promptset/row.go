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

// The names of keys and columns, as [rowfile.Fold] leaves them, and the preferred one first.
var (
	idKeys     = []string{"id", "promptid", "questionid", "customid", "uid"}
	promptKeys = []string{"prompt", "instruction", "question", "query", "input", "text"}
	chatKeys   = []string{"messages", "conversations", "conversation"}
	systemKeys = []string{"system", "systemprompt"}
	tagKeys    = []string{"tags", "tag", "category"}
	replyKeys  = []string{"reply", "response", "answer", "output", "completion"}
)

var errNoText = errors.New("its text is missing")

// A row has the values under each name. There is one, unless a name is repeated.
type row map[string][]gjson.Result

func cell(text string) gjson.Result { return gjson.Result{Type: gjson.String, Str: text} }

func (r row) set(name string, value gjson.Result) {
	r[rowfile.Fold(name)] = append(r[rowfile.Fold(name)], value)
}

// collect takes an object's keys, and those of the request in a log or in a file for OpenAI's batches.
func (r row) collect(object gjson.Result) {
	for key, value := range object.ForEach {
		if (key.Str == "body" || key.Str == "request") && value.Get("messages").Exists() {
			r.collect(value)
		} else {
			r.set(key.Str, value)
		}
	}
}

// get returns the value of the first of the keys that has one.
func (r row) get(keys ...string) (value gjson.Result) {
	for _, key := range keys {
		for _, value := range r[key] {
			if !rowfile.IsBlank(rowfile.CellOf(value)) {
				return value
			}
		}
	}
	return value
}

// checkRepeats refuses a row that has two values where one is read.
func (r row) checkRepeats(keys ...[]string) error {
	for _, key := range slices.Concat(keys...) {
		if len(r[key]) > 1 {
			return fmt.Errorf("it has %s twice: remove or rename one", key)
		}
	}
	return nil
}

// structured returns a list or an object, which a table's cell holds as text.
func (r row) structured(keys ...string) gjson.Result {
	value := r.get(keys...)
	if value.Type == gjson.String && gjson.Valid(value.Str) {
		return gjson.Parse(value.Str)
	}
	return value
}

func (r row) raw(key string) json.RawMessage {
	value := r.structured(key)
	if value.Type == gjson.Null || value.Raw == "[]" {
		return nil
	}
	if value.Type != gjson.JSON || !gjson.Valid(value.Raw) {
		return json.RawMessage("0") // which [Prompt.Conversation] refuses
	}
	return json.RawMessage(value.Get("@ugly").Raw)
}

// option is [row.raw] for a value that may also be a word, which a spreadsheet may have put in capitals.
func (r row) option(key string) json.RawMessage {
	value := r.structured(key)
	if value.Type == gjson.Null || value.Type == gjson.JSON {
		return r.raw(key)
	}
	word := strings.ToLower(strings.TrimSpace(value.String()))
	if word == "true" || word == "false" {
		return json.RawMessage(word)
	}
	return gjson.AppendJSONString(nil, word)
}

func (r row) id() (string, error) {
	id := r.get(idKeys...)
	if id.Type == gjson.JSON {
		return "", errors.New("its id is not a text or a number")
	}
	text := strings.TrimSpace(rowfile.CellOf(id))
	if whole := strings.TrimSuffix(text, ".0"); whole != "" && strings.Trim(whole, "0123456789") == "" {
		return whole, nil // 12.0 is how pandas writes 12 in a column with gaps
	}
	return text, nil
}

// tags takes a list, or a text such as "code, hard" or "['code', 'hard']".
func (r row) tags() (tags []string) {
	value := r.get(tagKeys...)
	given := strings.FieldsFunc(rowfile.CellOf(value), func(c rune) bool { return strings.ContainsRune(",;|\n", c) })
	around := ` []"'`
	if value.IsArray() {
		given, around = nil, " "
		for _, tag := range value.Array() {
			given = append(given, rowfile.CellOf(tag))
		}
	}
	for _, tag := range given {
		if tag = strings.Trim(tag, around); tag != "" && len(tags) <= maxTags && !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return tags
}

func (r row) prompt() (p Prompt, err error) {
	p = Prompt{Tags: r.tags(), Tools: wrapTools(r.raw("tools")), ResponseFormat: r.raw("responseformat")}
	p.ToolChoice, p.ParallelToolCalls = r.option("toolchoice"), r.option("paralleltoolcalls")
	if p.ID, err = r.id(); err != nil {
		return p, err
	}
	if err := r.checkRepeats(idKeys, promptKeys, chatKeys, systemKeys, tagKeys); err != nil {
		return p, err
	}
	if p.Text, p.Messages, err = r.textOrChat(); err != nil {
		return p, err
	}
	if system := prompt.Content(r.get(systemKeys...).String()); system != "" {
		if p.Text != "" {
			p.Text, p.Messages = "", []prompt.ChatMessage{{Role: prompt.User, Content: prompt.Content(p.Text)}}
		}
		if first := p.Messages[0]; first.Role != prompt.System || first.Content != system {
			p.Messages = slices.Insert(p.Messages, 0, prompt.ChatMessage{Role: prompt.System, Content: system})
		}
	}
	_, err = p.Conversation()
	return p, err
}

func (r row) textOrChat() (string, []prompt.ChatMessage, error) {
	value, chat := r.get(promptKeys...), r.structured(chatKeys...)
	if !chat.Exists() && value.Type == gjson.JSON { // as TRL has it
		value, chat = gjson.Result{}, value
	}
	text := rowfile.CellOf(value)
	if chat.Type != gjson.Null {
		messages, err := readChat(chat)
		repeats := func(m prompt.ChatMessage) bool {
			return strings.TrimSpace(string(m.Content)) == strings.TrimSpace(text)
		}
		if err == nil && r.get("prompt").Type == gjson.String && !slices.ContainsFunc(messages, repeats) {
			err = errors.New("it has both prompt and messages: give one of the two")
		}
		return "", messages, err
	}
	if r.get("prompt").Exists() {
		return text, nil, nil
	}
	switch given := slices.DeleteFunc(slices.Clone(promptKeys), func(key string) bool { return !r.get(key).Exists() }); {
	case len(given) == 0:
		return "", nil, errNoText
	case slices.Equal(given, []string{"instruction", "input"}): // as Alpaca has it
		return text + "\n\n" + rowfile.CellOf(r.get("input")), nil, nil
	case len(given) > 1:
		return "", nil, fmt.Errorf("%s and %s could both be the prompt: name the right one prompt", given[0], given[1])
	}
	return text, nil, nil
}

func (r row) reply() (Reply, error) {
	id, err := r.id()
	given := slices.DeleteFunc(slices.Clone(replyKeys), func(key string) bool { return r[key] == nil })
	switch {
	case len(given) == 0:
		return Reply{}, errNoText
	case len(given) > 1 && given[0] != "reply": // one is often the reference answer
		return Reply{}, fmt.Errorf("%s and %s could both be the reply: name the right one reply", given[0], given[1])
	case r[given[0]][0].Type == gjson.JSON:
		return Reply{}, errors.New("its reply is a list or an object: give it as text")
	case err == nil && id == "":
		return Reply{}, errors.New("it has no id: give its prompt's id or, if that has none, its number from 1")
	}
	return Reply{ID: id, Text: rowfile.CellOf(r[given[0]][0])}, cmp.Or(err, r.checkRepeats(idKeys, replyKeys))
}
