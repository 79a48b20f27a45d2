package votefile

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

const asList = `give a list of objects, one for each vote, as pandas writes with to_json(orient="records")`

// readJSON reads objects that are in a list, or that follow each other as in JSON Lines.
func readJSON(text *bufio.Reader, rows *rowReader) error {
	frames := framer{line: 1}
	objects := newScanner(text)
	objects.Split(frames.split)
	reader := objectReader{rows, map[string]field{}}
	for objects.Scan() {
		if err := reader.read(objects.Text(), frames.start); err != nil {
			return err
		}
	}
	switch err := objects.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return rows.abort(frames.line, fmt.Errorf("the object is over %d MiB, or is never closed: %s", maxRowSize>>20, asList))
	case err != nil && errors.Is(err, frames.problem):
		return rows.abort(frames.line, err)
	default:
		return err
	}
}

// An objectReader reads JSON objects as rows.
type objectReader struct {
	rows   *rowReader
	fields map[string]field // of the keys seen so far, while there is room
}

func (o objectReader) read(object string, line int) error {
	if err := checkSyntax(object); err != nil {
		return o.rows.reject(line, err)
	}
	o.rows.columns, o.rows.cells = columns{}, [numFields]string{}
	err := o.collect(gjson.Parse(object))
	if err == nil {
		err = o.rows.columns.check()
	}
	if err != nil {
		if !o.rows.columns.hasModels() && holdsObjects(object) {
			err = errors.New("the object is not a vote, though it may hold votes: " + asList)
		}
		return o.rows.reject(line, err)
	}
	return o.rows.deliver(line)
}

var pythonNumbers = strings.NewReplacer("NaN", "0", "Infinity", "0")

// checkSyntax lets pass the NaN and Infinity that Python writes.
func checkSyntax(object string) error {
	if gjson.Valid(object) {
		return nil
	}
	if err := json.Unmarshal([]byte(pythonNumbers.Replace(object)), &struct{}{}); err != nil {
		return fmt.Errorf("%s is not JSON (%w): fix it", quote(object), err)
	}
	return nil
}

// holdsObjects is true of a wrapper around a list of votes, and of pandas's other orientations.
func holdsObjects(object string) bool {
	found := false
	gjson.Parse(object).ForEach(func(_, value gjson.Result) bool {
		found = value.Type == gjson.JSON && (value.IsObject() && value.Get("winner").Exists() || value.Get("0").Exists())
		return !found
	})
	return found
}

// collect fills in the row's columns and cells from an object's keys.
func (o objectReader) collect(object gjson.Result) (err error) {
	object.ForEach(func(key, value gjson.Result) bool {
		switch f := o.fieldOf(key.Str); {
		case key.Str == "conv_metadata" && value.IsObject(): // where LMArena keeps the lengths
			err = o.collect(value)
		case f == ignored:
		case value.Type == gjson.JSON && f != fieldAReply && f != fieldBReply && f != fieldID:
			err = fmt.Errorf("%s holds %s, not one value: %s", quote(key.Str), quote(value.Raw), asList)
		default:
			o.rows.cells[f], err = cellOf(value), o.rows.columns.add(f, key.Str)
		}
		return err == nil
	})
	return err
}

func cellOf(value gjson.Result) string {
	if value.Type == gjson.String || value.Type == gjson.Null {
		return value.Str
	}
	return value.Raw // as a float, a long id would lose digits
}

func (o objectReader) fieldOf(key string) field {
	const room = 1000
	f, ok := o.fields[key]
	if !ok {
		if f = o.rows.fieldOf(key); len(o.fields) < room && len(key) <= maxNameSize {
			o.fields[strings.Clone(key)] = f
		}
	}
	return f
}
