package promptset

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gauntlet/internal/platform/rowfile"
)

// fence is left around a text that was pasted from Markdown.
var fence = regexp.MustCompile("^```\\w*\\s*$")

// A table is a CSV file from its header on.
type table struct {
	separator byte
	header    []string
	whole     bool // it has one column and so no separator: an unquoted line is one cell
}

// readLines reads a table, which may have titles above its header if the file is named as one; or else a prompt from each line.
func (f *file) readLines(in *rowfile.Lines, isTable bool) error {
	separators, first := rowfile.UsualSeparators, true
	var noHeader error
	for line, ok := in.Next(); ok && (!isTable || in.Number <= rowfile.MaxTitleLines); line, ok = in.Next() {
		if named := separators.After(line); first && named != separators {
			separators, isTable = named, true
			continue
		}
		if rowfile.IsBlank(line) || fence.MatchString(line) {
			continue
		}
		if first || isTable {
			if t, found := f.headerIn(line, separators, isTable); found {
				return f.readTable(in, t)
			}
		}
		if !isTable {
			if err := f.deliver(row{"prompt": {cell(strings.TrimSpace(line))}}, in.Number); err != nil {
				return err
			}
		} else if first {
			noHeader = &rowfile.BrokenError{Line: in.Number, Cause: fmt.Errorf("%s is not a header: %s", rowfile.Quote(line), f.shape)}
		}
		first = false
	}
	return noHeader
}

// headerIn looks for a column of text. In a file that may be plain lines, "Question, then answer" is no header: it takes tabs, or a second known column.
func (f *file) headerIn(line string, separators rowfile.Separators, isTable bool) (best table, found bool) {
	for _, separator := range []byte(separators) {
		header, err := rowfile.SplitHeader(line, separator)
		count := func(keys ...[]string) int {
			return len(slices.DeleteFunc(slices.Clone(header), func(name string) bool { return !slices.Contains(slices.Concat(keys...), rowfile.Fold(name)) }))
		}
		whole := !strings.ContainsAny(line, string(separators))
		sure := isTable || separator == '\t' && !whole || strings.TrimSpace(line) == "prompt" || count(f.texts, idKeys, tagKeys, systemKeys) > 1
		if err == nil && sure && count(f.texts) > 0 && (whole || strings.IndexByte(line, separator) >= 0) && len(header) > len(best.header) {
			best, found = table{separator, header, whole}, true
		}
	}
	return best, found
}

func (f *file) readTable(in *rowfile.Lines, t table) error {
	for line, ok := in.Next(); ok; line, ok = in.Next() {
		start, cells := in.Number, []string{line}
		var err error
		if !t.whole || strings.HasPrefix(line, `"`) {
			if cells, err = rowfile.Split(nil, line, t.separator, in.Next); err != nil {
				return &rowfile.BrokenError{Line: start, Cause: err}
			}
		}
		switch {
		case rowfile.AllBlank(cells) || fence.MatchString(line) || rowfile.RepeatsHeader(cells, t.header):
		case len(cells) > len(t.header) && !rowfile.AllBlank(cells[len(t.header):]):
			err = f.reject(start, fmt.Errorf("%s has more cells than the header's %d: put quotes around text that holds a %q", rowfile.Quote(line), len(t.header), t.separator))
		default:
			r := row{}
			for i, text := range cells[:min(len(cells), len(t.header))] {
				r.set(t.header[i], cell(strings.TrimSpace(text)))
			}
			err = f.deliver(r, start)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
