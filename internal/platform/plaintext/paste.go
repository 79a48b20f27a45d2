package plaintext

import (
	"math"
	"regexp"
	"strings"
)

var (
	fenced    = regexp.MustCompile("(?s)^(\\s*)```\\w* *(\n.*\n)```\\s*$")
	lineStart = regexp.MustCompile(`(?m)^[ \x{A0}-]*(?:[\w./-]+[ \x{A0}]*[:=][ \x{A0}]*)?`)
)

// undoPaste removes what copying from a web page adds: a Markdown fence around the
// text, and no-break spaces around its keys. Lines keep their numbers.
func undoPaste(text string) string {
	return lineStart.ReplaceAllStringFunc(fenced.ReplaceAllString(text, "$1$2"), func(start string) string {
		return strings.ReplaceAll(start, "\u00A0", " ")
	})
}

var (
	quotedOrComment = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|#.*`)
	curlyOpening    = regexp.MustCompile(`(?:^[\s-]*|[:=\[{]\s*|"",\s*)[“”„‘’]`) // quotedOrComment leaves "" for a text in a list
	yamlBlock       = regexp.MustCompile(`:\s+[|>][-+\d]*\s*$`)
)

// CheckQuotes returns an [*Error] if a word processor has curled the quotes around a key or a value.
// YAML would keep them as a part of it, and the parsers of JSON and TOML would name only a byte.
func CheckQuotes(text string) error {
	block := math.MaxInt // lines that are indented further are a YAML block's prose, which may have any quotes
	for i, line := range strings.Split(text, "\n") {
		indent := len(line) - len(strings.TrimLeft(line, " "))
		if indent > block || strings.TrimSpace(line) == "" {
			continue
		}
		block = math.MaxInt
		switch line = quotedOrComment.ReplaceAllString(line, `""`); {
		case curlyOpening.MatchString(line):
			return &Error{i + 1, `its quotes are curly; type straight ones, as in "text"`}
		case yamlBlock.MatchString(line):
			block = indent
		}
	}
	return nil
}
