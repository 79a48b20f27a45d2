package prompt

import "unicode/utf8"

// Dropped says what truncation left out. Its zero value means nothing.
type Dropped struct {
	Messages     int `json:"messages"`      // whole messages, oldest first
	MessageChars int `json:"message_chars"` // characters from the start of the oldest message kept
	PromptChars  int `json:"prompt_chars"`  // characters from the start of the prompt
	MemoryChars  int `json:"memory_chars"`  // characters from the end of the persona
}

// cut is a Dropped that counts text in bytes.
type cut struct {
	messages, oldest, prompt, memory int
}

func (s *script) dropped(c cut) Dropped {
	d := Dropped{
		Messages:    c.messages,
		PromptChars: utf8.RuneCountInString(s.prompt.text[:c.prompt]),
		MemoryChars: utf8.RuneCountInString(s.memory.text[len(s.memory.text)-c.memory:]),
	}
	if c.oldest > 0 {
		d.MessageChars = utf8.RuneCountInString(s.messages[c.messages].text[:c.oldest])
	}
	return d
}

// truncator orders every way to cut a script, from the least that may be kept to
// all of it, so that fitting a prompt is a search over one number: bytes of room.
type truncator struct {
	*script
	byMessage bool
	share     int // bytes of the persona that come before any message
}

// truncation is a cut, with the size in bytes of what it keeps.
type truncation struct {
	cut  cut
	size int
}

// at returns the longest truncation that takes no more than room. The shortest truncation keeps
// the markers and one character each of the persona and the newest message. Further
// room goes to the persona's share, the newest message, older messages, the prompt
// and the rest of the persona, each only once the one before it is whole.
func (l truncator) at(room int) truncation {
	memory := l.memory.text
	r := truncation{
		cut:  cut{prompt: len(l.prompt.text), memory: len(memory)},
		size: l.frameSize(l.memory.template) + l.frameSize(l.prompt.template) + l.frameSize(l.response),
	}
	// keepHead and keepTail grow r by what room allows of text, and return the bytes left out.
	keepHead := func(text string, room int) int {
		n := head(text, room-r.size)
		r.size += n
		return len(text) - n
	}
	keepTail := func(text string) int {
		n := tail(text, room-r.size)
		r.size += n
		return len(text) - n
	}

	_, first := utf8.DecodeRuneInString(memory)
	share := max(first, l.share)
	r.size += first
	newest := ""
	if n := len(l.messages); n > 0 {
		m := l.messages[n-1]
		_, last := utf8.DecodeLastRuneInString(m.text)
		newest = m.text[:len(m.text)-last]
		r.cut.messages, r.cut.oldest = n-1, len(newest)
		r.size += l.frameSize(m.template) + last
	}

	missing := keepHead(memory[first:share], room)
	if r.cut.memory = len(memory) - share + missing; missing > 0 {
		return r
	}
	if r.cut.oldest = keepTail(newest); r.cut.oldest > 0 {
		return r
	}
	for r.cut.messages > 0 {
		m := l.messages[r.cut.messages-1]
		frame := l.frameSize(m.template)
		spare := room - r.size - frame
		if spare < len(m.text) && (l.byMessage || tail(m.text, spare) == 0) {
			return r
		}
		r.cut.messages--
		r.size += frame
		if r.cut.oldest = keepTail(m.text); r.cut.oldest > 0 {
			return r
		}
	}
	if r.cut.prompt = keepTail(l.prompt.text); r.cut.prompt > 0 {
		return r
	}
	r.cut.memory = keepHead(memory[share:], room)
	return r
}

// head is the size of the longest start of text that has whole characters and at most n bytes.
func head(text string, n int) int {
	n = max(0, min(n, len(text)))
	for n < len(text) && !utf8.RuneStart(text[n]) {
		n--
	}
	return n
}

// tail is as head, for the end of text.
func tail(text string, n int) int {
	n = max(0, min(n, len(text)))
	for n > 0 && !utf8.RuneStart(text[len(text)-n]) {
		n--
	}
	return n
}
