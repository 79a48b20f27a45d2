package engine

import (
	"strings"
	"unicode"
)

// Thinking says how to find thinking between tags in what a model writes.
type Thinking int

// The ways.
const (
	Untouched Thinking = iota // the text is passed on whole
	Tagged                    // the model may open a tag
	opened                    // the prompt has opened one
	suspected                 // it may have: this model's last answer closed one that it had not opened
)

// thinkingTags are the pairs that models think between.
var thinkingTags = [][2]string{
	{"<think>", "</think>"},
	{"<thinking>", "</thinking>"},
	{"<thought>", "</thought>"},
	{"<seed:think>", "</seed:think>"},
	{"[THINK]", "[/THINK]"},
	{"◁think▷", "◁/think▷"},
	{"<|channel>thought", "<channel|>"},
}

// ThinkingAfter returns how to find the thinking that follows a prompt.
func ThinkingAfter(prompt string) Thinking {
	prompt = strings.TrimSpace(prompt)
	for _, tags := range thinkingTags {
		if strings.HasSuffix(prompt, tags[0]) {
			return opened
		}
	}
	return Tagged
}

// WithoutThinking returns the reply in a whole text that a model wrote elsewhere.
func WithoutThinking(text string) string {
	_, reply, _ := Tagged.split(text, true, false)
	return reply
}

// split takes the thinking out of a text. If the text is not ended, it returns only what
// is sure whatever follows. unopened reports that the text closed a tag that it did not open.
func (t Thinking) split(text string, ended, cutOff bool) (thinking, reply string, unopened bool) {
	if t == Untouched {
		return "", text, false
	}
	thinking, reply, unopened = t.splitStart(text, ended, cutOff)
	later, reply := splitLater(reply, ended, cutOff)
	if later != nil {
		thinking = strings.TrimSpace(thinking + "\n\n" + strings.Join(later, "\n\n"))
	}
	return thinking, reply, unopened
}

// splitStart is [Thinking.split] for the thinking that comes before the reply.
func (t Thinking) splitStart(text string, ended, cutOff bool) (thinking, reply string, unopened bool) {
	body := strings.TrimLeftFunc(text, unicode.IsSpace)
	for _, tags := range thinkingTags {
		if rest, found := strings.CutPrefix(body, tags[0]); found {
			thinking, reply, _ = cutAtCloser(rest, ended)
			return thinking, reply, false
		}
		if !ended && strings.HasPrefix(tags[0], body) {
			return "", "", false
		}
	}
	if t == Tagged && !ended {
		return "", text, false
	}
	thinking, reply, closed := cutAtCloser(body, ended)
	switch {
	case closed && (t != Tagged || endsThinking(body)):
		return thinking, reply, true
	case t == opened && (!ended || cutOff), t == suspected && cutOff:
		return thinking, "", t == suspected
	case !ended:
		return "", "", false
	}
	return "", text, false
}

// cutAtCloser cuts a text at its first closing tag, and trims the space around that.
func cutAtCloser(text string, ended bool) (before, after string, found bool) {
	before = text
	for _, tags := range thinkingTags {
		if i := strings.Index(before, tags[1]); i >= 0 {
			before, after, found = text[:i], text[i+len(tags[1]):], true
		}
	}
	if !found && !ended {
		for _, tags := range thinkingTags {
			before = before[:min(len(before), unclaimed(text, tags[1]))]
		}
	}
	return strings.TrimSpace(before), strings.TrimLeftFunc(after, unicode.IsSpace), found
}

// endsThinking tells a closing tag that ends thinking from one that a reply mentions, in a sentence or after its opening tag.
func endsThinking(text string) bool {
	for _, tags := range thinkingTags {
		if before, after, found := strings.Cut(text, tags[1]); found && !strings.Contains(before, tags[0]) {
			return !mentioned(before, after)
		}
	}
	return false
}

// mentioned reports whether a closing tag between these texts is a word of a sentence.
func mentioned(before, after string) bool {
	return strings.HasSuffix(before, "`") || strings.HasSuffix(before, " ") && !strings.HasPrefix(after, "\n")
}

func isThinkingTag(marker string) bool {
	for _, tags := range thinkingTags {
		if marker == tags[0] || marker == tags[1] {
			return true
		}
	}
	return false
}
