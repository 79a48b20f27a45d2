package rowfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
)

var (
	// ErrRowTooLarge is for a row past the limit.
	ErrRowTooLarge = fmt.Errorf("the row is over %d MiB: close a quote that was left open, or leave out long columns", maxRowSize>>20)
	errOpenQuote   = errors.New("a quote is never closed: close it")
	errAfterQuote  = errors.New(`text follows a closing quote: put the whole cell in quotes, and write a quote inside it as ""`)
)

// Lines hands out a text's lines, without their ends. They are cut from strings that
// each hold a buffer's worth, so that a row costs no allocation.
type Lines struct {
	blocks *bufio.Scanner
	block  string
	end    byte
	Number int // of the last line handed out
}

// NewLines reads a text from [Decode].
func NewLines(text *bufio.Reader) *Lines {
	l := &Lines{blocks: newScanner(text), end: '\n'}
	head, _ := text.Peek(text.Buffered()) // what is buffered cannot fail
	if bytes.Count(head, []byte("\r")) > 2*bytes.Count(head, []byte("\n")) {
		l.end = '\r' // as Excel for Mac writes
	}
	searched := 0 // or a long line would be searched again after every read
	l.blocks.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		n := searched + bytes.LastIndexByte(data[searched:], l.end) + 1
		if atEOF {
			n = len(data)
		} else if n == searched {
			n = 0
		}
		if searched = len(data) - n; n == 0 {
			return 0, nil, nil
		}
		return n, data[:n], nil
	})
	return l
}

func newScanner(text io.Reader) *bufio.Scanner {
	s := bufio.NewScanner(text)
	s.Buffer(make([]byte, bufferSize), maxRowSize)
	return s
}

// Err returns what kept the text from being read to its end.
func (l *Lines) Err() error {
	if err := l.blocks.Err(); !errors.Is(err, bufio.ErrTooLong) {
		return err
	}
	return ErrRowTooLarge
}

// Next returns false at the end of the text, or after a failure that [Lines.Err] has.
func (l *Lines) Next() (string, bool) {
	if l.block == "" {
		if !l.blocks.Scan() || l.blocks.Err() != nil { // a failed read leaves half a line
			return "", false
		}
		l.block = l.blocks.Text()
	}
	l.Number++
	line := l.block
	if i := strings.IndexByte(line, l.end); i >= 0 {
		line, l.block = line[:i], line[i+1:]
	} else {
		l.block = ""
	}
	return strings.TrimSuffix(line, "\r"), true
}

// Split appends the cells of the CSV record that starts with line, and calls more when
// a quoted cell runs past a line's end. It accepts what encoding/csv does, and also
// spaces around a quoted cell and quotes inside a bare one.
func Split(cells []string, line string, separator byte, more func() (string, bool)) ([]string, error) {
	room := maxRowSize - len(line)
	for {
		var cell string
		if quoted := skipSpaces(line); quoted != "" && quoted[0] == '"' {
			var err error
			if cell, line, err = unquote(quoted[1:], more, &room); err != nil {
				return cells, err
			}
			if line = skipSpaces(line); line != "" && line[0] != separator {
				return cells, errAfterQuote
			}
		} else if i := strings.IndexByte(line, separator); i >= 0 {
			cell, line = line[:i], line[i:]
		} else {
			cell, line = line, ""
		}
		if cells = append(cells, cell); line == "" {
			return cells, nil
		}
		line = line[1:]
	}
}

// skipSpaces is inlined for every cell, as [strings.TrimLeft] is not.
func skipSpaces(text string) string {
	for text != "" && text[0] == ' ' {
		text = text[1:]
	}
	return text
}

// unquote reads a cell up to its closing quote. Further lines are taken out of room.
func unquote(line string, more func() (string, bool), room *int) (cell, rest string, err error) {
	var before strings.Builder
	for {
		text, after, found := strings.Cut(line, `"`)
		switch {
		case !found:
			before.WriteString(text + "\n")
			if line, found = more(); !found {
				return "", "", errOpenQuote
			}
			if *room -= len(line) + 1; *room < 0 {
				return "", "", ErrRowTooLarge
			}
		case strings.HasPrefix(after, `"`):
			before.WriteString(line[:len(text)+1])
			line = after[1:]
		default:
			return before.String() + text, after, nil
		}
	}
}
