package plaintext

import (
	"math"
	"regexp"
	"strings"
)

var (
	quotedOrComment = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|#.*`)
	curlyOpening    = regexp.MustCompile(`(?:^[\s-]*|[:=\[{]\s*|"",\s*)[“”„‘’]`)   // quotedOrComment leaves "" for a text in a list
	yamlProse       = regexp.MustCompile(`^ *(?:- +|[\w.-]+: +)+[^"\[{\s\x{A0}-]`) // a value without quotes, which may hold any space
	yamlBlock       = regexp.MustCompile(`:\s+[|>][-+\d]*\s*$`)
)

// CheckPunctuation returns an [*Error] if a word processor or a web page has put curly quotes or no-break spaces around
// a key or a value. YAML would keep them as a part of it, and the parsers of JSON and TOML would name only a byte.
func CheckPunctuation(text string) error {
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
		case strings.ContainsRune(line, '\u00A0') && !yamlProse.MatchString(line):
			return &Error{i + 1, "it has a no-break space (U+00A0), as text copied from a web page may; replace each with an ordinary space"}
		case yamlBlock.MatchString(line):
			block = indent
		}
	}
	return nil
}
