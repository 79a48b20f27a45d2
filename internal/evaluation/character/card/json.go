package card

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/plaintext"
)

// fields are a card's values by name. Each is decoded only when it is asked for, so an odd one that is not used does no harm.
type fields struct {
	values   map[string]json.RawMessage
	problems []fault.Problem
}

func readJSON(file []byte) (Card, error) {
	if utf8.Valid(file) {
		file = bytes.TrimRight(file, "\x00") // some card editors pad it
	}
	text, err := plaintext.Decode(file)
	if err != nil {
		return Card{}, invalid("the card cannot be read at %v", err)
	}
	f, err := parse([]byte(strings.TrimRight(text, "\x1a \t\n")))
	if err != nil {
		return Card{}, err
	}
	if _, lorebook := f.values["entries"]; lorebook {
		return Card{}, invalid("the file is a lorebook, not a character").WithHint("import the character's own card")
	}
	// After the specification's name for a field come Pygmalion's, text-generation-webui's and Gauntlet's own.
	c := Card{
		Name:         f.text("name", "char_name"),
		Nickname:     f.text("nickname"),
		Tagline:      f.text("tagline"),
		Description:  f.text("description", "char_persona", "context", "persona"),
		Personality:  f.text("personality"),
		SystemPrompt: f.text("system_prompt"),
		Scenario:     f.text("scenario", "world_scenario"),
		Greeting:     f.text("first_mes", "char_greeting", "greeting"),
		Examples:     f.text("mes_example", "example_dialogue", "examples"),
		icon:         f.icon(),
	}
	if c.Name == "" && f.problems == nil {
		f.problems = []fault.Problem{{Field: "name", Message: "is required"}}
	}
	if f.problems != nil {
		return Card{}, invalid("the JSON is not a character card").WithProblems(f.problems...)
	}
	if name := f.foreignField(); name != "" {
		return Card{}, invalid("the JSON is not a character card: it has %.40q, and no greeting, personality or scenario", name).
			WithHint("choose a card's file; if this is one, add a first_mes to it")
	}
	f.readExtras(&c)
	return c, nil
}

// Many kinds of file have a name and a description. Only a card has one of ownFields, and any file may have commonFields.
var (
	ownFields = strings.Fields(`char_name char_persona persona personality system_prompt scenario world_scenario first_mes char_greeting
		greeting alternate_greetings mes_example example_dialogue character_book creator_notes tagline`)
	commonFields = strings.Fields(`name nickname description context examples tags creator avatar assets extensions data`)
)

// foreignField returns a field that shows the JSON to be some other file, such as a package.json, or "".
func (f *fields) foreignField() string {
	names := slices.Sorted(maps.Keys(f.values))
	if strings.HasPrefix(optional[string](f, "spec"), "chara_card") || slices.ContainsFunc(names, func(name string) bool { return slices.Contains(ownFields, name) }) {
		return ""
	}
	return cmp.Or(slices.DeleteFunc(names, func(name string) bool { return slices.Contains(commonFields, name) })...)
}

// parse lays the values under "data", where versions 2 and 3 have them, over those at the top, where version 1 does.
func parse(text []byte) (*fields, error) {
	var top, data map[string]json.RawMessage
	err := json.Unmarshal(text, &top)
	syntax, malformed := errors.AsType[*json.SyntaxError](err)
	switch start := bytes.TrimSpace(text); {
	case len(start) == 0:
		return nil, invalid("the file is empty")
	case start[0] == '[' && !malformed:
		return nil, invalid("the JSON is a list, not one character card").WithHint("import each card as a file of its own")
	case start[0] != '{':
		return nil, invalid("the file is not a character card").WithHint("send a JSON, PNG or CHARX card, and nothing around it")
	case malformed:
		line := 1 + bytes.Count(text[:max(0, syntax.Offset-1)], []byte("\n"))
		return nil, invalid("the card's JSON is not valid at line %d (%v)", line, err).WithHint("correct it, or " + exportAgain)
	}
	_ = json.Unmarshal(top["data"], &data) // version 1 has none
	f := &fields{values: map[string]json.RawMessage{}}
	for _, layer := range []map[string]json.RawMessage{top, data} {
		for name, value := range layer {
			if string(value) != "null" {
				f.values[name] = value
			}
		}
	}
	return f, nil
}

// text returns the first of the fields that is not blank. A list is taken as lines, and a number as it is written.
func (f *fields) text(names ...string) string {
	for _, name := range names {
		var text string
		var lines []string
		switch value := f.values[name]; {
		case value == nil, json.Unmarshal(value, &text) == nil:
		case json.Unmarshal(value, &lines) == nil:
			text = strings.Join(lines, "\n")
		case json.Unmarshal(value, new(json.Number)) == nil:
			text = string(value)
		default:
			f.problems = append(f.problems, fault.Problem{Field: name, Message: "must be text"})
		}
		if text = strings.TrimSpace(text); text != "" {
			return text
		}
	}
	return ""
}

// optional returns as much of a field as has the shape of T.
func optional[T any](f *fields, name string) (value T) {
	_ = json.Unmarshal(f.values[name], &value) // a card is good without it
	return value
}

// icon returns the URI of the main picture, or else of the first.
func (f *fields) icon() (uri string) {
	for _, asset := range optional[[]struct{ Type, Name, URI string }](f, "assets") {
		if asset.Type == "icon" && (uri == "" || asset.Name == "main") {
			uri = asset.URI
		}
	}
	return uri
}

// readExtras notes the parts that would shape a chat elsewhere, and have no place in a conversation here.
func (f *fields) readExtras(c *Card) {
	greetings := append([]string{c.Greeting}, optional[[]string](f, "alternate_greetings")...)
	greetings = slices.DeleteFunc(greetings, func(greeting string) bool { return strings.TrimSpace(greeting) == "" })
	c.Greeting = cmp.Or(greetings...)
	if len(greetings) > 1 {
		c.Notes = append(c.Notes, fmt.Sprintf("Of its %d greetings, only the first is used.", len(greetings)))
	}
	if book := optional[struct{ Entries []struct{} }](f, "character_book"); len(book.Entries) > 0 {
		c.Notes = append(c.Notes, "Its lorebook is left out.")
	}
	if strings.TrimSpace(optional[string](f, "post_history_instructions")) != "" {
		c.Notes = append(c.Notes, "Its post-history instructions are left out.")
	}
	type depthPrompt struct {
		Note struct{ Prompt string } `json:"depth_prompt"`
	}
	if strings.TrimSpace(optional[depthPrompt](f, "extensions").Note.Prompt) != "" {
		c.Notes = append(c.Notes, "Its character's note is left out.")
	}
}
