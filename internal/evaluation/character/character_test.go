package character

import (
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"gauntlet/internal/evaluation/character/card"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/fault"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestACardBecomesAnOpening(t *testing.T) {
	c := must(fromCard(card.Card{
		Name: " Ada\nthe pilot ", Nickname: "Ada", Description: "{{char}} flies.\r\nShe likes <USER>.\x00", Personality: "Bold.", SystemPrompt: "{{original}}Be {{char}}.",
		Scenario: "A hangar.", Greeting: "Hop in, {{user}}.", Examples: "<START>\r\n{{user}}: Hi\r\n<start>\r\n<BOT>: Hello",
	}))
	want := prompt.Conversation{
		BotName: "Ada", UserName: "Sam", Memory: "Ada flies.\nShe likes Sam.\n\nBold.\n\nBe Ada.", Prompt: "Sam: Hi\n\nAda: Hello\n\nA hangar.",
		ChatHistory: []prompt.Message{{Sender: "Ada", Message: "Hop in, Sam."}},
	}
	if got := c.Opening("Sam"); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if c.Name != "Ada the pilot" || c.Tagline != "Ada flies. She likes You. Bold. Be Ada." || c.Notes != nil {
		t.Errorf("got %+v", c)
	}
}

func TestTheUserIsNeverTakenForTheCharacter(t *testing.T) {
	for _, tc := range []struct{ name, typed, want string }{{"Ada", " ", "You"}, {"Ada", "Ada", "You"}, {"You", "", "User"}} {
		if got := (Character{Name: tc.name}).Opening(tc.typed); got.UserName != tc.want || got.ChatHistory != nil {
			t.Errorf("%+v: got %+v", tc, got)
		}
	}
}

func TestAnOverlongCardIsCutAndSaysSo(t *testing.T) {
	long := strings.Repeat("<bot>", MaxText/4)
	c := must(fromCard(card.Card{Name: strings.Repeat("🛩", 99), Description: "{{time}}" + long, Scenario: long, Greeting: long, Examples: long}))
	notes := strings.Join(c.Notes, "\n")
	if strings.Count(notes, " is cut to ") != 5 || !strings.Contains(notes, "{{time}}") {
		t.Errorf("got the notes %q", notes)
	}
	if talk := c.Opening(strings.Repeat("🛩", 999)); talk.Check() != nil || !utf8.ValidString(talk.Memory) {
		t.Errorf("the opening is not a valid conversation: %v", talk.Check())
	}
}

func TestADraftGetsEveryProblemAtOnce(t *testing.T) {
	_, err := Draft{Name: "\x00 ", Tagline: strings.Repeat("é", MaxTagline+1), Scenario: strings.Repeat("é", MaxText), Greeting: strings.Repeat("a", MaxText+1)}.character()
	var fields []string
	for _, p := range fault.From(err).Problems {
		fields = append(fields, p.Field)
	}
	if got := strings.Join(fields, " "); got != "name tagline persona greeting" {
		t.Errorf("got %v", err)
	}
}

func FuzzAnyTextGivesAValidOpening(f *testing.F) {
	f.Add("Ada", "{{random:{{char}},<USER>}} {{roll:d6}} {{reverse:a}}{{// b}}<START>\x00\xff", "{{char}}")
	f.Fuzz(func(t *testing.T, name, text, user string) {
		c, err := fromCard(card.Card{Name: name, Description: text, Greeting: text, Examples: text})
		if err != nil {
			return
		}
		if err := c.Opening(user).Check(); err != nil {
			t.Error(err)
		}
		for _, f := range c.fields() {
			if !utf8.ValidString(*f.text) || strings.ContainsRune(*f.text, 0) {
				t.Errorf("PostgreSQL cannot store the %s %q", f.name, *f.text)
			}
		}
	})
}
