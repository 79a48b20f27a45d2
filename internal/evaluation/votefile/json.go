package votefile

import (
	"bufio"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"gauntlet/internal/platform/rowfile"
)

const asList = `give a list of objects, one for each vote, as pandas writes with to_json(orient="records")`

// readJSON reads objects that are in a list, or that follow each other as in JSON Lines.
func readJSON(text *bufio.Reader, rows *rowReader) error {
	err := rowfile.Objects{Hint: asList}.Read(text, objectReader{rows, map[string]field{}}.read)
	if broken, ok := errors.AsType[*rowfile.BrokenError](err); ok {
		return rows.abort(broken.Line, broken.Cause)
	}
	return err
}

// An objectReader reads JSON objects as rows.
type objectReader struct {
	rows   *rowReader
	fields map[string]field // of the keys seen so far, while there is room
}

func (o objectReader) read(object string, line int) error {
	if err := rowfile.CheckSyntax(object); err != nil {
		return o.rows.reject(line, err)
	}
	o.rows.columns, o.rows.cells = columns{}, [numFields]string{}
	err := o.collect(gjson.Parse(object))
	if err == nil {
		err = o.rows.columns.check()
	}
	if err != nil {
		if f, ok := feedbackOf(gjson.Parse(object), !o.rows.unused[fieldALength]); ok && !o.rows.columns.hasModels() {
			return o.rows.deliverFeedback(f, line)
		}
		if !o.rows.columns.hasModels() && holdsObjects(object) {
			err = errors.New("the object is not a vote, though it may hold votes: " + asList)
		}
		return o.rows.reject(line, err)
	}
	return o.rows.deliver(line)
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
		case f == ignored:
		case value.Type == gjson.JSON && !f.isExtra() && f != fieldAReply && f != fieldBReply && f != fieldID:
			err = fmt.Errorf("%s holds %s, not one value: %s", rowfile.Quote(key.Str), rowfile.Quote(value.Raw), asList)
		default:
			o.rows.cells[f], err = rowfile.CellOf(value), o.rows.columns.add(f, key.Str)
		}
		return err == nil
	})
	return err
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
