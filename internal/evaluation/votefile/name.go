package votefile

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"gauntlet/internal/platform/rowfile"
)

// models numbers a file's models, so that each spelling is checked and kept only once.
type models struct {
	names   []string
	numbers map[string]int32 // by name, and by other spellings of it while there is room
	// likeOutcome is set once a model has a name such as "A" or "left".
	likeOutcome bool
}

func (m *models) number(cell string) (int32, error) {
	if n, ok := m.numbers[cell]; ok {
		return n, nil
	}
	name, err := parseName(cell)
	if err != nil {
		return 0, err
	}
	if name == "" {
		return 0, errors.New("names no model: fill it in, or remove the row")
	}
	n, ok := m.numbers[name]
	if !ok {
		if m.numbers == nil {
			m.numbers = map[string]int32{}
		}
		n, name = int32(len(m.names)), strings.Clone(name)
		m.names, m.numbers[name] = append(m.names, name), n
		m.likeOutcome = m.likeOutcome || winnerByWord[rowfile.Fold(name)] != ""
	}
	if cell != name && len(cell) <= maxNameSize && len(m.numbers) < maxModels {
		m.numbers[strings.Clone(cell)] = n
	}
	return n, nil
}

// parseName reads the name of a model or a voter. It returns "" if there is none.
func parseName(cell string) (string, error) {
	if isMissing(cell) {
		return "", nil
	}
	name := clean(cell)
	switch {
	case len(name) > maxNameSize:
		return "", fmt.Errorf("is longer than %d bytes: shorten it", maxNameSize)
	case strings.ContainsFunc(name, unicode.IsControl):
		return "", errors.New("holds a line break or a control character: remove it, or close a quote that was left open")
	case isMissing(name):
		return "", nil
	}
	return name, nil
}

// isMissing knows what pandas, R, SQL and spreadsheets write for no value.
func isMissing(cell string) bool {
	switch strings.TrimSpace(cell) {
	case "", "-", "NaN", "nan", "NaT", "<NA>", "NA", "N/A", "n/a", "null", "NULL", `\N`, "#N/A", "#REF!", "#VALUE!", "#NAME?":
		return true
	}
	return false
}

// clean makes text that looks the same be the same.
func clean(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.TrimSpace(text)
	}
	return norm.NFC.String(strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case r == '\ufeff' || r == '\u200b' || r == '\u200e' || r == '\u200f':
			return -1
		case unicode.Is(unicode.Zs, r):
			return ' '
		}
		return r
	}, text)))
}
