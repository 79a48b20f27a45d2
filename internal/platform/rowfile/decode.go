// Package rowfile reads the rows of CSV, JSON and JSON Lines files as people and their programs write them, each with
// its line. What a row means is left to the caller.
package rowfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"regexp"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/plaintext"
)

const (
	bufferSize    = 64 << 10
	byteOrderMark = "\ufeff"
	maxRowSize    = 16 << 20
)

const (
	saveAsCSV = "save the sheet as CSV UTF-8"
	unpack    = "unpack it first; only gzip is read as it is"
)

// foreign lists the formats that are not read, by how their files start.
var foreign = []struct{ magic, name, fix string }{
	{"PK\x03\x04", "a workbook (xlsx or ods) or a zip archive", saveAsCSV + ", or unpack the archive"},
	{"\xd0\xcf\x11\xe0", "an Excel workbook", saveAsCSV},
	{"PAR1", "Parquet", `convert it, as with pandas.read_parquet(FILE).to_json("rows.jsonl", orient="records", lines=True)`},
	{"\x28\xb5\x2f\xfd", "packed with zstd", unpack},
	{"\xfd7zXZ", "packed with xz", unpack},
	{"BZh9", "packed with bzip2", unpack},
	{"\x1f\x8b", "packed twice", unpack},
	{"version https://git-lfs", "a Git LFS pointer", "fetch the real file with `git lfs pull`"},
}

// Decode unpacks r, and returns its text. Reading more than limit bytes fails with tooLarge.
func Decode(r io.Reader, limit int64, tooLarge error) (*bufio.Reader, error) {
	in := bufio.NewReaderSize(&limited{r, limit, tooLarge}, bufferSize)
	head, err := peek(in)
	if bytes.HasPrefix(head, []byte("\x1f\x8b")) {
		in = bufio.NewReaderSize(&limited{&unpacker{packed: in}, limit, tooLarge}, bufferSize)
		head, err = peek(in)
	}
	for _, f := range foreign {
		if bytes.HasPrefix(head, []byte(f.magic)) {
			return nil, unknownFormat(f.name, f.fix)
		}
	}
	if err != nil {
		return nil, err
	}
	in = bufio.NewReaderSize(plaintext.NewReader(in), bufferSize)
	_, err = peek(in)
	return in, err
}

// Explain turns a failure to read a text from [Decode] into a fault, and leaves other errors as they are.
func Explain(err error) error {
	if notText, ok := errors.AsType[*plaintext.Error](err); ok {
		return unknownFormat(fmt.Sprint("not text in UTF-8 at line ", notText.Line), "save it as UTF-8: in a spreadsheet, choose CSV UTF-8")
	}
	return err
}

func unknownFormat(name, fix string) error {
	return fault.New(fault.Invalid, "unknown_file_format", "the file is %s", name).WithHint("%s", fix)
}

// peek returns as much of what comes next as the buffer holds.
func peek(in *bufio.Reader) ([]byte, error) {
	head, err := in.Peek(bufferSize)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head, err
}

// jsonStart does not match a sheet's title in brackets. It looks past comments and a
// Markdown fence, so that they are refused for what they are.
var jsonStart = regexp.MustCompile(`^\s*((//|#|\x60{3}).*\n\s*)*(\{|\[\s*([{\["\]]|$))`)

// LooksLikeJSON reports whether a text from [Decode] starts as JSON does.
func LooksLikeJSON(text *bufio.Reader) bool {
	head, _ := text.Peek(text.Buffered()) // what is buffered cannot fail
	return jsonStart.Match(head)
}

// limited fails past its limit, where an [io.LimitedReader] would end the file in silence.
type limited struct {
	io.Reader
	left     int64
	tooLarge error
}

func (l *limited) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	if l.left -= int64(n); l.left < 0 {
		return 0, l.tooLarge
	}
	return n, err
}

// An unpacker reads gzip, and reports damage as a fault.
type unpacker struct {
	packed io.Reader
	gzip   *gzip.Reader
}

func (u *unpacker) Read(p []byte) (n int, err error) {
	if u.gzip == nil {
		u.gzip, err = gzip.NewReader(u.packed)
	}
	if err == nil {
		n, err = u.gzip.Read(p)
	}
	if _, isFault := errors.AsType[*fault.Error](err); err != nil && !isFault && !errors.Is(err, io.EOF) {
		err = fault.New(fault.Invalid, "damaged_file", "the gzip file is damaged or cut short").
			WithHint("copy or download it again").WithCause(err)
	}
	return n, err
}
