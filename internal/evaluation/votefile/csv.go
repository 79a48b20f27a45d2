package votefile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gauntlet/internal/platform/rowfile"
)

// A table is a CSV file from its header on.
type table struct {
	separator byte
	header    []string       // without unnamed columns at its end
	fields    []field        // by column
	feedback  map[string]int // the columns, if the file is Open WebUI's
}

func readCSV(text *bufio.Reader, rows *rowReader) error {
	in := rowfile.NewLines(text)
	t, err := findHeader(in, rows)
	if t != nil {
		err = t.readRows(in, rows)
	}
	if failure := in.Err(); errors.Is(failure, rowfile.ErrRowTooLarge) {
		return rows.abort(in.Number+1, failure)
	} else if failure != nil {
		return failure
	}
	return err
}

// findHeader passes over titles, to the first line that names both models' columns.
// It returns no table for a text that is blank.
func findHeader(in *rowfile.Lines, rows *rowReader) (*table, error) {
	separators := rowfile.UsualSeparators
	var closest struct {
		text        string
		line, known int
	}
	for line, ok := in.Next(); ok && in.Number <= rowfile.MaxTitleLines; line, ok = in.Next() {
		separators = separators.After(line)
		for _, separator := range []byte(separators) {
			t, found, err := parseHeader(line, separator, rows)
			if found.hasModels() {
				if err != nil {
					return nil, rows.abort(in.Number, err)
				}
				rows.columns, rows.decimalComma = found, separator != ','
				return t, nil
			}
			if t.feedback = feedbackColumns(t.header); t.feedback != nil {
				return t, nil
			}
			known := len(slices.DeleteFunc(t.fields, func(f field) bool { return f == ignored || f.isExtra() }))
			if known > closest.known || closest.line == 0 && !rowfile.IsBlank(line) {
				closest.text, closest.line, closest.known = line, in.Number, known
			}
		}
	}
	if closest.line == 0 && in.Number <= rowfile.MaxTitleLines {
		return nil, nil
	}
	return nil, rows.abort(max(closest.line, 1), fmt.Errorf(
		"%s is not a header for votes: name the columns model_a, model_b and winner, or left, right and winner", rowfile.Quote(closest.text)))
}

// parseHeader takes line for a header, and says what is wrong with it as one.
func parseHeader(line string, separator byte, rows *rowReader) (t *table, found columns, err error) {
	t = &table{separator: separator}
	t.header, err = rowfile.SplitHeader(line, separator)
	for _, name := range t.header {
		f := rows.fieldOf(name)
		if t.fields = append(t.fields, f); f != ignored {
			err = cmp.Or(err, found.add(f, name))
		}
	}
	return t, found, cmp.Or(err, found.check())
}

func (t *table) readRows(in *rowfile.Lines, rows *rowReader) error {
	var cells []string
	for line, ok := in.Next(); ok; line, ok = in.Next() {
		start := in.Number
		var err error
		if cells, err = rowfile.Split(cells[:0], line, t.separator, in.Next); err != nil {
			return rows.abort(start, err)
		}
		switch {
		case t.isNoVote(cells):
		case line[0] == '#' && (t.fields[0] == fieldA || t.fields[0] == fieldB):
			err = rows.reject(start, fmt.Errorf("%s may be a comment or a vote: put a space after the #, or quotes around the model", rowfile.Quote(line)))
		case len(cells) < len(t.header):
			err = rows.reject(start, fmt.Errorf("%s has %d of the header's %d cells: complete the row, or remove it",
				rowfile.Quote(line), len(cells), len(t.header)))
		case !rowfile.AllBlank(cells[len(t.header):]):
			err = rows.reject(start, fmt.Errorf("%s has more cells than the header's %d: name every column, and put quotes around text that holds a %q",
				rowfile.Quote(line), len(t.header), t.separator))
		case t.feedback != nil:
			err = rows.deliverFeedback(feedbackIn(cells, t.feedback), start)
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
	return rowfile.AllBlank(cells) || strings.HasPrefix(cells[0], "# ") ||
		strings.HasPrefix(cells[0], "#") && rowfile.AllBlank(cells[1:]) || rowfile.RepeatsHeader(cells, t.header)
}
