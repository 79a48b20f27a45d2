package character

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The limits on a character's fields, in characters. They keep its opening within a conversation's limits.
const (
	MaxName    = 64
	MaxTagline = 140
	MaxText    = 32_000

	maxFilledBytes = MaxText * utf8.UTFMax
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// clean returns text that either database can store, and any terminal can show.
func clean(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, lineEnds.Replace(text)))
}

func oneLine(text string) string { return strings.Join(strings.Fields(clean(text)), " ") }

// shorten cuts text to the limit, the ellipsis included.
func shorten(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	start := []rune(text[:min(len(text), limit*utf8.UTFMax)])[:limit-1]
	return strings.TrimSpace(string(start)) + "…"
}

// paragraphs joins the texts that are not empty.
func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}

// field is one text of a character, under the name that people know it by.
type field struct {
	name  string
	text  *string
	limit int
}

func (c *Character) fields() []field {
	return []field{
		{"name", &c.Name, MaxName},
		{"nickname", &c.Nickname, MaxName},
		{"tagline", &c.Tagline, MaxTagline},
		{"persona", &c.Persona, MaxText},
		{"scenario", &c.Scenario, MaxText},
		{"greeting", &c.Greeting, MaxText},
		{"examples", &c.Examples, MaxText},
	}
}
