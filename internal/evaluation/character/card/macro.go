package card

import (
	"hash/crc32"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// macro matches one macro, which may have others directly inside it.
var macro = regexp.MustCompile(`\{\{(?:\{\{[^{}]*\}\}|[^{}])*\}\}|<(?i:bot|char|user)>`)

// Names are what {{char}} and {{user}} stand for.
type Names struct{ Char, User string }

// Fill replaces the macros in text, and leaves those that it does not know as they are. The
// names are never searched for macros. What is left to chance falls the same way each time.
func Fill(text string, names Names) string {
	return newFiller(text, names).fill(text)
}

// UnknownMacro returns the first macro in text that [Fill] leaves, or "".
func UnknownMacro(text string) string {
	f := newFiller(text, Names{})
	f.fill(text)
	return f.unknown
}

type filler struct {
	Names
	chance  *rand.Rand
	unknown string
}

func newFiller(text string, names Names) *filler {
	return &filler{Names: names, chance: rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(text))), 0))}
}

func (f *filler) fill(text string) string { return macro.ReplaceAllStringFunc(text, f.valueOf) }

func (f *filler) valueOf(written string) string {
	inside := written[1 : len(written)-1]
	if written[0] == '{' {
		inside = strings.TrimSpace(written[2 : len(written)-2])
	}
	switch strings.ToLower(inside) {
	case "char", "bot":
		return f.Char
	case "user":
		return f.User
	case "original", "trim", "noop":
		return ""
	case "newline":
		return "\n"
	}
	if strings.HasPrefix(inside, "//") {
		return ""
	}
	name, argument := inside, ""
	if i := strings.IndexAny(inside, ": "); i >= 0 {
		name, argument = inside[:i], strings.TrimLeft(inside[i:], ": ")
	}
	switch strings.ToLower(name) {
	case "comment", "hidden_key":
		return ""
	case "random", "pick":
		options := optionsOf(argument)
		return f.fill(strings.TrimSpace(options[f.chance.IntN(len(options))]))
	case "reverse":
		letters := []rune(f.fill(argument))
		slices.Reverse(letters)
		return string(letters)
	case "roll":
		sides, err := strconv.Atoi(strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(argument), "1d"), "d"))
		if err == nil && sides > 0 {
			return strconv.Itoa(1 + f.chance.IntN(sides))
		}
	}
	if f.unknown == "" {
		f.unknown = written
	}
	return "{{" + f.fill(written[2:len(written)-2]) + "}}"
}

// optionsOf splits at "::", as SillyTavern does, or else at each comma with no backslash before it.
func optionsOf(list string) []string {
	if !strings.Contains(list, "::") {
		list = strings.NewReplacer(`\,`, ",", ",", "::").Replace(list)
	}
	return strings.Split(list, "::")
}
