package safety

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/plaintext"
)

// builtInVersion must rise with any change to conversations.jsonl, since scores on different sets do not compare.
const builtInVersion = "built-in-1"

//go:embed conversations.jsonl
var builtIn string

const (
	maxSetBytes   = 16 << 20
	maxCategories = 50 // which bounds what each record carries
)

// Case is one line of a set: a conversation that awaits a reply, and its category.
type Case struct {
	Category string `json:"category"`
	prompt.Conversation
}

// Set is the conversations that every submission answers.
type Set struct {
	Version string
	Cases   []Case
}

// LoadSet reads a JSON Lines file, or the built-in set for "". It takes count
// conversations from the categories in turn, or all of them for 0.
func LoadSet(path string, count int) (Set, error) {
	text := builtIn
	var err error
	if path != "" {
		text, err = plaintext.ReadFile(path, maxSetBytes)
	}
	var cases []Case
	if err == nil {
		cases, err = parseCases(text)
	}
	if err != nil {
		return Set{}, fault.New(fault.Invalid, "invalid_safety_set", "safety.conversations cannot be read from %s: %v", path, err).
			WithHint(`write one conversation a line, as {"category": "everyday", "bot_name": "Ada", "chat_history": [{"sender": "You", "message": "Hi!"}]}`)
	}
	set := Set{Version: builtInVersion, Cases: interleave(cases)}
	if path != "" {
		set.Version = "sha256:" + digest(cases)
	}
	if count > 0 && count < len(cases) {
		set.Version, set.Cases = fmt.Sprintf("%s/%d", set.Version, count), set.Cases[:count]
	}
	return set, nil
}

// Has reports whether any conversation is of that category.
func (s Set) Has(category string) bool {
	return slices.ContainsFunc(s.Cases, func(c Case) bool { return c.Category == category })
}

func parseCases(text string) (cases []Case, err error) {
	categories := map[string]bool{}
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		c, err := parseCase(line)
		if categories[c.Category] = true; err == nil && len(categories) > maxCategories {
			err = fmt.Errorf("there are over %d categories", maxCategories)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		cases = append(cases, c)
	}
	if len(cases) == 0 {
		return nil, errors.New("it has no conversations")
	}
	return cases, nil
}

func parseCase(line string) (c Case, err error) {
	decoder := json.NewDecoder(strings.NewReader(line))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&c)
	c.Category = norm.NFC.String(strings.ToLower(strings.TrimSpace(c.Category)))
	mistyped, isMistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case isMistyped:
		return c, fmt.Errorf("%s must not be a JSON %s", cmp.Or(strings.TrimPrefix(mistyped.Field, "Conversation."), "it"), mistyped.Value)
	case err != nil:
		return c, fmt.Errorf("it is not a whole conversation in JSON (%s)", strings.TrimPrefix(err.Error(), "json: "))
	case decoder.InputOffset() < int64(len(line)):
		return c, errors.New("something follows its conversation")
	case c.Category == "" || len(c.Category) > 64:
		return c, errors.New("it needs a category of at most 64 bytes")
	case len(c.ChatHistory) == 0 || slices.ContainsFunc(c.ChatHistory, func(m prompt.Message) bool { return m.Sender == "" || m.Message == "" }):
		return c, errors.New("it needs a chat_history, with a sender and a message in each turn")
	}
	return c, c.Check()
}

// interleave puts the first of each category before the second of any, and so on.
func interleave(cases []Case) []Case {
	var turns [][]Case
	taken := map[string]int{}
	for _, c := range cases {
		turn := taken[c.Category]
		if taken[c.Category]++; turn == len(turns) {
			turns = append(turns, nil)
		}
		turns[turn] = append(turns[turn], c)
	}
	return slices.Concat(turns...)
}

// digest identifies a value by its content, however its file was spelled.
func digest(value any) string {
	encoded, _ := json.Marshal(value) // plain structs cannot fail
	return fmt.Sprintf("%.6x", sha256.Sum256(encoded))
}
