package character

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"gauntlet/internal/evaluation/character/card"
	"gauntlet/internal/platform/fault"
)

// Draft is a character as someone types it into a form. It needs a name and a persona.
type Draft struct{ Name, Tagline, Persona, Scenario, Greeting string }

// character refuses a text that is too long, since its writer is there to shorten it.
func (d Draft) character() (Character, error) {
	c := Character{
		Name: oneLine(d.Name), Tagline: oneLine(d.Tagline),
		Persona: clean(d.Persona), Scenario: clean(d.Scenario), Greeting: clean(d.Greeting),
	}
	var problems []fault.Problem
	for _, f := range c.fields() {
		switch length := utf8.RuneCountInString(*f.text); {
		case length == 0 && (f.text == &c.Name || f.text == &c.Persona):
			problems = append(problems, fault.Problem{Field: f.name, Message: "is required"})
		case length > f.limit:
			problems = append(problems, fault.Problem{Field: f.name, Message: fmt.Sprintf("has %d characters; the limit is %d", length, f.limit)})
		}
	}
	if problems != nil {
		return Character{}, invalid(problems...)
	}
	c.Tagline = c.taglineFrom(cmp.Or(c.Tagline, c.Persona))
	return c, nil
}

// fromCard shortens a text that is too long, and says so. The description leads the
// persona, because a persona that does not fit a prompt loses its end.
func fromCard(from card.Card) (Character, error) {
	c := Character{
		Name: oneLine(from.Name), Nickname: oneLine(from.Nickname), Tagline: oneLine(from.Tagline),
		Persona:  paragraphs(clean(from.Description), clean(from.Personality), clean(from.SystemPrompt)),
		Scenario: clean(from.Scenario), Greeting: clean(from.Greeting), Examples: clean(from.Examples), Notes: from.Notes,
	}
	if c.Name == "" {
		return Character{}, invalid(fault.Problem{Field: "name", Message: "is required"})
	}
	if c.Persona+c.Scenario+c.Greeting+c.Examples == "" {
		c.Notes = append(c.Notes, "It has a name and nothing else: no description, scenario, greeting or examples.")
	}
	for _, f := range c.fields() {
		if short := shorten(*f.text, f.limit); short != *f.text {
			*f.text, c.Notes = short, append(c.Notes, fmt.Sprintf("The text of its %s is cut to %d characters.", f.name, f.limit))
		}
	}
	if macro := card.UnknownMacro(paragraphs(c.Persona, c.Scenario, c.Greeting, c.Examples)); macro != "" {
		c.Notes = append(c.Notes, fmt.Sprintf("Macros that Gauntlet does not know, such as %s, stay as they are written.", shorten(oneLine(macro), 40)))
	}
	c.Tagline = c.taglineFrom(cmp.Or(c.Tagline, c.Persona, c.Scenario))
	return c, nil
}

// taglineFrom fills in text, and keeps as many whole sentences as fit.
func (c Character) taglineFrom(text string) string {
	line := oneLine(fill(text, c.names("")))
	short := shorten(line, MaxTagline)
	if end := strings.LastIndex(short, ". "); short != line && end > MaxTagline/4 {
		return short[:end+1]
	}
	return short
}

func invalid(problems ...fault.Problem) error {
	return fault.New(fault.Invalid, "invalid_character", "the character cannot be made").WithProblems(problems...)
}
