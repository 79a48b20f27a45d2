package reply

import (
	"strings"
	"unicode"
)

func (r Request) onText() func(string) {
	switch {
	case r.OnText == nil || r.Params.BestOf > 1:
		return nil
	case r.Raw != "":
		return r.OnText
	default:
		return trimmed(r.OnText)
	}
}

// trimmed passes text on as [strings.TrimSpace] would leave the whole: space waits until more text follows it.
func trimmed(onText func(string)) func(string) {
	var space string
	var begun bool
	return func(text string) {
		if text = space + text; !begun {
			text = strings.TrimLeftFunc(text, unicode.IsSpace)
		}
		body := strings.TrimRightFunc(text, unicode.IsSpace)
		if space = text[len(body):]; body != "" {
			begun = true
			onText(body)
		}
	}
}
