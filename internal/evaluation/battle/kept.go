package battle

import (
	"regexp"
	"strings"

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
		if text == kept && hasSpeaker(line) { // it was cut where it began to speak for the user
			return true
		}
		text += unlabelled(line)
	}
	if s.FinishReason == reply.Length { // its unfinished sentence may have been dropped, or continued
		if end := strings.LastIndexAny(text, ".!?。！？"); end > 0 {
			text = text[:end]
		}
		return text != "" && strings.HasPrefix(kept, text)
	}
	return text == kept
}

// speakers matches the names that open lines, as in "Ada: ".
var speakers = regexp.MustCompile(`(?m)^(?: *[\pL\pN][\pL\pN .'-]{0,31}:)+`)

func hasSpeaker(text string) bool {
	name, _, found := strings.Cut(text, ":")
	return found && len(name) < 128 && !strings.Contains(name, "\n") && speakers.MatchString(name+":")
}

func unlabelled(text string) string { return withoutSpace(speakers.ReplaceAllString(text, "")) }

func withoutSpace(text string) string { return strings.Join(strings.Fields(text), "") }
