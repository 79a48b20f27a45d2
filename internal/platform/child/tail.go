package child

import (
	"bytes"
	"strings"
	"sync"
)

const tailBytes = 16 << 10

// tail is a writer that keeps the last tailBytes written to it.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p...)
	if excess := len(t.kept) - tailBytes; excess > 0 {
		t.kept = t.kept[excess:]
		// Drop what is left of the line that was cut, unless it is the only one.
		if _, rest, _ := bytes.Cut(t.kept, []byte("\n")); len(rest) > 0 {
			t.kept = rest
		}
	}
	return len(p), nil
}

func (t *tail) lines() []string {
	t.mu.Lock()
	text := strings.ToValidUTF8(string(t.kept), "\uFFFD")
	t.mu.Unlock()

	var lines []string
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' || r == 0 }) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}
