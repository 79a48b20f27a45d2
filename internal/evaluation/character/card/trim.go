package card

import (
	"archive/zip"
	"bytes"
	"io"

	"gauntlet/internal/platform/fault"
)

const (
	// MaxArchive is the most bytes in a CHARX file, which may hold many pictures that are never read.
	MaxArchive = 512 << 20
	// maxIndex is the most bytes in a large archive's list of files, which is held in memory.
	maxIndex = 4 << 20
)

func archiveTooLarge(format string, limit int) error {
	return fault.New(fault.TooLarge, "card_too_large", format, limit>>20).WithHint("export the card as PNG or JSON, or with fewer pictures")
}

// MayBeArchive reports whether a file starts as a CHARX does: as a ZIP archive, or as a JPEG with one behind it.
func MayBeArchive(head []byte) bool {
	return bytes.HasPrefix(head, []byte("PK")) || bytes.HasPrefix(head, []byte("\xff\xd8"))
}

// Trim returns a large CHARX as a small one, with only the two files that [Read] needs: its card and its icon.
func Trim(file io.ReaderAt, size int64) ([]byte, error) {
	if size > MaxArchive {
		return nil, archiveTooLarge("the archive is over the limit of %d MiB", MaxArchive)
	}
	metered := &meteredFile{file, maxIndex}
	archive, err := zip.NewReader(metered, size)
	if metered.left < 0 {
		return nil, archiveTooLarge("the archive's list of files is over the limit of %d MiB", maxIndex)
	} else if err != nil {
		return nil, errDamaged
	}
	metered.left = 2 * size
	text, c, err := readArchive(archive)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{cardEntry: text}
	const headers = 256 << 10
	if path, ok := c.iconEntry(); ok && c.Picture != nil && len(text)+len(c.Picture) < MaxSize-headers {
		files[path] = c.Picture
	}
	var trimmed bytes.Buffer
	out := zip.NewWriter(&trimmed)
	for name, content := range files {
		w, err := out.Create(name)
		if err != nil {
			return nil, err
		}
		if _, err := w.Write(content); err != nil {
			return nil, err
		}
	}
	err = out.Close()
	return trimmed.Bytes(), err
}

// A meteredFile ends once a number of bytes have been read from it.
type meteredFile struct {
	io.ReaderAt
	left int64
}

func (f *meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	if f.left -= int64(len(p)); f.left < 0 {
		return 0, io.ErrUnexpectedEOF
	}
	return f.ReaderAt.ReadAt(p, offset)
}
