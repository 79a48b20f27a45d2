package votefile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"regexp"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/plaintext"
)

const (
	bufferSize    = 64 << 10
	byteOrderMark = "\ufeff"
)

const (
	saveAsCSV = "save the sheet as CSV UTF-8"
	unpack    = "unpack it first; only gzip is read as it is"
)

// foreign lists the formats that are not read, by how their files start.
var foreign = []struct{ magic, name, fix string }{
	{"PK\x03\x04", "a workbook (xlsx or ods) or a zip archive", saveAsCSV + ", or unpack the archive"},
	{"\xd0\xcf\x11\xe0", "an Excel workbook", saveAsCSV},
	{"PAR1", "Parquet", `convert it, as with pandas.read_parquet(FILE).to_json("votes.jsonl", orient="records", lines=True)`},
	{"\x28\xb5\x2f\xfd", "packed with zstd", unpack},
	{"\xfd7zXZ", "packed with xz", unpack},
	{"BZh9", "packed with bzip2", unpack},
	{"\x1f\x8b", "packed twice", unpack},
	{"version https://git-lfs", "a Git LFS pointer", "fetch the real file with `git lfs pull`"},
}

// decode unpacks r, and returns its text.
func decode(r io.Reader) (*bufio.Reader, error) {
	in := bufio.NewReaderSize(&limited{r, maxFileSize}, bufferSize)
	head, err := peek(in)
	if bytes.HasPrefix(head, []byte("\x1f\x8b")) {
		in = bufio.NewReaderSize(&limited{&unpacker{packed: in}, maxFileSize}, bufferSize)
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

func unknownFormat(name, fix string) error {
	return fault.New(fault.Invalid, "unknown_vote_format", "the file is %s", name).WithHint("%s", fix)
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

func looksLikeJSON(text *bufio.Reader) bool {
	head, _ := text.Peek(text.Buffered()) // what is buffered cannot fail
	return jsonStart.Match(head)
}

// limited fails past its limit, where an [io.LimitedReader] would end the file in silence.
type limited struct {
	io.Reader
	left int64
}

func (l *limited) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	if l.left -= int64(n); l.left < 0 {
		return 0, tooLarge("%d GiB", maxFileSize>>30)
	}
	return n, err
}

func tooLarge(format string, limit int) error {
	return fault.New(fault.TooLarge, "vote_file_too_large", "the file has more than "+format, limit).
		WithHint("leave out what need not be rated, or merge equal rows under a count column")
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
		err = fault.New(fault.Invalid, "damaged_vote_file", "the gzip file is damaged or cut short").
			WithHint("copy or download it again").WithCause(err)
	}
	return n, err
}
