package engine

import (
	"strings"
	"unicode"
)

// splitLater is [Thinking.split] for a model that thinks again once its reply has begun.
// A tag that is inside a sentence or a block of code, or is never closed, is part of the reply.
func splitLater(text string, ended, cutOff bool) (thoughts []string, reply string) {
	for from := 0; ; {
		at, tags := nextOpener(text, from, ended)
		if at < 0 {
			return thoughts, text
		}
		thought, after, closed := strings.Cut(strings.TrimPrefix(text[at:], tags[0]), tags[1])
		switch {
		case closed && !mentioned(thought, after):
			if strings.TrimRightFunc(text[:at], unicode.IsSpace) != text[:at] || at == 0 {
				after = strings.TrimLeftFunc(after, unicode.IsSpace)
			}
			thoughts, text, from = append(thoughts, strings.TrimSpace(thought)), text[:at]+after, at
		case !ended:
			return thoughts, text[:at]
		case !closed && cutOff:
			return append(thoughts, strings.TrimSpace(thought)), text[:at]
		default:
			from = at + len(tags[0])
		}
	}
}

// nextOpener finds an opening tag that starts a line or a sentence, or what may become one in a text that is not ended. It returns -1 for none.
func nextOpener(text string, from int, ended bool) (at int, tags [2]string) {
	for at = from; ; at++ {
		skipped := strings.IndexAny(text[at:], "<[◁")
		if skipped < 0 {
			return -1, tags
		}
		at += skipped
		for _, tags := range thinkingTags {
			if (strings.HasPrefix(text[at:], tags[0]) || !ended && strings.HasPrefix(tags[0], text[at:])) && betweenSentences(text[:at]) {
				return at, tags
			}
		}
	}
}

// betweenSentences reports whether a text ends after a line or a sentence, and outside a block of code.
func betweenSentences(text string) bool {
	text = strings.TrimRight(text, " ")
	return (text == "" || strings.TrimRight(text, "\n.!?。！？") != text) && strings.Count(text, "```")%2 == 0
}
