package card

import (
	"slices"
	"strings"
	"testing"
)

func TestMacrosAreFilledOnce(t *testing.T) {
	for text, want := range map[string]string{
		"{{char}} {{Char}} {{ CHAR }} <BOT> <char>":           "Ada Ada Ada Ada Ada",
		"{{user}} <USER> <user>":                              "<BOT> $1 <BOT> $1 <BOT> $1",
		"a{{// to {{char}} }}{{comment: x}}{{hidden_key:y}}b": "ab",
		"{{original}}a{{newline}}b":                           "a\nb",
		"{{reverse:{{char}}é}}":                               "éadA",
		"{{random:{{char}}}} {{roll:d1}}":                     "Ada 1",
		"{{{char}}} {{char <b> {char}":                        "{Ada} {{char <b> {char}",
		"{{time}} {{roll:0}} {{setvar::who::{{char}}}} {{}}":  "{{time}} {{roll:0}} {{setvar::who::Ada}} {{}}",
		"{{User is away}} {{char version}}":                   "{{User is away}} {{char version}}",
	} {
		if got := Fill(text, Names{Char: "Ada", User: "<BOT> $1"}); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestChanceReachesEveryChoiceAndRepeats(t *testing.T) {
	for macro, want := range map[string][]string{
		`{{random:a, b\,c}}`: {"a", "b,c"}, "{{pick::a::b,c}}": {"a", "b,c"}, "{{roll:3}}": {"1", "2", "3"}, "{{roll 1D2}}": {"1", "2"},
	} {
		text := strings.Repeat(macro+" ", 50)
		got := Fill(text, Names{})
		if choices := slices.Compact(slices.Sorted(strings.FieldsSeq(got))); !slices.Equal(choices, want) || got != Fill(text, Names{}) {
			t.Errorf("%s gave %q, want %q and the same again", macro, choices, want)
		}
	}
}
