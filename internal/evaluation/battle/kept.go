package battle

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/serving/reply"
)

// keptSide returns the side whose reply a chat goes on from. It reports false if that may be either, or was edited.
func keptSide(a, b Side, kept string) (arena.Winner, bool) {
	for _, matches := range []func(Side, string) bool{sameText, tidiedText} {
		switch isA, isB := matches(a, kept), matches(b, kept); {
		case isA:
			return arena.WinnerA, !isB
		case isB:
			return arena.WinnerB, true
		}
	}
	return "", false
}

func sameText(s Side, kept string) bool { return withoutSpace(s.Text) == withoutSpace(kept) }

// tidiedText allows for what clients do to a reply unasked. Were that taken for an edit, a model that names
// the speakers or runs into its limit would keep its losses and lose its wins.
func tidiedText(s Side, kept string) bool {
	if kept = unlabelled(kept); kept == "" {
		return false
	}
	var text string
	for line := range strings.Lines(s.Text) {
		if hasSpeaker(line) && isAll(text, kept) { // it was cut where it began to speak for the user
			return true
		}
		text += unlabelled(line)
	}
	if s.FinishReason == reply.Length { // its unfinished sentence may have been dropped, or continued
		if end := strings.LastIndexAny(text, ".!?。！？"); end > 0 {
			text = text[:end]
		}
		_, found := cutText(kept, text)
		return text != "" && found
	}
	return isAll(text, kept)
}

func isAll(text, kept string) bool {
	rest, found := cutText(kept, text)
	return found && rest == ""
}

// macros matches what SillyTavern replaces with a name, in a model's replies too.
var macros = regexp.MustCompile(`\{\{(?i:user|char)\}\}`)

const maxNameLength = 32

// cutText is [strings.CutPrefix], but a name in kept may stand for each macro in text.
func cutText(kept, text string) (rest string, found bool) {
	parts := macros.Split(text, -1)
	rest, found = strings.CutPrefix(kept, parts[0])
	for _, part := range parts[1:] {
		name, after, follows := strings.Cut(rest, part)
		if part == "" {
			name, after = rest, ""
		}
		rest, found = after, found && follows && utf8.RuneCountInString(name) <= maxNameLength
	}
	return rest, found
}

// speakers matches the names that open lines, as in "Ada: " or "{{char}}: ".
var speakers = regexp.MustCompile(`(?m)^(?: *[\pL\pN{][\pL\pN .'{}-]{0,31}:)+`)

func hasSpeaker(text string) bool {
	name, _, found := strings.Cut(text, ":")
	return found && len(name) < 128 && !strings.Contains(name, "\n") && speakers.MatchString(name+":")
}

func unlabelled(text string) string { return withoutSpace(speakers.ReplaceAllString(text, "")) }

func withoutSpace(text string) string { return strings.Join(strings.Fields(text), "") }
