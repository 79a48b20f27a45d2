// Package plaintext turns the files that people bring into text. A file is UTF-8, or what its
// byte order mark says: nothing is guessed. Every reader of such a file starts here.
package plaintext

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Valid reports whether s is text that either database can store: UTF-8 with no NUL.
func Valid(s string) bool { return utf8.ValidString(s) && strings.IndexByte(s, 0) < 0 }

// Error names the first line that is not text. It never quotes the line, which may hold a secret.
type Error struct {
	Line int
	// Cause goes on to the next step.
	Cause string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// NewReader returns r as UTF-8 without a byte order mark. It fails with an [*Error] where r stops being [Valid] text.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, transform.Chain(unicode.BOMOverride(transform.Nop), new(validator)))
}

// validator adds a line number to the failure of [encoding.UTF8Validator], and refuses NUL, which UTF-16 without a mark is full of.
type validator struct {
	transform.NopResetter
	lf, cr int
}

func (v *validator) Transform(dst, src []byte, atEOF bool) (int, int, error) {
	n, _, err := encoding.UTF8Validator.Transform(dst, src, atEOF)
	if i := bytes.IndexByte(src[:n], 0); i >= 0 {
		n, err = i, encoding.ErrInvalidUTF8
	}
	v.lf += bytes.Count(src[:n], []byte("\n"))
	v.cr += bytes.Count(src[:n], []byte("\r"))
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		err = &Error{1 + max(v.lf, v.cr), "the file is not UTF-8 text; save it as UTF-8"}
	}
	return n, n, err
}

var (
	// A mark may start any line of files that were joined.
	lineEnds = strings.NewReplacer("\r\n\ufeff", "\n", "\n\ufeff", "\n", "\r\n", "\n", "\r", "\n")
	fenced   = regexp.MustCompile("(?s)^(\\s*)```\\w* *(\n.*\n)```\\s*$")
)

// Decode is [NewReader] for a whole file. The text has Unix line ends and no Markdown fence around it, and its lines keep their numbers.
func Decode(file []byte) (string, error) {
	text, err := io.ReadAll(NewReader(bytes.NewReader(file)))
	if err != nil {
		return "", err
	}
	if before, _, replaced := bytes.Cut(text, []byte("\ufffd")); replaced && !utf8.Valid(file) { // the UTF-16 decoder's sign of damage
		return "", &Error{1 + bytes.Count(before, []byte("\n")), "the file is not valid UTF-16; save it as UTF-8"}
	}
	return fenced.ReplaceAllString(lineEnds.Replace(strings.TrimLeft(string(text), "\ufeff")), "$1$2"), nil
}

// ReadFile is [Decode] and [CheckPunctuation] for a file of at most limit bytes.
func ReadFile(path string, limit int64) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	file, err := io.ReadAll(io.LimitReader(f, limit+1))
	switch {
	case err != nil:
		return "", err
	case int64(len(file)) > limit:
		return "", fmt.Errorf("it is over the limit of %s", humanize.IBytes(uint64(limit)))
	}
	text, err := Decode(file)
	if err != nil {
		return "", err
	}
	return text, CheckPunctuation(text)
}
