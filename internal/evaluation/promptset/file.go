package promptset

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/rowfile"
)

const (
	maxFileSize = 1 << 30 // once unpacked
	maxProblems = 10
)

var (
	errEnough   = errors.New("enough has been read")
	errTooLarge = fault.New(fault.TooLarge, "file_too_large", "the file has more than %d GiB", maxFileSize>>30).WithHint("leave out some rows")
)

// Read returns a file's prompts, or only the first so many if first is above 0. Each has an id. The file's name helps to tell its format.
// Bad rows give one fault that lists the first few, with their lines.
func Read(r io.Reader, name string, first int) (prompts []Prompt, err error) {
	f := file{holds: "prompts", texts: slices.Concat(chatKeys, promptKeys), most: first}
	f.shape = `give each prompt as {"prompt": "..."} or {"messages": [...]}, or in a column named prompt`
	f.take = func(r row) (string, error) {
		p, err := r.prompt()
		p.ID = cmp.Or(p.ID, strconv.Itoa(len(prompts)+1))
		prompts = append(prompts, p)
		return p.ID, err
	}
	err = f.read(r, name)
	return prompts, err
}

// ReadReplies is [Read] for a file of ready replies.
func ReadReplies(r io.Reader, name string) (replies []Reply, err error) {
	f := file{holds: "replies", texts: replyKeys, shape: `give each reply as {"id": ..., "reply": "..."}`}
	f.take = func(r row) (string, error) {
		reply, err := r.reply()
		replies = append(replies, reply)
		return reply.ID, err
	}
	err = f.read(r, name)
	return replies, err
}

// A file finds the rows of a text, and gathers what is wrong with them.
type file struct {
	holds, shape string   // for messages
	texts        []string // the columns of which a header has one
	most         int
	take         func(row) (id string, err error)

	lineOf   map[string]int // by id
	problems []fault.Problem
}

func (f *file) read(r io.Reader, name string) error {
	f.lineOf = map[string]int{}
	text, err := rowfile.Decode(r, maxFileSize, errTooLarge)
	if err == nil {
		err = f.readText(text, filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz")))
	}
	if broken, ok := errors.AsType[*rowfile.BrokenError](err); ok {
		_ = f.reject(broken.Line, broken.Cause) // it has stopped either way
	} else if err != nil && !errors.Is(err, errEnough) {
		return fmt.Errorf("%s: %w", name, rowfile.Explain(err))
	}
	if len(f.problems) > 0 {
		return invalid("%s: the %s cannot be read", name, f.holds).WithHint("fix these lines, and any like them").WithProblems(f.problems...)
	}
	if len(f.lineOf) == 0 {
		return invalid("%s has no %s", name, f.holds).WithHint("%s", f.shape)
	}
	return nil
}

func (f *file) readText(text *bufio.Reader, extension string) error {
	isTable := extension == ".csv" || extension == ".tsv"
	if slices.Contains([]string{".json", ".jsonl", ".ndjson"}, extension) || startsAsJSON(text) {
		return rowfile.Objects{Hint: f.shape, Strings: true}.Read(text, f.readObject)
	}
	in := rowfile.NewLines(text)
	err := f.readLines(in, isTable)
	if errors.Is(in.Err(), rowfile.ErrRowTooLarge) {
		return &rowfile.BrokenError{Line: in.Number + 1, Cause: in.Err()}
	}
	return cmp.Or(in.Err(), err)
}

// startsAsJSON does not take a line such as "{{char}} waves" for JSON.
func startsAsJSON(text *bufio.Reader) bool {
	head, _ := text.Peek(min(text.Buffered(), 200)) // what is buffered cannot fail
	start := strings.TrimLeft(string(head), "{[ \t\r\n")
	return rowfile.LooksLikeJSON(text) && strings.IndexAny(start, "\"'“/#`]") == 0
}

func (f *file) readObject(object string, line int) error {
	if err := rowfile.CheckSyntax(object); err != nil {
		return f.reject(line, err)
	}
	r := row{}
	if parsed := gjson.Parse(object); !parsed.IsObject() {
		r.set("prompt", parsed)
	} else {
		r.collect(parsed)
	}
	return f.deliver(r, line)
}

func (f *file) deliver(r row, line int) error {
	id, err := f.take(r)
	if errors.Is(err, errNoText) {
		err = fmt.Errorf("%w: %s", err, f.shape)
	} else if first := f.lineOf[id]; err == nil && first > 0 {
		err = fmt.Errorf("line %d also has the id %s: give each its own", first, rowfile.Quote(id))
	}
	if err != nil {
		return f.reject(line, err)
	}
	if f.lineOf[id] = line; len(f.lineOf) == f.most {
		return errEnough
	}
	return nil
}

// reject notes a bad row. Reading goes on until there are enough to show.
func (f *file) reject(line int, cause error) error {
	if f.problems = append(f.problems, fault.Problem{Field: fmt.Sprint("line ", line), Message: cause.Error()}); len(f.problems) >= maxProblems {
		return errEnough
	}
	return nil
}
