package rowfile

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// Objects reads JSON objects that are in a list, or that follow each other as in JSON Lines.
type Objects struct {
	Hint    string // says what the file should hold
	Strings bool   // a string is a row too
}

// BrokenError is a problem past which nothing can be read.
type BrokenError struct {
	Line  int
	Cause error
}

func (e *BrokenError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Cause) }

// Read calls each with every object, whose syntax is not yet checked, and returns each's first error as it is.
func (o Objects) Read(text *bufio.Reader, each func(object string, line int) error) error {
	frames := framer{Objects: o, line: 1}
	objects := newScanner(text)
	objects.Split(frames.split)
	for objects.Scan() {
		if err := each(objects.Text(), frames.start); err != nil {
			return err
		}
	}
	switch err := objects.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return &BrokenError{frames.line, fmt.Errorf("the object is over %d MiB, or is never closed: %s", maxRowSize>>20, o.Hint)}
	case err != nil && errors.Is(err, frames.problem):
		return &BrokenError{frames.line, err}
	default:
		return err
	}
}

var pythonNumbers = strings.NewReplacer("NaN", "0", "Infinity", "0")

// CheckSyntax lets pass the NaN and Infinity that Python writes.
func CheckSyntax(object string) error {
	if gjson.Valid(object) {
		return nil
	}
	if err := json.Unmarshal([]byte(pythonNumbers.Replace(object)), new(any)); err != nil {
		return fmt.Errorf("%s is not JSON (%w): fix it", Quote(object), err)
	}
	return nil
}

// CellOf returns a JSON value as a table would hold it.
func CellOf(value gjson.Result) string {
	if value.Type == gjson.String || value.Type == gjson.Null {
		return value.Str
	}
	return value.Raw // as a float, a long id would lose digits
}
