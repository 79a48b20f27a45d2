package votefile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const maxTitleLines = 100

// A table is a CSV file from its header on.
type table struct {
	separator byte
	header    []string // without unnamed columns at its end
	fields    []field  // by column
}

func readCSV(text *bufio.Reader, rows *rowReader) error {
	in := newLines(text)
	t, err := findHeader(in, rows)
	if t != nil {
		err = t.readRows(in, rows)
	}
	if failure := in.blocks.Err(); errors.Is(failure, bufio.ErrTooLong) {
		return rows.abort(in.number+1, errRowTooLarge)
	} else if failure != nil {
		return failure
	}
	return err
}

// findHeader passes over titles, to the first line that names both models' columns.
// It returns no table for a text that is blank.
func findHeader(in *lines, rows *rowReader) (*table, error) {
	separators := ",;\t|"
	var closest struct {
		text        string
		line, known int
	}
	for line, ok := in.next(); ok && in.number <= maxTitleLines; line, ok = in.next() {
		if named, ok := strings.CutPrefix(strings.Trim(line, `"`), "sep="); ok && named != "" {
			separators = named[:1] + separators
		}
		for _, separator := range []byte(separators) {
			t, found, err := parseHeader(line, separator, rows)
			if found.hasModels() {
				if err != nil {
					return nil, rows.abort(in.number, err)
				}
				rows.columns, rows.decimalComma = found, separator != ','
				return t, nil
			}
			known := len(slices.DeleteFunc(t.fields, func(f field) bool { return f == ignored }))
			if known > closest.known || closest.line == 0 && !isBlank(line) {
				closest.text, closest.line, closest.known = line, in.number, known
			}
		}
	}
	if closest.line == 0 && in.number <= maxTitleLines {
		return nil, nil
	}
	return nil, rows.abort(max(closest.line, 1), fmt.Errorf(
		"%s is not a header for votes: name the columns model_a, model_b and winner, or left, right and winner", quote(closest.text)))
}

// parseHeader takes line for a header, and says what is wrong with it as one.
func parseHeader(line string, separator byte, rows *rowReader) (t *table, found columns, err error) {
	t = &table{separator: separator}
	t.header, err = split(nil, line, separator, func() (string, bool) { return "", false })
	for len(t.header) > 0 && isBlank(t.header[len(t.header)-1]) {
		t.header = t.header[:len(t.header)-1]
	}
	for _, name := range t.header {
		f := rows.fieldOf(name)
		if t.fields = append(t.fields, f); f != ignored {
			err = cmp.Or(err, found.add(f, name))
		}
	}
	return t, found, cmp.Or(err, found.check())
}

func (t *table) readRows(in *lines, rows *rowReader) error {
	var cells []string
	for line, ok := in.next(); ok; line, ok = in.next() {
		start := in.number
		var err error
		if cells, err = split(cells[:0], line, t.separator, in.next); err != nil {
			return rows.abort(start, err)
		}
		switch {
		case t.isNoVote(cells):
		case line[0] == '#' && (t.fields[0] == fieldA || t.fields[0] == fieldB):
			err = rows.reject(start, fmt.Errorf("%s may be a comment or a vote: put a space after the #, or quotes around the model", quote(line)))
		case len(cells) < len(t.header):
			err = rows.reject(start, fmt.Errorf("%s has %d of the header's %d cells: complete the row, or remove it",
				quote(line), len(cells), len(t.header)))
		case !allBlank(cells[len(t.header):]):
			err = rows.reject(start, fmt.Errorf("%s has more cells than the header's %d: name every column, and put quotes around text that holds a %q",
				quote(line), len(t.header), t.separator))
		default:
			for i, f := range t.fields {
				rows.cells[f] = cells[i]
			}
			err = rows.deliver(start)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isNoVote knows blank rows, comments, and the header again where files were joined.
func (t *table) isNoVote(cells []string) bool {
	return allBlank(cells) || strings.HasPrefix(cells[0], "# ") ||
		strings.HasPrefix(cells[0], "#") && allBlank(cells[1:]) ||
		len(cells) >= len(t.header) && strings.TrimPrefix(cells[0], byteOrderMark) == t.header[0] && slices.Equal(cells[1:len(t.header)], t.header[1:])
}

func allBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return !isBlank(cell) })
}

// isBlank allows for the Ctrl-Z that some Windows programs end a file with.
func isBlank(text string) bool { return strings.TrimSpace(text) == "" || text == "\x1a" }
