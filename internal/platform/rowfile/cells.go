package rowfile

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxTitleLines is how far down a table's header may be.
const MaxTitleLines = 100

// Separators are those that a header is tried with, the likeliest first.
type Separators string

// UsualSeparators are what spreadsheets and databases write.
const UsualSeparators Separators = ",;\t|"

// After returns the separators for what follows a line, which may be Excel's "sep=;".
func (s Separators) After(line string) Separators {
	if named, ok := strings.CutPrefix(strings.Trim(line, `"`), "sep="); ok && named != "" {
		return Separators(named[:1]) + s
	}
	return s
}

// SplitHeader returns a line's cells, without unnamed columns at its end.
func SplitHeader(line string, separator byte) ([]string, error) {
	header, err := Split(nil, line, separator, func() (string, bool) { return "", false })
	for len(header) > 0 && IsBlank(header[len(header)-1]) {
		header = header[:len(header)-1]
	}
	return header, err
}

// RepeatsHeader knows the header where it comes again, in files that were joined.
func RepeatsHeader(cells, header []string) bool {
	return len(cells) >= len(header) && strings.TrimPrefix(cells[0], byteOrderMark) == header[0] && slices.Equal(cells[1:len(header)], header[1:])
}

// AllBlank reports whether no cell holds anything.
func AllBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return !IsBlank(cell) })
}

// IsBlank allows for the Ctrl-Z that some Windows programs end a file with.
func IsBlank(text string) bool { return strings.TrimSpace(text) == "" || text == "\x1a" }

// Fold makes "Model A", "modelA" and "model_a" the same.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// Quote shows a value from the file, in short and with nothing that a terminal would obey.
func Quote(value string) string {
	const most = 60
	if utf8.RuneCountInString(value) > most {
		return fmt.Sprintf("%.*q...", most, value)
	}
	return fmt.Sprintf("%q", value)
}
