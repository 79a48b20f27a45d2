package prompt

import (
	"cmp"
	"regexp"
	"strings"
)

// Segment is a stretch of a prompt.
type Segment struct {
	Text string
	User bool // it came from the conversation, so it must never become a special token
}

// Segments is a rendered prompt.
type Segments []Segment

func (s Segments) String() string {
	size := 0
	for _, segment := range s {
		size += len(segment.Text)
	}
	var b strings.Builder
	b.Grow(size)
	for _, segment := range s {
		b.WriteString(segment.Text)
	}
	return b.String()
}

// block is a template with the text that goes into it.
type block struct {
	template template
	text     string
}

// script is a conversation matched with its templates, before anything is cut.
type script struct {
	botName, userName string
	memory, prompt    block
	messages          []block
	response          template
}

var macro = regexp.MustCompile(`\{\{(?i:char|user)\}\}`)

func newScript(c Conversation, t templates) *script {
	s := &script{
		botName:  validText(c.BotName),
		userName: validText(cmp.Or(c.UserName, defaultUserName)),
		messages: make([]block, len(c.ChatHistory)),
		response: t.response,
	}
	s.memory = newBlock(t.memory, s.fillMacros(c.Memory))
	s.prompt = newBlock(t.prompt, s.fillMacros(c.Prompt))
	for i, m := range c.ChatHistory {
		if m.Sender == c.BotName {
			s.messages[i] = newBlock(t.bot, m.Message)
		} else {
			s.messages[i] = newBlock(t.user, m.Message)
		}
	}
	return s
}

func newBlock(t template, text string) block {
	if !t.showsText() {
		text = ""
	}
	return block{t, validText(text)}
}

func validText(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// fillMacros replaces a character card's {{char}} and {{user}} in one pass, so a
// name that holds a macro is not expanded again.
func (s *script) fillMacros(text string) string {
	if !strings.Contains(text, "{{") {
		return text
	}
	return macro.ReplaceAllStringFunc(text, func(found string) string {
		if strings.EqualFold(found, "{{char}}") {
			return s.botName
		}
		return s.userName
	})
}

// render lays out what c keeps of the script.
func (s *script) render(c cut) Segments {
	kept := s.messages[c.messages:]
	out := make(Segments, 0, 5*(len(kept)+3))
	out = s.fill(out, s.memory.template, s.memory.text[:len(s.memory.text)-c.memory])
	out = s.fill(out, s.prompt.template, s.prompt.text[c.prompt:])
	for i, m := range kept {
		if i == 0 {
			m.text = m.text[c.oldest:]
		}
		out = s.fill(out, m.template, m.text)
	}
	return s.fill(out, s.response, "")
}

func (s *script) fill(out Segments, t template, text string) Segments {
	for _, p := range t {
		if segment := s.segment(p, text); segment.Text != "" {
			out = append(out, segment)
		}
	}
	return out
}

func (s *script) segment(p part, text string) Segment {
	switch p.name {
	case "":
		return Segment{Text: p.literal}
	case botName:
		return Segment{Text: s.botName, User: true}
	case userName:
		return Segment{Text: s.userName, User: true}
	default:
		return Segment{Text: text, User: true}
	}
}

// frameSize is the size in bytes of t's markers and names.
func (s *script) frameSize(t template) int {
	size := 0
	for _, p := range t {
		size += len(s.segment(p, "").Text)
	}
	return size
}
