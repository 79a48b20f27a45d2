// Package character holds the personas that people chat with: those that ship with
// Gauntlet, and those that key holders write or import from cards.
package character

import (
	"cmp"
	"regexp"
	"strings"

	"gauntlet/internal/evaluation/character/card"
	"gauntlet/internal/model/prompt"
)

// ID names a character in an address.
type ID string

// Character is someone for a model to play. Its persona, scenario, greeting and examples
// hold their macros until [Character.Filled] or [Character.Opening] replaces them.
type Character struct {
	ID         ID       `json:"id"`
	Name       string   `json:"name"`
	Nickname   string   `json:"nickname,omitempty" doc:"What it is called in a conversation, if not its name."`
	Tagline    string   `json:"tagline" doc:"One line for people. No model reads it."`
	Persona    string   `json:"persona"`
	Scenario   string   `json:"scenario"`
	Greeting   string   `json:"greeting"`
	Examples   string   `json:"examples" doc:"Example conversations."`
	Owner      string   `json:"owner" doc:"Empty for one that ships with Gauntlet."`
	HasPicture bool     `json:"has_picture"`
	Notes      []string `json:"notes,omitempty" doc:"What of its card was left out, shortened or guessed."`
}

// Opening returns a conversation in which the character has just spoken its greeting, if it
// has one. The user is "You" if userName is blank, and is never called what the character is.
func (c Character) Opening(userName string) prompt.Conversation {
	names := c.names(userName)
	talk := prompt.Conversation{BotName: names.Char, UserName: names.User}
	if greeting := fill(c.Greeting, names); greeting != "" {
		talk.ChatHistory = []prompt.Message{{Sender: names.Char, Message: greeting}}
	}
	if strings.ContainsAny(names.Char+names.User, "{}") {
		// Rendering fills these two in the memory and the prompt, and would take such a name for a macro if it were already there.
		names = card.Names{Char: "{{char}}", User: "{{user}}"}
	}
	// A prompt that does not fit loses its start, and the examples matter less than the scenario.
	talk.Memory, talk.Prompt = fill(c.Persona, names), paragraphs(fill(c.Examples, names), fill(c.Scenario, names))
	return talk
}

// exampleStart parts a card's example conversations. Only Pygmalion's models know it, and their formatter writes its own.
var exampleStart = regexp.MustCompile(`(?i)\s*<start>\s*`)

// Filled returns the character as a user of that name meets it, with no macros left. It is for showing: do not fill it again.
func (c Character) Filled(userName string) Character {
	names := c.names(userName)
	for _, text := range []*string{&c.Persona, &c.Scenario, &c.Greeting, &c.Examples} {
		*text = fill(*text, names)
	}
	return c
}

func fill(text string, names card.Names) string {
	text = strings.TrimSpace(card.Fill(exampleStart.ReplaceAllString(text, "\n\n"), names))
	return strings.ToValidUTF8(text[:min(len(text), maxFilledBytes)], "")
}

// names keeps the two apart, since a message's sender is all that tells whose it is.
func (c Character) names(userName string) card.Names {
	names := card.Names{Char: cmp.Or(c.Nickname, c.Name)}
	for _, names.User = range []string{shorten(oneLine(userName), MaxName), "You", "User"} {
		if names.User != "" && names.User != names.Char {
			break
		}
	}
	return names
}
