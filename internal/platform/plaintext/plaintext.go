// Package plaintext turns the files that people bring into UTF-8, however an editor, Windows
// or a spreadsheet saved them. Every reader of such a file starts here.
package plaintext

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Valid reports whether s is text that either database can store: UTF-8 with no NUL.
func Valid(s string) bool { return utf8.ValidString(s) && strings.IndexByte(s, 0) < 0 }

// UTF16 returns a decoder if the file that starts with head is in UTF-16, and else nil. With no
// byte order mark, the zero half of the first letter tells, since all our formats start in ASCII.
func UTF16(head []byte) transform.Transformer {
	switch {
	case len(head) < 2:
		return nil
	case string(head[:2]) == "\xfe\xff" || head[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder()
	case string(head[:2]) == "\xff\xfe" || head[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder()
	}
	return nil
}

// Error names the first line that is not text. It never quotes the line, which may hold a secret.
type Error struct {
	Line int
	// Cause goes on to the next step.
	Cause string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// A mark may start any line of files that were joined.
var lineEnds = strings.NewReplacer("\r\n\ufeff", "\n", "\n\ufeff", "\n", "\r\n", "\n", "\r", "\n")

// Decode returns a file as UTF-8 with Unix line ends, and without a byte order mark or
// the traces of a web page that it was copied from; or else an [*Error].
func Decode(file []byte) (string, error) {
	if decoder := UTF16(file); decoder != nil {
		file, _, _ = transform.Bytes(decoder, file) // it replaces what it cannot read
		if bytes.ContainsRune(file, utf8.RuneError) {
			return "", &Error{1, "the file is not valid UTF-16; save it as UTF-8"}
		}
	}
	text := lineEnds.Replace(strings.TrimLeft(string(file), "\ufeff"))
	for i, line := range strings.Split(text, "\n") {
		if !Valid(line) {
			return "", &Error{i + 1, "this is not UTF-8 text; save the file as UTF-8"}
		}
	}
	return undoPaste(text), nil
}

// ReadFile is [Decode] and [CheckQuotes] for a file of at most limit bytes.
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
	return text, CheckQuotes(text)
}
