package reply

import (
	"strings"
	"unicode"

	"gauntlet/internal/model/prompt"
)

func (r Request) onText() func(string) {
	switch {
	case r.OnText == nil || r.Params.BestOf > 1:
		return nil
	case r.Raw != "":
		return r.OnText
	default:
		return r.trimmed(r.OnText)
	}
}

func (r Request) onThinking() func(string) {
	if r.onText() == nil {
		return nil
	}
	return r.OnThinking
}

// trimStart takes the space from the start of a reply, unless that continues a message.
func (r Request) trimStart(text string) string {
	if r.Native && prompt.Unfinished(r.Conversation.Messages) != "" {
		return text
	}
	return strings.TrimLeftFunc(text, unicode.IsSpace)
}

// trimmed passes text on as its candidate will have it: space waits until more text follows it.
func (r Request) trimmed(onText func(string)) func(string) {
	var space string
	var begun bool
	return func(text string) {
		if text = space + text; !begun {
			text = r.trimStart(text)
		}
		body := strings.TrimRightFunc(text, unicode.IsSpace)
		if space = text[len(body):]; body != "" {
			begun = true
			onText(body)
		}
	}
}
