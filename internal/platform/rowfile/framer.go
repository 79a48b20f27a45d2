package rowfile

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

const maxDepth = 100

// A framer finds where each top-level object starts and ends, and leaves the rest to a parser.
type framer struct {
	Objects
	line, start int // of the next byte, and of the last object
	inList      bool
	problem     error

	// The progress through an object that the buffer does not yet hold in full.
	seen, depth int
	inString    bool
}

// split is a [bufio.SplitFunc].
func (f *framer) split(data []byte, atEOF bool) (advance int, object []byte, err error) {
	skipped, err := f.skipToObject(data)
	data = data[skipped:]
	if err == nil && len(data) > 0 {
		object, err = f.object(data)
	}
	if err == nil && object == nil && atEOF && (len(data) > 0 || f.inList) {
		err = errors.New("the file ends inside a list or an object: close it, or copy the file again if it was cut short")
	}
	f.problem, f.start = err, f.line
	f.line += bytes.Count(object, []byte("\n"))
	return skipped + len(object), object, err
}

func (f *framer) skipToObject(data []byte) (int, error) {
	for i, c := range data {
		switch {
		case c == '{', c == '"' && f.Strings:
			return i, nil
		case c == '\n':
			f.line++
		case c == '[' && !f.inList, c == ']' && f.inList:
			f.inList = !f.inList
		case strings.IndexByte(" \t\r,\x1a"+byteOrderMark, c) < 0:
			text, _, _ := bytes.Cut(data[i:], []byte("\n"))
			return i, fmt.Errorf("%s is not an object: remove it, or %s", Quote(string(text)), f.Hint)
		}
	}
	return len(data), nil
}

// object returns the object that data starts with, or nil if data does not hold its end.
func (f *framer) object(data []byte) ([]byte, error) {
	for ; f.seen < len(data); f.seen++ {
		switch c := data[f.seen]; {
		case c == '"':
			if f.inString = !f.inString; !f.inString && f.depth == 0 {
				return f.end(data), nil
			}
		case f.inString && c == '\\':
			f.seen++
		case f.inString && c == '\n':
			return nil, errors.New(`the object has a string that is not closed on its line: close it, and write a line break as \n`)
		case f.inString:
		case c == '{' || c == '[':
			if f.depth++; f.depth > maxDepth {
				return nil, fmt.Errorf("the object nests over %d deep: close its brackets, or flatten it", maxDepth)
			}
		case c == '}' || c == ']':
			if f.depth--; f.depth == 0 {
				return f.end(data), nil
			}
		}
	}
	return nil, nil
}

func (f *framer) end(data []byte) []byte {
	object := data[:f.seen+1]
	f.seen = 0
	return object
}
