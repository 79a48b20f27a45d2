package process

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	maxErrorLines  = 4
	maxErrorLength = 300
	maxLineLength  = 4 << 10 // the rest of a line is not read
)

// errorLines is a writer that picks from an engine's output the lines that say why it
// failed. The first errors name the cause; the later ones, which may run to pages, only pass it up.
type errorLines struct {
	program program
	// paths shortens the paths that are known, which may hold any character.
	paths *strings.Replacer

	mu     sync.Mutex
	line   []byte // not yet ended
	picked []string
}

func (c *errorLines) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for rest := p; len(rest) > 0; {
		end := bytes.IndexAny(rest, "\r\n")
		if end < 0 {
			c.extend(rest)
			break
		}
		c.extend(rest[:end])
		c.picked, c.line, rest = c.withLine(), c.line[:0], rest[end+1:]
	}
	return len(p), nil
}

func (c *errorLines) lines() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.withLine()
}

func (c *errorLines) extend(part []byte) {
	c.line = append(c.line, part[:min(len(part), maxLineLength-len(c.line))]...)
}

// withLine returns the error lines so far, with what the current line adds or takes back.
func (c *errorLines) withLine() []string {
	if c.program.serving.Match(c.line) {
		return nil
	}
	text := c.program.errorIn(string(c.line))
	if text == "" || len(c.picked) == maxErrorLines {
		return c.picked
	}
	if text = c.sanitize(text); text == "" || slices.Contains(c.picked, text) {
		return c.picked
	}
	return append(slices.Clip(c.picked), text)
}

// shorten replaces each of the paths by its last name.
func shorten(paths ...string) *strings.Replacer {
	var pairs []string
	for _, path := range paths {
		pairs = append(pairs, path, filepath.Base(path))
	}
	return strings.NewReplacer(pairs...)
}

// folders matches an absolute path up to its last name, and the character before it.
var folders = regexp.MustCompile(`(^|[\s'"(\[=])/(?:[^\s/'"]+/)+`)

// sanitize makes text one short line. Developers read it, so it hides the server's folders.
func (c *errorLines) sanitize(text string) string {
	text = folders.ReplaceAllString(c.paths.Replace(text), "$1")
	text = strings.Join(strings.Fields(strings.ReplaceAll(text, "\x00", " ")), " ")
	if len(text) > maxErrorLength {
		text = text[:maxErrorLength] + "…"
	}
	return strings.ToValidUTF8(text, "")
}
